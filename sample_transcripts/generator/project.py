"""The files that a story works on. Calls go through them, so every read and edit agrees with the last."""

import re
from collections.abc import Mapping
from difflib import unified_diff
from pathlib import Path
from textwrap import dedent

from .script import Edit, Read, Shell, Write

_ARCHIVES = Path(__file__).parent / "projects"
_HEADER = re.compile(r"^-- (\S+)( \(new\))? --\n", re.MULTILINE)


class Project:
    """Loads `projects/NAME.txt`, where `-- PATH --` opens a file and `(new)` marks one not yet written."""

    def __init__(self, name: str, generated: Mapping[str, str] | None = None) -> None:
        self.root = f"/home/dev/{name}"
        self.files = dict(generated or {})
        self._unwritten: dict[str, str] = {}
        parts = _HEADER.split((_ARCHIVES / f"{name}.txt").read_text("utf-8"))[1:]
        for path, new, content in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            (self._unwritten if new else self.files)[path] = content
        self._committed = dict(self.files)

    def read(self, path: str) -> Read:
        return Read(path, self.files[path])

    def write(self, path: str) -> Write:
        self.files[path] = self._unwritten.pop(path)
        return Write(path, self.files[path])

    def edit(self, path: str, hunk: str) -> Edit:
        edit = Edit(path, tuple(line or " " for line in dedent(hunk).strip("\n").split("\n")))
        content = self.files[path]
        if content.count(edit.old) != 1 or f"\n{edit.old}\n" not in f"\n{content}":
            raise ValueError(f"{path} must hold these lines exactly once:\n{edit.old}")
        self.files[path] = content.replace(edit.old, edit.new)
        return edit

    def list_files(self) -> Shell:
        return Shell("git ls-files", "\n".join(sorted(self._committed)))

    def grep(self, pattern: str, under: str) -> Shell:
        hits = [
            f"{path}:{number}:{line}"
            for path in sorted(self.files)
            if path.startswith(under)
            for number, line in enumerate(self.files[path].splitlines(), 1)
            if re.search(pattern, line)
        ]
        return Shell(f"grep -rnE '{pattern}' {under}", "\n".join(hits), status=0 if hits else 1)

    def diff(self) -> Shell:
        lines: list[str] = []
        for path, before in sorted(self._committed.items()):
            old, new = before.splitlines(), self.files[path].splitlines()
            if old != new:
                lines.append(f"diff --git a/{path} b/{path}")
                lines += unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
        return Shell("git diff", "\n".join(lines))

    def commit(self, subject: str) -> Shell:
        changed = sorted(path for path in self.files if self.files[path] != self._committed.get(path))
        status = [f"{'M' if path in self._committed else 'A'}  {path}" for path in changed]
        self._committed = dict(self.files)
        return Shell(f"git add -A && git status --short && git commit -qm '{subject}'", "\n".join(status))
