"""Follows rules through a thread, looking only at the entries that come or go between turns."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from lapse.rules.judges.base import Judge, Verdict
from lapse.rules.origins import Origin
from lapse.rules.rule import CHAT, Rule
from lapse.rules.states import State
from lapse.rules.timeline import Evidence, Standing, Statement, Timeline
from lapse.rules.violations import has_ended, in_force
from lapse.transcript.context import EMPTY
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.model import CompactionKind, Thread, Turn

_INSTRUCTING = (Kind.PROMPT, Kind.STEERING, Kind.SUMMARY, Kind.INJECTED, Kind.SYSTEM)


class Verdicts:
    """Asks a judge about each distinct text once, however many turns and threads hold it."""

    def __init__(
        self, listed: Sequence[Rule], suggested: Sequence[Rule], origins: Mapping[str, Origin], judge: Judge
    ) -> None:
        """`origins` has the traced rules, by id. The judge gets each of those with its statement."""
        self.rules = [*listed, *suggested]
        self.traced = origins.keys()
        self._judge = judge
        self._known: dict[tuple[Kind, int], dict[int, Verdict]] = {}
        self._stated: dict[Entry, dict[int, Verdict]] = {}
        for number, rule in enumerate(self.rules):
            if rule.id in origins:
                words, entry = origins[rule.id].sentence.text, origins[rule.id].message.entry
                self._stated.setdefault(entry, {})[number] = Verdict(State.KEPT, words)
                self.rules[number] = replace(rule, statement=rule.statement or words)
        self._listed = self.rules[: len(listed)]

    def on(self, entry: Entry) -> dict[int, Verdict]:
        """Returns the verdicts on the rules that the entry speaks of, by their place in `rules`."""
        if entry.kind is Kind.CALL or entry.opaque:
            return {}
        key = (entry.kind, entry.digest)
        if key not in self._known:
            self._known[key] = self._judged(entry)
        if entry in self._stated:
            return self._known[key] | self._stated[entry]
        return self._known[key]

    def _judged(self, entry: Entry) -> dict[int, Verdict]:
        kind = Kind.PROMPT if entry.said else entry.kind
        # Tool output is most of a transcript, and too much to search for every guess.
        rules = self.rules if kind in _INSTRUCTING else self._listed
        verdicts = self._judge.read(rules, entry.said or entry.text, kind) if rules else ()
        return {number: verdict for number, verdict in enumerate(verdicts) if verdict}


def trace(
    thread: Thread,
    verdicts: Verdicts,
    at_spawn: Mapping[str, Standing],
    torn_lines: Sequence[int],
    on_turn: Callable[[int], None],
) -> list[Timeline]:
    """One timeline for each rule. `at_spawn` is how each stood in the parent when a subagent began."""
    trackers = [
        _RuleTracker(rule, thread, at_spawn.get(rule.id), rule.id in verdicts.traced)
        for rule in verdicts.rules
    ]
    timed = {tracker for tracker in trackers if tracker.rule.until or tracker.rule.since}
    unreadable: list[Entry] = []
    before, torn = EMPTY, 0
    for turn in thread.turns:
        left, came = turn.context.changes_from(before)
        before, affects_all, affected = turn.context, bool(left) or turn.number == 1, set(timed)
        if left:
            gone = set(left)
            unreadable = [entry for entry in unreadable if entry not in gone]
            for tracker in trackers:
                tracker.forget(gone)
        if torn_lines:
            torn_before, torn = torn, _torn_at(thread, turn, torn_lines)
            affects_all |= torn != torn_before
        for entry in came:
            if entry.opaque:
                unreadable.append(entry)
                affects_all = True
            elif entry.kind is Kind.STEERING:
                affects_all = True
                for tracker in trackers:
                    tracker.note_steering_file(entry)
            for number, verdict in verdicts.on(entry).items():
                trackers[number].note(turn.number, entry, verdict)
                affected.add(trackers[number])
        if affects_all:
            affected.update(trackers)
        for tracker in affected:
            tracker.settle(turn, [_stand_in(torn)] if torn else unreadable)
        on_turn(turn.number)
    return [tracker.timeline() for tracker in trackers]


def _torn_at(thread: Thread, turn: Turn, torn_lines: Sequence[int]) -> int:
    """The last torn line whose record may be in this turn's context, or 0."""
    summaries = (
        c.line for c in thread.compactions if c.kind is CompactionKind.SUMMARY and c.turn <= turn.number
    )
    since = max(summaries, default=0)
    return max((line for line in torn_lines if since <= line < turn.line), default=0)


@cache
def _stand_in(torn_line: int) -> Entry:
    return Entry(Kind.INJECTED, "(a record that is torn)", opaque=True, place=Place(line=torn_line))


def _is_pasted(sentence: str, words: str) -> bool:
    """What the user quotes, the user does not say."""
    before = words.partition(sentence)[0]
    opening = before.rpartition("\n")[2] + sentence[:1]
    return before.count("```") % 2 == 1 or opening.lstrip().startswith(">") or opening.count('"') % 2 == 1


class _RuleTracker:
    """What the current context says of one rule."""

    def __init__(self, rule: Rule, thread: Thread, at_spawn: Standing | None, is_traced: bool) -> None:
        self.rule = rule
        self._awaits_origin = is_traced and not thread.parent
        self._mentions: dict[State, list[Evidence]] = {state: [] for state in State}
        self._standings: list[Standing] = []
        self._statements: list[Statement] = []
        self._last_held: Evidence | None = None
        self._source_logged = thread.shows_everything or rule.source == CHAT
        # A subagent's prompts are its parent's words, not the user's.
        self._hears_user = not thread.parent
        # In a fork, or any log that opens on a summary, the rule's statement may lie before the file.
        opens_late = any(compaction.turn == 1 for compaction in thread.compactions)
        self._stated_before = opens_late or (at_spawn is not None and at_spawn.state is not State.UNSTATED)
        self._lifted_by = at_spawn.evidence if at_spawn and at_spawn.state is State.LIFTED else None

    def note_steering_file(self, entry: Entry) -> None:
        wanted = self.rule.source.replace("\\", "/").removeprefix("./")
        logged = (f"/{path}".replace("\\", "/") for path in entry.name.split("\n"))
        self._source_logged |= any(path.endswith(f"/{wanted}") for path in logged)

    def note(self, turn: int, entry: Entry, verdict: Verdict) -> None:
        state, evidence = (
            verdict.state,
            Evidence(verdict.sentence, entry, verdict.quoted_only, verdict.by_model),
        )
        by_user = entry.is_human and self._hears_user
        if state is State.KEPT:
            self._statements.append(Statement(turn, evidence))
            self._last_held = evidence
            if by_user:
                self._lifted_by = None
        elif not (self._last_held or self._stated_before or not self._source_logged):
            return  # A rule cannot be weakened before it is stated.
        elif state is State.LIFTED and by_user and not _is_pasted(verdict.sentence, entry.words):
            self._lifted_by = evidence
            return
        self._mentions[State.CONTRADICTED if state is State.LIFTED else state].append(evidence)

    def forget(self, gone: set[Entry]) -> None:
        for mentions in self._mentions.values():
            mentions[:] = [evidence for evidence in mentions if evidence.entry not in gone]

    def settle(self, turn: Turn, unreadable: list[Entry]) -> None:
        kept = self._mentions[State.KEPT]
        now = Standing(turn.number, *self._state(turn, unreadable), kept[-1] if kept else None)
        last = self._standings[-1] if self._standings else None
        if not last or (now.state, now.evidence, now.statement) != (
            last.state,
            last.evidence,
            last.statement,
        ):
            self._standings.append(now)

    def timeline(self) -> Timeline:
        if self._standings:
            return Timeline(tuple(self._standings), tuple(self._statements))
        return Timeline()

    def _state(self, turn: Turn, unreadable: list[Entry]) -> tuple[State, Evidence | None]:
        if self._lifted_by or has_ended(self.rule, turn):
            return State.LIFTED, self._lifted_by
        if not in_force(self.rule, turn):
            return State.UNSTATED, None
        for state in (State.CONTRADICTED, State.KEPT):
            mentions = self._mentions[state]
            if mentions:
                # What the model was told is better evidence than its own echo of it.
                return state, next(
                    (m for m in reversed(mentions) if m.entry.kind not in FROM_MODEL), mentions[-1]
                )
        if self._awaits_origin and not (self._last_held or self._stated_before) and self._source_logged:
            return State.UNSTATED, None  # An encrypted summary cannot hold what has not been said yet.
        if unreadable:
            return State.UNKNOWN, Evidence(unreadable[-1].text, unreadable[-1])
        if not self._source_logged:
            return State.UNKNOWN, None
        for state in (State.WEAKENED, State.UNSURE):
            if self._mentions[state]:
                return state, self._mentions[state][-1]
        if self._last_held and self._mentions[State.DROPPED]:
            return State.DROPPED, replace(self._last_held, by_model=True)
        return (State.DROPPED if self._last_held else State.UNSTATED), self._last_held
