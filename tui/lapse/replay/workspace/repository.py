"""Lists what a workspace takes from the user's repository. It only reads, and never runs git."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lapse.errors import LapseError
from lapse.transcript.storage import configures_an_agent

# `.git` can point back at the user's repository. The rest are written by running code, not by editing it.
_NEVER_COPIED = frozenset({".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
# What git ignores is still copied if it is this small, since tests often need a generated file.
_MOST_IGNORED_FILES, _MOST_IGNORED_BYTES = 200, 2 * 2**20
_CREDENTIALS = re.compile(r"^\.env|^\.(?:npm|net|pypi)rc$|\.(?:env|pem|key)$|secret|credential", re.I)


class Repository:
    """The folders, files and links to copy from the user's repository, and the names left out."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.folders: list[str] = []
        self.files: dict[str, Path] = {}
        self.links: dict[str, str] = {}
        """Only those that stay inside: through any other, an agent could write to the user's files."""
        self.left_out: list[str] = []
        if not self.root.is_dir():
            raise LapseError("is not a folder", root)
        pending = [(self.root, _Ignores())]
        while pending:
            folder, ignores = pending.pop()
            ignores = _Ignores(folder, ignores)
            for path in sorted(folder.iterdir()):
                if path.name not in _NEVER_COPIED and self._take(path, ignores):
                    pending.append((path, ignores))

    def real_name(self, name: str) -> str | None:
        """The name with its links followed, or None if they lead out."""
        target = Path(os.path.realpath(self.root / name))
        if not target.is_relative_to(self.root):
            return None
        return target.relative_to(self.root).as_posix()

    def commit(self) -> str:
        """Returns the commit that is checked out, or nothing."""
        with suppress(OSError, ValueError, StopIteration):
            git = next(f / ".git" for f in (self.root, *self.root.parents) if (f / ".git").exists())
            # In a worktree or a submodule, `.git` is a file that names the real folder.
            if git.is_file():
                git = git.parent / _text_of(git).removeprefix("gitdir:").strip()
            head = _text_of(git / "HEAD").strip()
            if head.startswith("ref: "):
                shared, ref = git / _text_of(git / "commondir").strip(), head.removeprefix("ref: ")
                packed = re.search(rf"(?m)^(\w+) {re.escape(ref)}$", _text_of(shared / "packed-refs"))
                head = _text_of(shared / ref).strip()
                if not head and packed:
                    head = packed[1]
            if not re.fullmatch(r"[0-9a-f]{40,64}", head):
                return ""
            return head
        return ""

    def _take(self, path: Path, ignores: "_Ignores") -> bool:
        """Notes one path, and says whether it is a folder to go into."""
        name = path.relative_to(self.root).as_posix()
        if path.is_symlink():
            target = self.real_name(name)
            if target is not None and not configures_an_agent(name):
                self.links[name] = os.path.relpath(self.root / target, path.parent)
        elif (
            configures_an_agent(name)
            or not os.access(path, os.R_OK)
            or (ignores.match(path) and not _worth_keeping(path))
        ):
            self.left_out.append(name)
        elif path.is_dir():
            self.folders.append(name)
            return True
        elif path.is_file():
            self.files[name] = path
        return False


class _Ignores:
    """The patterns in force in one folder. Of those that match, the last and deepest decides."""

    def __init__(self, folder: Path | None = None, outer: "_Ignores | None" = None) -> None:
        self._patterns: list[tuple[int, re.Pattern[str], bool]] = []
        """How much of a path precedes the pattern's folder, the pattern, and whether it ignores."""
        if outer:
            self._patterns += outer._patterns
        if not folder:
            return
        for line in _text_of(folder / ".gitignore").splitlines():
            from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # Slow to import.

            with suppress(ValueError, re.error):  # Git passes over a malformed line too.
                expression, ignored = GitIgnoreSpecPattern.pattern_to_regex(line)
                if isinstance(expression, str):
                    self._patterns.append((len(f"{folder}/"), re.compile(expression), bool(ignored)))

    def match(self, path: Path) -> bool:
        whole = str(path)
        if path.is_dir():
            whole += "/"  # A pattern that ends in a slash matches folders alone.
        verdicts = (
            ignored for at, pattern, ignored in reversed(self._patterns) if pattern.search(whole[at:])
        )
        return next(verdicts, False)


def walk(root: Path) -> Iterator[Path]:
    """Everything under the root, each folder before its contents. Links are not followed."""
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in _NEVER_COPIED]
        yield from (Path(folder, name) for name in folders + files if name not in _NEVER_COPIED)


def _worth_keeping(ignored: Path) -> bool:
    """Whether an ignored file or folder is small enough to copy, and looks like no credential."""
    paths = [ignored, *islice(walk(ignored), _MOST_IGNORED_FILES)]
    return (
        not _CREDENTIALS.search(ignored.name)
        and len(paths) <= _MOST_IGNORED_FILES
        and sum(path.lstat().st_size for path in paths) <= _MOST_IGNORED_BYTES
    )


def _text_of(path: Path) -> str:
    if not path.is_file():
        return ""
    return path.read_text("utf-8", "replace")
