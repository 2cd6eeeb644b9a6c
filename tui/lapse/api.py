"""The public Python API, which docs/api.md describes.

Its types are small views of the internal ones of the same names, so that those can change while these do not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path, PurePath
from typing import Literal

from msgspec.structs import replace

from lapse.diagnosis import result
from lapse.diagnosis.answer import answer
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.sentences import cause_sentence
from lapse.errors import LapseError
from lapse.rules.ledger import find_ledger
from lapse.rules.ledger.nodes import LedgerNode
from lapse.rules.ledger.schema import build_rules
from lapse.rules.rule import Ledger
from lapse.transcript import entry, model


@dataclass(frozen=True)
class Entry:
    """One piece of a conversation."""

    kind: str
    role: str
    name: str
    file: str
    line: int
    _entry: entry.Entry = field(repr=False)

    @property
    def text(self) -> str:
        """What the model saw. It may be read from the file only now."""
        return self._entry.text


@dataclass(frozen=True)
class Turn:
    """One request to the model that got an answer."""

    number: int
    line: int
    input_tokens: int
    estimated: bool
    _turn: model.Turn = field(repr=False)

    @property
    def context(self) -> tuple[Entry, ...]:
        """What the model received."""
        return tuple(map(_entry, self._turn.context))

    @property
    def entries(self) -> tuple[Entry, ...]:
        """The model's answer, and the results of its calls."""
        return tuple(map(_entry, self._turn.entries))


@dataclass(frozen=True)
class Compaction:
    """An event that took entries out of the context. `turn` is the first turn after it."""

    turn: int
    line: int
    kind: str


@dataclass(frozen=True)
class Thread:
    """The main conversation, or one subagent's."""

    id: str
    parent: str | None
    turns: tuple[Turn, ...] = field(repr=False)
    compactions: tuple[Compaction, ...]
    _thread: model.Thread = field(repr=False)

    def turn(self, number: int) -> Turn:
        """Returns the turn with this number, counted from 1."""
        return self.turns[self._thread.turn(number).number - 1]


@dataclass(frozen=True)
class Transcript:
    """A session as it was recorded. `open_transcript` makes one."""

    path: Path
    format: str
    threads: tuple[Thread, ...] = field(repr=False)
    _transcript: model.Transcript = field(repr=False)

    @property
    def main(self) -> Thread:
        return self.threads[0]


@dataclass(frozen=True)
class Violation:
    """An edit, command, tool call or reply that broke a rule."""

    rule: str
    thread: str
    turn: int
    file: str
    line: int
    path: str | None
    evidence: str
    cause: str
    explanation: str
    blocked: bool
    before_first_statement: bool


@dataclass(frozen=True)
class Finding:
    """Damage in the history."""

    code: str
    thread: str
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class Diagnosis:
    """What became of each rule in a transcript. `diagnose` makes one."""

    answer: str
    found_something: bool
    rules: tuple[str, ...]
    unchecked: tuple[str, ...]
    violations: tuple[Violation, ...]
    findings: tuple[Finding, ...]
    _diagnosis: result.Diagnosis = field(repr=False)

    def state(self, rule: str, turn: int, thread: str = "main") -> str:
        """Returns the state of the rule with this id at a turn, such as `kept` or `dropped`."""
        if rule not in self.rules:
            raise LapseError(f"there is no rule {rule!r}; the rules are: {', '.join(self.rules) or 'none'}")
        chosen = self._diagnosis.transcript.thread(thread)
        timeline = self._diagnosis.rules[self.rules.index(rule)].timelines[chosen.id]
        return timeline.at(chosen.turn(turn).number).state.value


def open_transcript(path: str | PathLike[str], *, format: str | None = None) -> Transcript:
    """Reads a transcript and its subagents' files. The format is detected unless it is named."""
    read = OpenOptions(Path(path), format=format).load()
    return Transcript(read.path, read.format, tuple(map(_thread, read.threads)), read)


def diagnose(
    transcript: Transcript,
    ledger: str | PathLike[str] | Sequence[str | Mapping[str, object]] | None = None,
    *,
    judge: Literal["text", "semantic"] | None = None,
    buried: int | None = None,
    use_settings: bool = False,
) -> Diagnosis:
    """Follows each rule through the transcript, and finds the violations and the damage.

    `ledger` is a file, or a list of rules with a ledger's keys. By default it is the transcript's own.
    The judge is the text judge, and the user's settings file is read only with `use_settings`.
    """
    options = OpenOptions()
    if use_settings:
        options = OpenOptions.from_settings()
    if judge or not use_settings:
        judging = replace(options.judging, name=judge or "text", command=None)
        options = replace(options, judging=judging)
    if buried is not None:
        if buried < 1:
            raise LapseError(f"buried must be a positive number of tokens, not {buried}")
        options = replace(options, buried=buried)
    read = transcript._transcript
    found = options.diagnose(read, ledger=_ledger(ledger, read))
    return Diagnosis(
        answer=answer(found).text,
        found_something=found.found_something,
        rules=tuple(report.rule.id for report in found.rules),
        unchecked=tuple(report.rule.id for report in found.rules if not report.rule.checked),
        violations=tuple(map(_violation, [*found.early_actions, *found.violations])),
        findings=tuple(Finding(f.code.value, f.thread, f.file, f.line, f.message) for f in found.findings),
        _diagnosis=found,
    )


def _ledger(given: object, transcript: model.Transcript) -> Ledger:
    if given is None:
        return find_ledger(transcript.path, transcript.project)
    if isinstance(given, str | PathLike):
        return find_ledger(transcript.path, transcript.project, Path(given))
    if not isinstance(given, Sequence):
        raise LapseError("the ledger must be a path, or a list of rules")
    try:
        # A rule's place in the list stands in for its line, so that an error can point to it.
        return Ledger(rules=build_rules(_node(rule, number) for number, rule in enumerate(given, 1)))
    except LapseError as error:
        raise LapseError(f"rule {error.line}: {error.cause}") from None


def _node(value: object, line: int) -> LedgerNode:
    """Turns Python values into what a ledger file is parsed to, so that both are checked alike."""
    match value:
        case None:
            return LedgerNode("", line)
        case str():
            return LedgerNode(value, line)
        case Mapping():
            return LedgerNode({str(key): _node(item, line) for key, item in value.items()}, line)
        case list() | tuple():
            return LedgerNode([_node(item, line) for item in value], line)
        case datetime() | PurePath():
            return LedgerNode(str(value), line)
    # The text of a set or a compiled pattern would be a pattern that silently matches nothing.
    raise LapseError(f"{value!r} is not a string, a list or a dict", line=line)


def _entry(inner: entry.Entry) -> Entry:
    return Entry(inner.kind.value, inner.role, inner.name, inner.file, inner.line, inner)


def _thread(inner: model.Thread) -> Thread:
    turns = tuple(Turn(t.number, t.line, t.input_tokens, t.estimated, t) for t in inner.turns)
    compactions = tuple(Compaction(c.turn, c.line, c.kind.value) for c in inner.compactions)
    return Thread(inner.id, inner.parent or None, turns, compactions, inner)


def _violation(inner: result.Violation) -> Violation:
    return Violation(
        rule=inner.rule.id,
        thread=inner.thread.id,
        turn=inner.turn,
        file=inner.entry.file,
        line=inner.entry.line,
        path=inner.path,
        evidence=inner.evidence,
        cause=inner.cause.value,
        explanation=cause_sentence(inner),
        blocked=inner.blocked,
        before_first_statement=inner.is_early,
    )
