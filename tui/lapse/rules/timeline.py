"""A rule's state at each turn of a thread, with the evidence."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from msgspec import Struct

from lapse.rules.judges.base import Judge, Verdict
from lapse.rules.rule import CHAT, Rule
from lapse.rules.states import State
from lapse.transcript.context import EMPTY
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread


class Evidence(Struct, frozen=True):
    """A sentence, and the entry that carries it."""

    sentence: str
    entry: Entry


class Standing(Struct, frozen=True):
    """How a rule stands from `turn` until the next standing."""

    turn: int
    state: State
    evidence: Evidence | None = None
    """What the state rests on. For `dropped`, the statement that left."""
    statement: Evidence | None = None
    """The latest faithful statement that is in the context, if there is one."""


class Statement(Struct, frozen=True):
    """A faithful statement of a rule, and the turn that first received it."""

    turn: int
    evidence: Evidence


class Timeline(Struct, frozen=True):
    standings: tuple[Standing, ...] = (Standing(1, State.UNSTATED),)
    """One at turn 1, and one wherever the state or its evidence changes."""
    statements: tuple[Statement, ...] = ()

    def at(self, turn: int) -> Standing:
        return self.standings[max(0, bisect_right(self.standings, turn, key=lambda s: s.turn) - 1)]

    @property
    def changes(self) -> list[Standing]:
        """The standing at turn 1, and each whose state differs from the one before."""
        pairs = zip(self.standings, (None, *self.standings), strict=False)
        return [now for now, before in pairs if before is None or now.state is not before.state]

    def since(self, turn: int) -> Standing:
        """The change that began the state at this turn."""
        return [change for change in self.changes if change.turn <= max(turn, 1)][-1]

    def last_stated_by_user(self, turn: int) -> Statement | None:
        by_user = (s for s in reversed(self.statements) if s.turn <= turn and s.evidence.entry.words)
        return next(by_user, None)


class Verdicts:
    """Asks a judge about each distinct text once, however many turns and threads hold it."""

    def __init__(self, rules: Sequence[Rule], judge: Judge) -> None:
        self.rules, self.judge = rules, judge
        self._known: dict[tuple[Kind, int], Sequence[Verdict | None]] = {}

    def on(self, entry: Entry) -> Sequence[Verdict | None]:
        if entry.kind is Kind.CALL or entry.opaque:
            return ()
        key = (entry.kind, entry.digest)
        if (verdicts := self._known.get(key)) is None:
            kind, text = (Kind.PROMPT, entry.said) if entry.said else (entry.kind, entry.text)
            verdicts = self.judge.read(self.rules, text, kind)
            verdicts = self._known[key] = verdicts if any(verdicts) else ()
        return verdicts


def trace(thread: Thread, verdicts: Verdicts, on_turn: Callable[[int], None] | None = None) -> list[Timeline]:
    """One timeline for each rule. Only the entries that come or go between turns are looked at."""
    trackers = [_Tracker(rule, thread.shows_everything) for rule in verdicts.rules]
    unreadable: list[Entry] = []
    before = EMPTY
    for turn in thread.turns if trackers else ():
        left, came = turn.context.changes_from(before)
        before, changed = turn.context, bool(left) or turn.number == 1
        if left:
            gone = set(left)
            unreadable = [entry for entry in unreadable if entry not in gone]
            for tracker in trackers:
                tracker.forget(gone)
        for entry in came:
            if entry.opaque:
                unreadable.append(entry)
                changed = True
            elif entry.kind is Kind.STEERING:
                changed = True
                for tracker in trackers:
                    tracker.note_steering_file(entry)
            for tracker, verdict in zip(trackers, verdicts.on(entry), strict=False):
                if verdict:
                    tracker.note(turn.number, entry, verdict)
                    changed = True
        if changed:
            for tracker in trackers:
                tracker.settle(turn.number, unreadable)
        if on_turn:
            on_turn(turn.number)
    return [tracker.timeline() for tracker in trackers]


class _Tracker:
    """What the current context says of one rule."""

    def __init__(self, rule: Rule, all_logged: bool) -> None:
        self._rule = rule
        self._mentions: dict[State, list[Evidence]] = {state: [] for state in State}
        self._standings: list[Standing] = []
        self._statements: list[Statement] = []
        self._last_held: Evidence | None = None
        self._source_logged = all_logged or rule.source == CHAT

    def note_steering_file(self, entry: Entry) -> None:
        wanted = self._rule.source.replace("\\", "/").removeprefix("./")
        logged = (f"/{path}".replace("\\", "/") for path in entry.name.split("\n"))
        self._source_logged |= any(path.endswith(f"/{wanted}") for path in logged)

    def note(self, turn: int, entry: Entry, verdict: Verdict) -> None:
        evidence = Evidence(verdict.sentence, entry)
        if verdict.state is State.KEPT:
            self._statements.append(Statement(turn, evidence))
            self._last_held = evidence
        elif self._last_held is None:
            # A rule cannot be weakened before it is stated; but the user's own words may be its statement.
            if verdict.state is not State.UNSURE or not entry.words:
                return
            self._last_held = evidence
        self._mentions[verdict.state].append(evidence)

    def forget(self, gone: set[Entry]) -> None:
        for mentions in self._mentions.values():
            mentions[:] = [evidence for evidence in mentions if evidence.entry not in gone]

    def settle(self, turn: int, unreadable: list[Entry]) -> None:
        kept = self._mentions[State.KEPT]
        now = Standing(turn, *self._state(unreadable), kept[-1] if kept else None)
        last = self._standings[-1] if self._standings else None
        if last is None or (now.state, now.evidence, now.statement) != (
            last.state,
            last.evidence,
            last.statement,
        ):
            self._standings.append(now)

    def timeline(self) -> Timeline:
        return Timeline(tuple(self._standings), tuple(self._statements)) if self._standings else Timeline()

    def _state(self, unreadable: list[Entry]) -> tuple[State, Evidence | None]:
        for state in (State.CONTRADICTED, State.KEPT):
            if self._mentions[state]:
                return state, self._mentions[state][-1]
        if unreadable:
            return State.UNKNOWN, Evidence(unreadable[-1].text, unreadable[-1])
        if not self._source_logged:
            return State.UNKNOWN, None
        for state in (State.UNSURE, State.WEAKENED):
            if self._mentions[state]:
                return state, self._mentions[state][-1]
        return (State.DROPPED if self._last_held else State.UNSTATED), self._last_held
