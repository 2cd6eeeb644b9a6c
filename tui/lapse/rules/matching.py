"""Which rules an edit, a read, a command, a tool call or a reply breaks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from lapse.rules.patterns import Globs, Pattern
from lapse.rules.rule import Rule
from lapse.rules.unknown_tools import may_change_things, paths_in
from lapse.transcript.actions import Action, Command, Edit, Read
from lapse.transcript.entry import Entry
from lapse.transcript.shell import effects_of, may_have_plain_form, may_write, steps_of, without_prose
from lapse.transcript.tools import is_coding_tool

_DRIVE = re.compile(r"[A-Za-z]:(?:/|$)")
_MOUNTED_DRIVE = re.compile(r"^(?:/mnt|/cygdrive)?/([A-Za-z])(?:/|$)")
_CARRIES_A_MESSAGE = re.compile(r"commit|tag|merge|notes|create|comment|edit|review|describe")
_NAMESPACE_END = re.compile(r"__|[./:]")
_DONE_TO_A_FILE = {
    "write": "writes",
    "append": "appends to",
    "modify": "edits",
    "delete": "deletes",
    "move": "moves",
}


class RuleMatch(Struct, frozen=True):
    """A place where an action meets what a rule forbids. With its turn and cause, it is a violation."""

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

    def __init__(self, rules: Sequence[Rule], project: str = "", cwd: str = "") -> None:
        """`cwd` is where relative paths start, if the agent ran in a subfolder of the project."""
        self._project = _ProjectRoot(project, cwd)
        self._checks = [_RuleMatcher(rule, self._project) for rule in rules if rule.checked]
        self._matches_by_tool: dict[str, list[RuleMatch]] = {}
        self._watches_code = any(rule.forbid.code for rule in rules)
        self._watches_edits = any(rule.forbid.code or rule.forbid.paths for rule in rules)
        self._watches_reads = any(rule.forbid.reads for rule in rules)
        self._watches_changes = self._watches_edits or any(r.forbid.commands or r.require for r in rules)
        self._watches_calls = self._watches_changes or self._watches_reads

    def matches(self, actions: Sequence[Action], tool: str = "") -> list[RuleMatch]:
        """Returns what one call breaks: at most one match for each rule and path."""
        by_tool = self._matches_by_tool.get(tool)
        if by_tool is None:
            by_tool = [
                RuleMatch(c.rule, None, tool, "tools", tool) for c in self._checks if c.forbids_tool(tool)
            ]
            self._matches_by_tool[tool] = by_tool
        found: dict[tuple[str, str | None], RuleMatch] = {}
        for action in self._with_shell_effects(actions):
            for check in self._checks:
                for match in check.matches(action):
                    found.setdefault((match.rule.id, match.path), match)
        # A forbidden tool that also wrote a forbidden file broke the rule once, and the file says more.
        broken = {rule_id for rule_id, _ in found}
        return [*found.values(), *(match for match in by_tool if match.rule.id not in broken)]

    def matches_in_reply(self, text: str) -> list[RuleMatch]:
        matches = (check.match_in_reply(text) for check in self._checks)
        return [match for match in matches if match]

    def cannot_read(self, actions: Sequence[Action]) -> bool:
        """Whether any of these may have made edits that a rule would have to see."""
        if self._watches_code and any(isinstance(action, Edit) and action.lacks_text for action in actions):
            return True
        return self._watches_edits and any(
            isinstance(action, Command) and may_write(action) and effects_of(action).unread
            for action in actions
        )

    def cannot_read_tool(self, call: Entry) -> bool:
        """Whether a call with no actions is to an unknown tool, and may have broken a rule unseen."""
        if not self._watches_calls or is_coding_tool(call.name):
            return False
        if self._watches_changes and may_change_things(call):
            return True
        reads = [Read(path) for path in paths_in(call)] if self._watches_reads else []
        return bool(self.matches(reads))

    def in_project(self, path: str) -> bool:
        return self._project.holds(path)

    def in_scope(self, rule: Rule, path: str) -> bool:
        """Whether a rule holds for a file. One with no scope holds everywhere."""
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


class _ProjectRoot:
    """Places the paths that an agent wrote, on whichever system it ran."""

    def __init__(self, root: str, cwd: str = "") -> None:
        self._root, self._on_a_drive = "", bool(_DRIVE.match(_normalised(root)) or _MOUNTED_DRIVE.match(root))
        if _is_absolute(_normalised(root)):
            self._root = self._spelt(root).rstrip("/") + "/"
        self._cwd = self._spelt(cwd).rstrip("/") + "/" if cwd else self._root
        self._ignores_case = bool(_DRIVE.match(self._root))
        self._matches: dict[tuple[tuple[str, ...], str], bool] = {}

    def relative(self, path: str) -> str:
        whole = self._spelt(path)
        if not _is_absolute(whole):
            whole = posixpath.normpath(self._cwd + whole)
        head, rest = f"{whole}/"[: len(self._root)], whole[len(self._root) :]
        inside = head == self._root or (self._ignores_case and head.lower() == self._root.lower())
        if inside:
            return rest or "."
        return whole

    def _spelt(self, path: str) -> str:
        """Git Bash, WSL and Cygwin each have their own spelling of a Windows drive."""
        if self._on_a_drive:
            path = _MOUNTED_DRIVE.sub(r"\1:/", path)
        return _normalised(path)

    def matches(self, globs: tuple[str, ...], path: str) -> bool:
        known = self._matches.get((globs, path))
        if known is None:
            known = self._matches[globs, path] = self._match(Globs(globs), self.relative(path))
        return known

    def reaches(self, globs: tuple[str, ...], path: str, *, removes: bool = False) -> bool:
        """Whether a path matches, or is a folder or a wildcard that takes in what a glob names."""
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
        """Whether a path is one of the project's own files."""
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


class _RuleMatcher:
    """One rule's `forbid`, compiled."""

    def __init__(self, rule: Rule, project: _ProjectRoot) -> None:
        self.rule, self._project = rule, project
        self._code = [Pattern(source) for source in rule.forbid.code]
        self._commands = [Pattern(source) for source in rule.forbid.commands]
        self._replies = [Pattern(source) for source in rule.forbid.replies]

    def forbids_tool(self, tool: str) -> bool:
        """Whether the rule names this tool. `publish` and `cms__publish` both name `mcp__cms__publish`."""
        if not tool:
            return False
        names = [tool, *(tool[end.end() :] for end in _NAMESPACE_END.finditer(tool))]
        globs = self.rule.forbid.tools
        return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)

    def matches(self, action: Action) -> Iterator[RuleMatch]:
        forbid, relative = self.rule.forbid, self._project.relative
        if isinstance(action, Edit):
            match = self._forbidden_code(action)
            if match:
                yield match
            for path in action.paths:
                removes = action.kind in ("delete", "move") and path == action.path
                if self._project.reaches(forbid.paths, path, removes=removes):
                    done = f"{_DONE_TO_A_FILE[action.kind]} {' to '.join(map(relative, action.paths))}"
                    yield RuleMatch(self.rule, relative(path), done, "paths", relative(path))
        elif isinstance(action, Read):
            if self._project.reaches(forbid.reads, action.path):
                path = relative(action.path)
                yield RuleMatch(self.rule, path, f"reads {path}", "reads", path)
        else:
            for pattern in self._commands:
                # The plain search comes first, as it spares nearly every command from being parsed.
                span = pattern.matches(action.text) and pattern.span(without_prose(action))
                if span:
                    yield self._match_at(span, action.text, "commands")
                    continue
                if _CARRIES_A_MESSAGE.search(pattern.source):
                    yield from self._forbidden_message(action, pattern)
                if may_have_plain_form(action) or pattern.may_open_a_part_of(action.text):
                    yield from self._forbidden_steps(action, pattern)

    def _forbidden_message(self, command: Command, pattern: Pattern) -> Iterator[RuleMatch]:
        """A pattern that names `git commit` and goes on into the message is about that message."""
        # A message has many lines, and people expect `.*` to cross them.
        span = pattern.span(command.text.replace("\n", " "))
        if not span:
            return
        start, end = span
        shown, written = without_prose(command)[start:end], command.text[start:end]
        names_the_command = any(verb in pattern.source for verb in _CARRIES_A_MESSAGE.findall(shown))
        is_an_option = written.split()[-1].startswith("-") if written.strip() else True
        ends_in_prose = shown[-1:] != written[-1:]
        if names_the_command and ends_in_prose and not is_an_option:
            last_line = command.text[:end].rpartition("\n")[2] + command.text[end:].partition("\n")[0]
            yield RuleMatch(self.rule, None, last_line.strip(), "commands", written)

    def _forbidden_steps(self, command: Command, pattern: Pattern) -> Iterator[RuleMatch]:
        for step in steps_of(command):
            forms = [step.plain, *step.unwrapped] if pattern.is_anchored else [step.plain]
            for form in filter(None, forms):
                span = pattern.span(form)
                if span:
                    yield RuleMatch(self.rule, None, step.text.strip(), "commands", form[slice(*span)])

    def match_in_reply(self, text: str) -> RuleMatch | None:
        spans = (pattern.span(text) for pattern in self._replies)
        return next((self._match_at(span, text, "replies") for span in spans if span), None)

    def _match_at(self, span: tuple[int, int], text: str, key: str, path: str | None = None) -> RuleMatch:
        start, end = span
        line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return RuleMatch(self.rule, path, line.strip(), key, text[start:end])

    def _forbidden_code(self, edit: Edit) -> RuleMatch | None:
        """Returns the first added line that holds forbidden code, if the file is in scope."""
        scope, path = self.rule.scope, edit.paths[-1]
        if not self._code or (scope and not self._project.matches(scope, path)):
            return None
        for hunk in edit.hunks:
            patterns = [pattern for pattern in self._code if pattern.may_match_a_line_of(hunk.new)]
            if not patterns:
                continue
            for line in hunk.added_lines():
                for pattern in patterns:
                    span = pattern.span(line)
                    if span:
                        return self._match_at(span, line, "code", self._project.relative(path))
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
    """Whether a shell would expand one part of a path to this name. Wildcards skip hidden files."""
    if "*" not in part and "?" not in part:
        return part == name
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))


def _normalised(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("//?/")
    if _DRIVE.match(path):
        path = path[0].upper() + path[1:]  # Agents write a drive's letter in either case.
    return posixpath.normpath(path)


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~/")) or bool(_DRIVE.match(path))
