"""Tells which sessions belong to a project: those that ran in it, below it, or in one of its worktrees."""

import os
import subprocess
from pathlib import Path, PurePosixPath

from msgspec import Struct

from lapse.catalog.finding import Session, folder_name


class Project(Struct, frozen=True):
    roots: tuple[str, ...] = ()
    """Its folder, and the same folder in each other worktree of its repository."""

    @classmethod
    def at(cls, folder: str) -> "Project":
        """The folder may be one that a log names, and that this machine lacks."""
        if not os.path.isdir(folder):  # noqa: PTH112 (Path raises on a name that is too long)
            return cls((folder,) if folder else ())
        real = Path(folder).resolve()
        trees = _worktrees(real)
        own = max((tree for tree in trees if real.is_relative_to(tree)), key=lambda t: t.parts, default=real)
        roots = [Path(folder).absolute(), real, *(tree / real.relative_to(own) for tree in trees)]
        return cls(tuple(dict.fromkeys(map(os.path.normpath, roots))))

    def is_named_by(self, session: Session) -> bool:
        """Whether the session is filed under this very project."""
        return session.project in map(folder_name, self.roots)

    def may_hold(self, session: Session) -> bool:
        """Whether the session could be the project's, before it is read. Names blur `a/b` and `a-b`."""
        prefixes = tuple(f"{folder_name(root)}-" for root in self.roots)
        return not session.project or f"{session.project}-".startswith(prefixes)

    def root_of(self, cwd: str) -> str:
        """Returns the folder from which a rule's globs count for an agent that ran here, or nothing."""
        place = PurePosixPath(cwd)
        root = max((root for root in self.roots if place.is_relative_to(root)), key=len, default="")
        # A worktree that was removed leaves no trace but its name, as in `.worktrees/fix`.
        if root and not os.path.isdir(cwd) and "worktree" in cwd.removeprefix(root):  # noqa: PTH112
            return cwd
        return root


def _worktrees(folder: Path) -> list[Path]:
    command = ["git", "-C", str(folder), "worktree", "list", "--porcelain"]
    try:
        listed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    except OSError:  # Without git there are no worktrees.
        return []
    lines = os.fsdecode(listed).split("\n")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
