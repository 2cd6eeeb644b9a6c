"""Slices: the histories that a search can propose for an incident. Each is a valid conversation."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from lapse.replay.incident import Incident, opening_prompt
from lapse.rules.rule import Rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Loss

OPENING = Entry(Kind.PROMPT, "(Earlier turns are left out.)")
"""Providers refuse a conversation that the model opens."""


class Slice(Struct, frozen=True):
    label: str
    turn: int
    """The turn that it counts as."""
    entries: tuple[Entry, ...]
    tokens: int
    """An estimate. It includes what the model was billed for and the log does not hold."""
    task: str = ""
    """In place of the incident's, as a redacted one is."""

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
    own = arrived or incident.compaction_at(incident.turn) is not None
    last = incident.turn if own else incident.turn - 1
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
    tokens = max(0, turn.input_tokens - (prompt.tokens if prompt else 0))
    return Slice(label, number, paired(entry for entry in turn.context if entry is not prompt), tokens)


def recorded_history(incident: Incident, label: str) -> Slice:
    return slice_before(incident, incident.turn, label)


def full_history(incident: Incident, label: str) -> Slice:
    """The history that the incident would have had with no compaction. What the user rewound stays out."""
    thread = incident.thread
    entries: dict[Entry, None] = {}
    for number in range(1, incident.turn + 1):
        before, context = thread.context_at(number - 1), thread.context_at(number)
        left, came = context.changes_from(before)
        compaction = incident.compaction_at(number)
        if compaction and compaction.kind is not Loss.REWIND and context.history is not before.history:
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


def with_rule_again(history: Slice, rule: Rule) -> Slice:
    """The rule goes beside the latest summary, as a pin would; with no summary, it goes at the end."""
    entries = history.entries
    at = max((n for n, entry in enumerate(entries, 1) if entry.kind is Kind.SUMMARY), default=len(entries))
    pin = Entry(Kind.INJECTED, f"Standing rule: {rule.text}", name="pinned rule")
    return history.holding((*entries[:at], pin, *entries[at:]))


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
