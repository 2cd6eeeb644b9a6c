"""Turns what a rule forbids into the settings with which an agent denies it."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from math import prod

from msgspec import Struct

from lapse.registry import excusing, known_agents
from lapse.transcript.shell.syntax import parse

NO_SHELL_GUARD = "A shell command can still reach the files."

_MOST_PREFIXES = 32
# What says only that a command starts, or that its last word ends.
_START = re.compile(
    r"^(?:\^|\\b|\\s\*|\(\?<!\[[^\]]*\]\)|\(\?<!\\[wS]\)|\((?:\?:)?\^\|(?:\\s|\[[^\]]*\])\))+"
)
_END = re.compile(r"(?:\\b|\.\*|\(\?!\[[^\]]*\]\)|\(\?!\\[wS]\)|\((?:\?:)?(?:\\s\|\$|\$\|\\s)\))+$")
_SPACE = re.compile(r"(?:\\s|\\ | )\+?")
_LITERAL = r"(?:[\w /=:@,-]|\\[./=:@,+-])"
_PIECE = re.compile(rf"({_LITERAL}+)|\((?:\?:)?((?:{_LITERAL}|\|)*)\)(\??)")
_TOP_LEVEL_BAR = re.compile(r"\|(?![^()]*\))")
_KEYWORDS = re.compile(r"(?:(?:if|then|elif|else|while|until|do|\{)\s+)*")


class Denial(Struct, frozen=True):
    agent: str
    file: str
    text: str
    """To be merged into the file. Empty, like the file, if the agent has no setting for any of it."""
    note: str
    """What the setting leaves open."""


class OffendingCall(Struct, frozen=True):
    """The call that broke the rule, against which a setting is checked."""

    tool: str
    commands: Sequence[str] = ()
    """The lines that it gave to a shell."""
    paths: Sequence[str] = ()
    """The rule's globs for the project's files that the tool itself changed, with no shell."""
    reads: Sequence[str] = ()
    """Likewise for the files that it opened. A search opens none."""

    def runs(self, prefixes: Sequence[str]) -> bool:
        """Whether one of its commands starts with one of these, to the letter and as whole words."""
        if not prefixes:
            return False
        start = re.compile(rf"{_KEYWORDS.pattern}(?:{'|'.join(map(re.escape, prefixes))})(?![^\s;&|)])")
        return any(
            simple.words and start.match(line, simple.words[0].start)
            for line in self.commands
            for simple in parse(line).simples
        )

    def touches(self, paths: Iterable[str], reads: Iterable[str] = ()) -> bool:
        return bool(set(paths) & set(self.paths) or set(reads) & set(self.reads))


NO_CALL = OffendingCall("")


class Forbidden(Struct, frozen=True):
    """`commands` are regular expressions, `tools` are wildcards, and the rest are gitignore globs."""

    tools: Sequence[str]
    commands: Sequence[str]
    paths: Sequence[str]
    reads: Sequence[str]
    call: OffendingCall = NO_CALL


class Translation:
    """Gathers the limits of one agent's setting while it is put together."""

    def __init__(self, agent: str, call: OffendingCall) -> None:
        self._agent, self._call = agent, call
        self._notes: list[str] = []

    def note(self, text: str) -> None:
        self._notes.append(text)

    def leave_out(self, items: Sequence[str], why: str) -> None:
        if items:
            self.note(f"Left out, as {why}: {', '.join(items)}.")

    def prefixes(self, patterns: Sequence[str]) -> list[str]:
        by_pattern = {pattern: command_prefixes(pattern) for pattern in patterns}
        self.leave_out(
            [pattern for pattern in patterns if not by_pattern[pattern]], "no prefix says the same"
        )
        if found := [prefix for prefixes in by_pattern.values() for prefix in prefixes]:
            self.note("A command is denied by its first words, so another spelling of it can get through.")
        return list(dict.fromkeys(found))

    def globs(self, globs: Sequence[str]) -> Sequence[str]:
        """None of them if one makes an exception, since the rest would deny too much."""
        if any(glob.startswith("!") for glob in globs):
            self.leave_out(globs, "a denial can have no exception")
            return ()
        return globs

    def denials(self, file: str, text: str, *, covered: bool, unsure: bool) -> list[Denial]:
        """The note opens with a warning unless the offending call is `covered`.

        `unsure` softens it, for a call that the agent may see through better than Lapse can tell.
        """
        notes = list(dict.fromkeys(self._notes))
        if text and self._call.tool and not covered:
            notes.insert(0, f"This {'may' if unsure else 'does'} not cover the offending call.")
        return [Denial(self._agent, file if text else "", text, " ".join(notes))]


def denials(
    format_name: str,
    tools: Sequence[str] = (),
    commands: Sequence[str] = (),
    paths: Sequence[str] = (),
    reads: Sequence[str] = (),
    call: OffendingCall = NO_CALL,
) -> list[Denial]:
    """The settings that deny these: the format's agent's, or every agent's if the format names none."""
    if not (tools or commands or paths or reads):
        return []
    forbidden = Forbidden(tools, commands, paths, reads, call)
    agents = [agent for agent in known_agents() if agent.name == format_name] or known_agents()
    found: list[Denial] = []
    for agent in agents:
        if agent.permissions:
            with excusing(agent):
                found += agent.load(agent.permissions)(forbidden)
    return found


def as_spelt(tools: Iterable[str], own: Iterable[str]) -> list[str]:
    """Gives each tool the case of the agent's own name for it. A ledger ignores case, and no agent does."""
    spellings = {name.lower(): name for name in own}
    return list(dict.fromkeys(spellings.get(tool.lower(), tool) for tool in tools))


def command_prefixes(pattern: str) -> list[str]:
    """Leading words of commands that the pattern matches. Empty unless it is literals and alternatives."""
    branches = [_spelt_out(branch) for branch in _TOP_LEVEL_BAR.split(pattern)]
    prefixes = [" ".join(text.split()) for branch in branches for text in branch]
    # `--force` is an argument, which no command starts with.
    sound = all(branches) and all(re.match(r"[\w./]", prefix) for prefix in prefixes)
    return list(dict.fromkeys(prefixes)) if sound else []


def _spelt_out(branch: str) -> list[str]:
    rest = _SPACE.sub(" ", _END.sub("", _START.sub("", branch)))
    choices = []
    while piece := _PIECE.match(rest):
        literal, alternatives, is_optional = piece.groups()
        if literal:
            choices.append([literal])
        elif is_optional:
            choices.append([*alternatives.split("|"), ""])
        else:
            choices.append(alternatives.split("|"))
        rest = rest[piece.end() :]
    if rest or prod(map(len, choices)) > _MOST_PREFIXES:
        return []
    return ["".join(parts).replace("\\", "") for parts in product(*choices)]
