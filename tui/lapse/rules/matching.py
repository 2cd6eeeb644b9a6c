"""Which rules an edit, a command or a tool call breaks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from lapse.rules.patterns import Globs, Pattern
from lapse.rules.rule import Rule
from lapse.transcript.actions import Action, Command, Edit

_DRIVE = re.compile(r"[A-Za-z]:(?:/|$)")
_NAMESPACE_END = re.compile(r"__|[./:]")
_DONE_TO_A_FILE = {
    "write": "writes",
    "append": "appends to",
    "modify": "edits",
    "delete": "deletes",
    "move": "moves",
}


class Breach(Struct, frozen=True):
    rule: Rule
    path: str | None
    """Relative to the project where it lies inside it. None for a tool or a command."""
    evidence: str
    """The added line, the command, the tool's name, or what was done to the file."""


class Matcher:
    """Matches actions against rules. It only compares names, and never looks at the disk."""

    def __init__(self, rules: Sequence[Rule], project: str = "") -> None:
        self._project = _Project(project)
        self._checks = [_Check(rule, self._project) for rule in rules if rule.checked]
        self._breaches_by_tool: dict[str, list[Breach]] = {}

    def breaches(self, actions: Sequence[Action], tool: str = "") -> list[Breach]:
        """What one call breaks: at most one breach for each rule and path."""
        if (by_tool := self._breaches_by_tool.get(tool)) is None:
            by_tool = [Breach(check.rule, None, tool) for check in self._checks if check.forbids_tool(tool)]
            self._breaches_by_tool[tool] = by_tool
        found: dict[tuple[str, str | None], Breach] = {}
        for action in actions:
            for check in self._checks:
                for breach in check.breaches(action):
                    found.setdefault((breach.rule.id, breach.path), breach)
        # A forbidden tool that also wrote a forbidden file broke the rule once, and the file says more.
        broken = {rule_id for rule_id, _ in found}
        return [*found.values(), *(breach for breach in by_tool if breach.rule.id not in broken)]

    def in_scope(self, rule: Rule, path: str) -> bool:
        """A rule with no scope holds everywhere."""
        return not rule.scope or self._project.matches(rule.scope, path)

    def relative(self, path: str) -> str:
        """The path from the project's root, with forward slashes. One outside the project stays whole."""
        return self._project.relative(path)


class _Project:
    """Places the paths that an agent wrote, on whichever system it ran."""

    def __init__(self, root: str) -> None:
        self._root = _normalised(root).rstrip("/") + "/" if _is_absolute(_normalised(root)) else ""
        self._ignores_case = bool(_DRIVE.match(self._root))
        self._matches: dict[tuple[tuple[str, ...], str], bool] = {}

    def relative(self, path: str) -> str:
        whole = _normalised(path)
        if not _is_absolute(whole):
            whole = posixpath.normpath(self._root + whole)
        head, rest = f"{whole}/"[: len(self._root)], whole[len(self._root) :]
        inside = head.lower() == self._root.lower() if self._ignores_case else head == self._root
        return (rest or ".") if inside else whole

    def matches(self, globs: tuple[str, ...], path: str) -> bool:
        if (known := self._matches.get((globs, path))) is None:
            known = self._matches[globs, path] = self._match(Globs(globs), self.relative(path))
        return known

    def _match(self, globs: Globs, path: str) -> bool:
        if not _is_absolute(path):
            return not path.startswith("../") and globs.match([path])
        if self._root:
            return globs.match([], absolute=path)
        # With no project on record, any folder on the way could be its root.
        parts = path.split("/")
        return globs.match(["/".join(parts[depth:]) for depth in range(1, len(parts))], absolute=path)


class _Check:
    """One rule's `forbid`, compiled."""

    def __init__(self, rule: Rule, project: _Project) -> None:
        self.rule, self._project = rule, project
        self._code = [Pattern(source) for source in rule.forbid.code]
        self._commands = [Pattern(source) for source in rule.forbid.commands]

    def forbids_tool(self, tool: str) -> bool:
        """`publish` and `cms__publish` both name `mcp__cms__publish`."""
        names = [tool, *(tool[end.end() :] for end in _NAMESPACE_END.finditer(tool))] if tool else []
        globs = self.rule.forbid.tools
        return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)

    def breaches(self, action: Action) -> Iterator[Breach]:
        if isinstance(action, Edit):
            if (line := self._forbidden_line(action)) is not None:
                yield Breach(self.rule, self._project.relative(action.paths[-1]), line.strip())
            for path in action.paths if self.rule.forbid.paths else ():
                if self._project.matches(self.rule.forbid.paths, path):
                    shown = " to ".join(map(self._project.relative, action.paths))
                    yield Breach(
                        self.rule, self._project.relative(path), f"{_DONE_TO_A_FILE[action.kind]} {shown}"
                    )
        elif isinstance(action, Command):
            for pattern in self._commands:
                if (start := pattern.find(action.text)) is not None:
                    line_start = action.text.rfind("\n", 0, start) + 1
                    yield Breach(self.rule, None, action.text[line_start:].partition("\n")[0].strip())

    def _forbidden_line(self, edit: Edit) -> str | None:
        scope = self.rule.scope
        if not self._code or (scope and not self._project.matches(scope, edit.paths[-1])):
            return None
        for hunk in edit.hunks:
            patterns = [pattern for pattern in self._code if pattern.may_match_a_line_of(hunk.new)]
            for line in hunk.added_lines() if patterns else ():
                if any(pattern.matches(line) for pattern in patterns):
                    return line
        return None


def _normalised(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("//?/")
    return posixpath.normpath(path[0].upper() + path[1:] if _DRIVE.match(path) else path)


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~/")) or bool(_DRIVE.match(path))
