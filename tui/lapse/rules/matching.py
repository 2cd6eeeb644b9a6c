"""Which rules an edit, a read, a command, a tool call or a reply breaks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from lapse.rules.patterns import Globs, Pattern
from lapse.rules.rule import Rule
from lapse.transcript.actions import Action, Command, Edit, Read
from lapse.transcript.shell import effects_of, may_have_plain_form, may_write, steps_of, without_prose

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
    key: str = ""
    """The ledger's key that it breaks: one of `forbid`'s, or `require`."""
    subject: str = ""
    """Just what matched: the words that a pattern found, the file, or the tool."""


class Matcher:
    """Matches actions against rules. It only compares names, and never looks at the disk."""

    def __init__(self, rules: Sequence[Rule], project: str = "") -> None:
        self._project = _Project(project)
        self._checks = [_Check(rule, self._project) for rule in rules if rule.checked]
        self._breaches_by_tool: dict[str, list[Breach]] = {}
        self._watches_edits = any(rule.forbid.code or rule.forbid.paths for rule in rules)
        self._watches_reads = any(rule.forbid.reads for rule in rules)

    def breaches(self, actions: Sequence[Action], tool: str = "") -> list[Breach]:
        """What one call breaks: at most one breach for each rule and path."""
        if (by_tool := self._breaches_by_tool.get(tool)) is None:
            by_tool = [
                Breach(c.rule, None, tool, "tools", tool) for c in self._checks if c.forbids_tool(tool)
            ]
            self._breaches_by_tool[tool] = by_tool
        found: dict[tuple[str, str | None], Breach] = {}
        for action in self._with_shell_effects(actions):
            for check in self._checks:
                for breach in check.breaches(action):
                    found.setdefault((breach.rule.id, breach.path), breach)
        # A forbidden tool that also wrote a forbidden file broke the rule once, and the file says more.
        broken = {rule_id for rule_id, _ in found}
        return [*found.values(), *(breach for breach in by_tool if breach.rule.id not in broken)]

    def breaches_in_reply(self, text: str) -> list[Breach]:
        return [breach for check in self._checks if (breach := check.breach_in_reply(text))]

    def cannot_read(self, actions: Sequence[Action]) -> bool:
        """Whether a command among these may have made edits that a rule would have to see."""
        return self._watches_edits and any(
            isinstance(action, Command) and may_write(action) and effects_of(action).unread
            for action in actions
        )

    def in_project(self, path: str) -> bool:
        return self._project.holds(path)

    def in_scope(self, rule: Rule, path: str) -> bool:
        """A rule with no scope holds everywhere."""
        return not rule.scope or self._project.matches(rule.scope, path)

    def relative(self, path: str) -> str:
        """The path from the project's root, with forward slashes. One outside the project stays whole."""
        return self._project.relative(path)

    def _with_shell_effects(self, actions: Sequence[Action]) -> Iterator[Action]:
        for action in actions:
            yield action
            if isinstance(action, Command) and (
                self._watches_reads or (self._watches_edits and may_write(action))
            ):
                yield from effects_of(action).actions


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

    def reaches(self, globs: tuple[str, ...], path: str, *, removes: bool = False) -> bool:
        """Like `matches`, but a folder or a wildcard counts too if it takes in what a glob names."""
        if not globs:
            return False
        relative = self.relative(path)
        if self.matches(globs, path) or (removes and self._is_root_or_above(relative)):
            return True
        parts = relative.lstrip("/").split("/")
        # Elsewhere a bare `*` may only stand in for a name that the command does not give.
        return (removes or parts[-1] != "*") and any(_takes_in(parts, glob) for glob in globs)

    def _is_root_or_above(self, relative: str) -> bool:
        return set(relative.split("/")) <= {".", ".."} or self._root.startswith(f"{relative.rstrip('/')}/")

    def holds(self, path: str) -> bool:
        relative = self.relative(path)
        if _is_absolute(relative):
            return not self._root and not relative.startswith("/tmp/")
        return not relative.startswith(("../", ".git/"))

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
        self._replies = [Pattern(source) for source in rule.forbid.replies]

    def forbids_tool(self, tool: str) -> bool:
        """`publish` and `cms__publish` both name `mcp__cms__publish`."""
        names = [tool, *(tool[end.end() :] for end in _NAMESPACE_END.finditer(tool))] if tool else []
        globs = self.rule.forbid.tools
        return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)

    def breaches(self, action: Action) -> Iterator[Breach]:
        forbid, relative = self.rule.forbid, self._project.relative
        if isinstance(action, Edit):
            if breach := self._forbidden_code(action):
                yield breach
            for path in action.paths:
                removes = action.kind in ("delete", "move") and path == action.path
                if self._project.reaches(forbid.paths, path, removes=removes):
                    done = f"{_DONE_TO_A_FILE[action.kind]} {' to '.join(map(relative, action.paths))}"
                    yield Breach(self.rule, relative(path), done, "paths", relative(path))
        elif isinstance(action, Read):
            if self._project.reaches(forbid.reads, action.path):
                path = relative(action.path)
                yield Breach(self.rule, path, f"reads {path}", "reads", path)
        else:
            for pattern in self._commands:
                # The plain search comes first, as it spares nearly every command from being parsed.
                if pattern.matches(action.text) and (span := pattern.span(without_prose(action))):
                    yield self._breach_at(span, action.text, "commands")
                elif may_have_plain_form(action):
                    yield from self._forbidden_steps(action, pattern)

    def _forbidden_steps(self, command: Command, pattern: Pattern) -> Iterator[Breach]:
        for step in steps_of(command):
            if step.plain and (span := pattern.span(step.plain)):
                yield Breach(self.rule, None, step.text.strip(), "commands", step.plain[slice(*span)])

    def breach_in_reply(self, text: str) -> Breach | None:
        spans = (pattern.span(text) for pattern in self._replies)
        return next((self._breach_at(span, text, "replies") for span in spans if span), None)

    def _breach_at(self, span: tuple[int, int], text: str, key: str, path: str | None = None) -> Breach:
        start, end = span
        line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return Breach(self.rule, path, line.strip(), key, text[start:end])

    def _forbidden_code(self, edit: Edit) -> Breach | None:
        scope, path = self.rule.scope, edit.paths[-1]
        if not self._code or (scope and not self._project.matches(scope, path)):
            return None
        for hunk in edit.hunks:
            patterns = [pattern for pattern in self._code if pattern.may_match_a_line_of(hunk.new)]
            for line in hunk.added_lines() if patterns else ():
                for pattern in patterns:
                    if span := pattern.span(line):
                        return self._breach_at(span, line, "code", self._project.relative(path))
        return None


def _takes_in(parts: list[str], glob: str) -> bool:
    """Whether a path, as the shell would expand it, is what the glob names or a folder on the way to it."""
    names = glob.removeprefix("./").strip("/").split("/")
    if glob.startswith("!"):
        return False
    if "/" not in glob.rstrip("/") and len(parts) > 1:
        # The glob holds in any folder, but not every folder holds such a file: `build/*` is no evidence.
        return "*" in parts[-1][1:] and parts[-1][0] != "*" and _expands_to(parts[-1], names[0])
    return len(parts) <= len(names) and all(map(_expands_to, parts, names))


def _expands_to(part: str, name: str) -> bool:
    if "*" not in part and "?" not in part:
        return part == name
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))


def _normalised(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("//?/")
    return posixpath.normpath(path[0].upper() + path[1:] if _DRIVE.match(path) else path)


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~/")) or bool(_DRIVE.match(path))
