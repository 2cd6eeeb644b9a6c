"""A run's workspace: a scratch copy of the project, and the changes that the agent made in it."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from lapse.errors import LapseError
from lapse.replay.incident import Incident
from lapse.transcript.actions import Edit, Hunk
from lapse.transcript.entry import Entry

# `.git` can point back at the user's repository. The rest are written by running code, not by editing it.
_LEFT_OUT = frozenset({".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_MOST_BYTES_TO_COMPARE = 8 * 2**20


class Blueprint:
    """What each run's workspace holds. It is worked out once, and built afresh for every run."""

    def __init__(self, incident: Incident, repo: Path | None = None) -> None:
        if repo and not repo.is_dir():
            raise LapseError("is not a folder", repo)
        self._repo = repo
        self.sentence = (
            f"Each run starts in {f'a scratch copy of {repo}' if repo else 'an empty scratch folder'}."
        )
        self.key = str(repo and repo.resolve())
        """Differs whenever the workspace would."""

    def create(self, path: Path) -> "Workspace":
        return Workspace(path, self._repo)

    def relocate(self, history: Sequence[Entry], task: str, workspace: Path) -> tuple[Sequence[Entry], str]:
        """The history and the task, with the project's paths rewritten to the workspace."""
        return history, task


class Workspace:
    """Creates `path` as a copy of `repo`, or empty."""

    def __init__(self, path: Path, repo: Path | None) -> None:
        self.path = path
        self._repo = repo.resolve() if repo else None
        path.mkdir()
        if self._repo:
            self._copy(self._repo)
        self._stamps = self._stamp_files()

    def changes(self) -> list[Edit]:
        stamps, edits = self._stamp_files(), []
        for name in sorted(stamps.keys() | self._stamps.keys()):
            if stamps.get(name) == self._stamps.get(name):
                continue
            old = _content(self._repo / name) if self._repo and name in self._stamps else None
            new = _content(self.path / name) if name in stamps else None
            if new is None:
                edits.append(Edit(name, "delete"))
            elif old is None:
                edits.append(Edit(name, "write", (Hunk("", _text(new)),)))
            elif old != new:
                edits.append(Edit(name, "modify", (Hunk(_text(old), _text(new)),)))
        return edits

    def _copy(self, repo: Path) -> None:
        # Listed first, because the scratch folder may lie inside the repository.
        for source in [path for path in _walk(repo) if not path.is_relative_to(self.path.parent)]:
            copy = self.path / source.relative_to(repo)
            try:
                if source.is_symlink():
                    # Through a link that leads out of the copy, an agent would write to the user's files.
                    if (target := Path(os.path.realpath(source))).is_relative_to(repo):
                        copy.symlink_to(os.path.relpath(target, source.parent))
                elif source.is_dir():
                    copy.mkdir()
                elif source.is_file():
                    shutil.copy2(source, copy)
            except OSError as error:
                raise LapseError.from_os_error(error, source) from error

    def _stamp_files(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        for path in _walk(self.path):
            try:
                status = path.lstat()
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                name = path.relative_to(self.path).as_posix()
                stamps[name] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return stamps


def _walk(root: Path) -> Iterator[Path]:
    """Everything under the root, each folder before its contents. Links are not followed."""
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in _LEFT_OUT]
        yield from (Path(folder, name) for name in folders + files if name not in _LEFT_OUT)


def _content(path: Path) -> bytes:
    """A file's bytes. A huge file is known by its start and its size, and a link by its target."""
    try:
        if path.is_symlink():
            return bytes(path.readlink())
        with path.open("rb") as file:
            start = file.read(_MOST_BYTES_TO_COMPARE)
        unread = path.stat().st_size - len(start)
    except OSError:
        return b""
    return start + f"\n({unread} more bytes)".encode() if unread > 0 else start


def _text(content: bytes) -> str:
    return "" if b"\0" in content else content.decode("utf-8", "replace")
