"""Carries the paths of a transcript over to a workspace, and lets none of them lead out of it."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lapse.rules.matching import Matcher
from lapse.transcript.entry import Entry
from lapse.transcript.rewriting import Rewriting
from lapse.transcript.storage import configures_an_agent

_MOST_NAME_BYTES, _MOST_PATH_BYTES = 255, 768
_DRIVE = re.compile(r"[A-Za-z]:")
_STARTS_A_PATH = r"(?:(?<![\w.~@<})-])|(?<=\\[nrt]))"
_ENDS_A_COMPONENT = r"(?![\w+@~-]|\.\w)"


def is_safe(name: str) -> bool:
    """Whether a file may be written under this name, which is relative and has forward slashes."""
    # What cannot be printed includes NUL, lone surrogates, and the joiners that macOS ignores in `.git`.
    if not name.isprintable() or len(name.encode()) > _MOST_PATH_BYTES:
        return False
    return not (_DRIVE.match(name) or name.startswith(("~", "$")) or configures_an_agent(name)) and all(
        part.lower() not in ("", ".", "..", ".git") and len(part.encode()) <= _MOST_NAME_BYTES
        for part in name.split("/")
    )


class ProjectPaths:
    """Maps the paths of one project to those of a workspace."""

    def __init__(self, project: str) -> None:
        self._matcher = Matcher([], project)
        self._on_windows = bool(_DRIVE.match(project))
        self._pattern = _pattern_for(project, self._on_windows)
        self._folder = re.split(r"[\\/]", project.rstrip("\\/"))[-1]
        self._unchanged: set[Entry] = set()

    def name(self, path: str) -> str | None:
        """A file's name in the workspace, or None if it has no place there."""
        name = self._matcher.relative(path)
        if not is_safe(name):
            return None
        return name

    def relocate(self, history: Sequence[Entry], task: str, workspace: Path) -> tuple[Sequence[Entry], str]:
        """Returns the history and the task, with the workspace's path in place of the project's."""
        if self._pattern is None:
            return history, task
        move = partial(self._moved, self._pattern, str(workspace))
        rewriting = Rewriting.everywhere(move)
        done: dict[Entry, Entry] = {}
        entries = [e if e in self._unchanged else rewriting.entry(e, done) for e in history]
        # Later runs need not even load the text of these.
        self._unchanged.update([old for old, new in done.items() if old is new])
        return entries, move(task)

    def _moved(self, pattern: re.Pattern[str], workspace: str, text: str) -> str:
        if not self._on_windows and self._folder not in text:
            return text
        return pattern.sub(lambda found: workspace + re.sub(r"\\+", "/", found["rest"]), text)


def _pattern_for(project: str, on_windows: bool) -> re.Pattern[str] | None:
    """Returns a pattern for the project's path. On Windows, `rest` is the path within it."""
    root, *folders = map(re.escape, re.split(r"[\\/]+", project.rstrip("\\/")))
    if not folders or (root and not on_windows):
        return None
    if on_windows:
        path = root + r"(?P<slash>\\{1,8}+|/)" + "(?P=slash)".join(folders)
        rest = r"(?P<rest>(?:(?P=slash)[\w.@+-]++)*+)"
        return re.compile(_STARTS_A_PATH + path + _ENDS_A_COMPONENT + rest, re.IGNORECASE)
    path = "".join(rf"\\?/{folder}" for folder in folders)
    return re.compile(rf"(?=[\\/]){_STARTS_A_PATH}{path}{_ENDS_A_COMPONENT}(?P<rest>)")
