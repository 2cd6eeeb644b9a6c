"""One run's scratch folder: fills it, and finds the changes that the agent made in it."""

import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lapse.errors import LapseError
from lapse.replay.workspace.repository import walk
from lapse.transcript.actions import Edit, Hunk

MOST_BYTES_TO_COMPARE = 8 * 2**20


class Contents:
    """What a workspace holds, by name."""

    def __init__(self, copied: Mapping[str, Path], links: Mapping[str, str], folders: Sequence[str]) -> None:
        self.copied, self.links, self.folders = dict(copied), dict(links), folders
        self.written: dict[str, bytes] = {}
        """These take the place of a copied file's bytes, and keep its permissions."""

    def remove(self, name: str) -> None:
        self.copied.pop(name, None)
        self.written.pop(name, None)

    def read(self, name: str) -> bytes | None:
        if name in self.written:
            return self.written[name]
        if name not in self.copied:
            return None
        return _content(self.copied[name])


class Workspace:
    """A scratch folder that is filled at once, and remembers how it started."""

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path, self._contents = path, contents
        try:
            self._fill()
        except OSError as error:
            raise LapseError.from_os_error(error, error.filename or path) from error
        self._stamps = self._stamp_files()

    def changes(self) -> list[Edit]:
        """Returns what has changed since the folder was filled, as edits."""
        stamps, edits = self._stamp_files(), []
        for name in sorted(stamps.keys() | self._stamps.keys()):
            if stamps.get(name) == self._stamps.get(name):
                continue
            old = self._contents.read(name)
            new = _content(self.path / name) if name in stamps else None
            if new is None:
                edits.append(Edit(name, "delete"))
            elif old is None:
                edits.append(Edit(name, "write", (Hunk("", _text(new)),)))
            elif old != new:
                edits.append(Edit(name, "modify", (Hunk(_text(old), _text(new)),)))
        return edits

    def _fill(self) -> None:
        contents = self._contents
        self.path.mkdir()
        for name in contents.folders:
            (self.path / name).mkdir(parents=True, exist_ok=True)
        for name, source in contents.copied.items():
            if name not in contents.written:
                shutil.copy2(source, self.path / name)
        for name, content in contents.written.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)
            if name in contents.copied:
                shutil.copymode(contents.copied[name], self.path / name)
        # Links come last, so that nothing is ever written through one.
        for name, target in contents.links.items():
            with suppress(FileExistsError):
                (self.path / name).symlink_to(target)

    def _stamp_files(self) -> dict[str, tuple[int, ...]]:
        """Returns each file's size and times, so that only files that changed need to be read."""
        stamps: dict[str, tuple[int, ...]] = {}
        for path in walk(self.path):
            try:
                status = path.lstat()
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                name = path.relative_to(self.path).as_posix()
                stamps[name] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return stamps


def _content(path: Path) -> bytes:
    """A file's bytes. A huge file is known by its start and its size, and a link by its target."""
    try:
        if path.is_symlink():
            return bytes(path.readlink())
        with path.open("rb") as file:
            start = file.read(MOST_BYTES_TO_COMPARE)
        unread = path.stat().st_size - len(start)
    except OSError:
        return b""
    if unread > 0:
        return start + f"\n({unread} more bytes)".encode()
    return start


def _text(content: bytes) -> str:
    if b"\0" in content:
        return ""
    return content.decode("utf-8", "replace")
