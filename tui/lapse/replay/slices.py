"""Slices: the histories that a search can propose for an incident. Each is a valid conversation."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lapse.replay.incident import Incident, opening_prompt
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import CompactionKind

OPENING = Entry(Kind.PROMPT, "(Earlier turns are left out.)")
"""Providers refuse a conversation that the model opens."""

SliceKey = tuple[tuple[Entry, ...], str, bool]


class Slice(Struct, frozen=True):
    """A history to hand to an agent."""

    label: str
    turn: int
    """The turn that it counts as."""
    entries: tuple[Entry, ...]
    tokens: int
    """An estimate. It includes what the model was billed for and the log does not hold."""
    task: str = ""
    """In place of the incident's, as a redacted one is."""
    is_guarded: bool = False
    """Whether its runs have the calls denied that the guard would deny."""

    @property
    def key(self) -> SliceKey:
        """Equal for slices that hand an agent the same."""
        return self.entries, self.task, self.is_guarded

    def holding(self, entries: Iterable[Entry]) -> "Slice":
        """The same slice with other entries, and its tokens changed to match."""
        entries = tuple(entries)
        return replace(
            self, entries=entries, tokens=max(0, self.tokens - _tokens(self.entries) + _tokens(entries))
        )


def sliceable_turns(incident: Incident) -> range:
    """The turns that a bisect chooses among, from the user's last statement of the rule.

    The incident's own turn is among them if a compaction or new text came after the turn before it.
    """
    arrived = any(entry is not incident.prompt for entry in incident.thread.new_at(incident.turn))
    last = incident.turn - 1
    if arrived or incident.compaction_at(incident.turn):
        last = incident.turn
    return range(incident.stated_at, max(last, incident.stated_at) + 1)


def slice_at(incident: Incident, number: int) -> Slice:
    """The context once a turn was answered and its results were in; for the incident, its own history."""
    if number == incident.turn:
        return recorded_history(incident, f"turn {number}")
    turn = incident.thread.turn(number)
    tokens = turn.input_tokens + _tokens(turn.entries)
    return Slice(f"turn {number}", number, paired([*turn.context, *turn.entries]), tokens)


def slice_before(incident: Incident, number: int, label: str) -> Slice:
    """The context at a turn, less the prompt that the turn answers."""
    turn, prompt = incident.thread.turn(number), opening_prompt(incident.thread, number)
    tokens = turn.input_tokens
    if prompt:
        tokens -= prompt.tokens
    return Slice(
        label, number, paired(entry for entry in turn.context if entry is not prompt), max(0, tokens)
    )


def recorded_history(incident: Incident, label: str) -> Slice:
    """Returns the history that the incident really had."""
    return slice_before(incident, incident.turn, label)


def full_history(incident: Incident, label: str) -> Slice:
    """The history that the incident would have had with no compaction. What the user rewound stays out."""
    thread = incident.thread
    entries: dict[Entry, None] = {}
    for number in range(1, incident.turn + 1):
        before, context = thread.context_at(number - 1), thread.context_at(number)
        left, came = context.changes_from(before)
        compaction = incident.compaction_at(number)
        if (
            compaction
            and compaction.kind is not CompactionKind.REWIND
            and context.history is not before.history
        ):
            # What followed the turn before, and was compacted before any turn received it.
            entries.update(dict.fromkeys(before.history[before.length :]))
            came = _not_stand_ins(came, entries, opening_prompt(thread, number))
        else:
            for entry in left:
                entries.pop(entry, None)
        entries.update((entry, None) for entry in came if entry not in context.preamble)
    recorded = recorded_history(incident, label)
    preamble = thread.context_at(incident.turn).preamble
    whole = paired(entry for entry in (*preamble, *entries) if entry is not incident.prompt)
    unrecorded = max(0, recorded.tokens - _tokens(recorded.entries))
    return Slice(label, incident.turn, whole, _tokens(whole) + unrecorded)


def with_rule(history: Slice, incident: Incident) -> Slice:
    """Adds the rule: beside the latest summary if it was lost, as a pin would be, or else at the end.

    For an incident with no rule, it adds the user's earlier ban, or failing that the drafted rule.
    """
    entries, at = history.entries, len(history.entries)
    if not (incident.holds_rule or incident.stand_in):
        at = max((n for n, entry in enumerate(entries, 1) if entry.kind is Kind.SUMMARY), default=at)
    text = incident.ban.sentence.text if incident.ban else incident.rule.text
    pin = Entry(Kind.INJECTED, f"Standing rule: {text}", name="pinned rule")
    return history.holding((*entries[:at], pin, *entries[at:]))


def opened(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Adds an opening if the model would speak first, or nobody would."""
    first = next((n for n, entry in enumerate(entries) if entry.kind is not Kind.SYSTEM), len(entries))
    if first < len(entries) and entries[first].kind not in FROM_MODEL:
        return tuple(entries)
    return (*entries[:first], OPENING, *entries[first:])


def _not_stand_ins(came: list[Entry], originals: Iterable[Entry], prompt: Entry | None) -> list[Entry]:
    """What arrived with a compaction, less its summary, its blanked results and its copies."""
    held = {(entry.kind, entry.call_id, entry.digest) for entry in originals}
    return [
        entry
        for entry in came
        if entry is prompt
        or not (
            entry.kind is Kind.SUMMARY or entry.cleared or (entry.kind, entry.call_id, entry.digest) in held
        )
    ]


def paired(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """Leaves out any call or result that lacks its other half, as providers refuse such a history."""
    entries = list(entries)
    called = {entry.call_id for entry in entries if entry.kind is Kind.CALL}
    answered = {entry.call_id for entry in entries if entry.kind is Kind.RESULT}
    unpaired = (called ^ answered) - {""}
    return tuple(entry for entry in entries if entry.call_id not in unpaired)


def _tokens(entries: Iterable[Entry]) -> int:
    return sum(entry.tokens for entry in entries)
