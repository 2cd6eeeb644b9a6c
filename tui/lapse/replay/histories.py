"""The histories that a comparison runs the task under."""

from enum import StrEnum
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.caps import Caps, capped, recommended_caps
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.replay.guarded import guarded_history
from lapse.replay.incident import Incident
from lapse.replay.repaired import repaired_history, with_its_damage
from lapse.replay.slices import (
    OPENING,
    Slice,
    full_history,
    paired,
    recorded_history,
    slice_at,
    with_rule,
)
from lapse.replay.without import Removal, history_without
from lapse.rules.states import Cause
from lapse.transcript.entry import FROM_MODEL, Kind
from lapse.transcript.loading import load
from lapse.transcript.model import CompactionKind
from lapse.units import counted, short_count

_LONGEST_RULE = 40
_ALWAYS_SENT = (Kind.SYSTEM, Kind.STEERING)


class HistoryKind(StrEnum):
    """How a history was made from the recording."""

    RECORDED = "recorded"
    FULL = "full"
    EARLY = "early"
    PINNED = "pinned"
    CUT = "cut"
    CAPPED = "capped"
    REPAIRED = "repaired"
    FILE = "file"
    WITHOUT = "without"
    RULED = "ruled"
    GUARDED = "guarded"


class ExtraHistories(Struct, frozen=True):
    """Histories beyond the usual ones. Files, removals and the guard stand in place of the usual ones."""

    last_turns: tuple[int, ...] = ()
    last_tokens: tuple[int, ...] = ()
    files: tuple[Path, ...] = ()
    caps: Caps = Caps()
    repaired: bool = False
    without: tuple[Removal, ...] = ()
    guarded: bool = False


def histories(incident: Incident, extra: ExtraHistories) -> list[tuple[HistoryKind, Slice]]:
    """Returns the histories to compare. The first is the one that the others are compared with."""
    own = [(HistoryKind.FILE, history_in(path, incident)) for path in extra.files]
    recorded = []
    if len(own) < 2 or extra.without or extra.guarded:  # Two files are compared with each other.
        recorded.append((HistoryKind.RECORDED, recorded_history(incident, "as recorded")))
    own += [(HistoryKind.WITHOUT, history_without(incident, removal)) for removal in extra.without]
    if extra.guarded:
        own.append((HistoryKind.GUARDED, guarded_history(incident)))
    cuts = [_last_turns(incident, count) for count in extra.last_turns]
    cuts += [_last_tokens(incident, count) for count in extra.last_tokens]
    chosen = [*recorded, *(own or _usual(incident)), *((HistoryKind.CUT, cut) for cut in cuts)]
    # A buried rule calls for caps, so those that would save most are tried unasked.
    cause = incident.violation.cause if incident.violation else None
    caps = extra.caps
    if cause is Cause.BURIED and not own and not any(caps):
        caps = recommended_caps(incident.thread)
    if any(caps):
        whole = recorded_history(incident, "with output capped")
        chosen.append((HistoryKind.CAPPED, whole.holding(capped(whole.entries, caps))))
    # Damage calls for a repair in the same way.
    if extra.repaired or (cause is Cause.MALFORMED and not own):
        chosen = _with_repaired(chosen, incident, asked=extra.repaired)
    return chosen


def _with_repaired(
    chosen: list[tuple[HistoryKind, Slice]], incident: Incident, *, asked: bool
) -> list[tuple[HistoryKind, Slice]]:
    """Adds the repaired history. If there is none, that is an error only when the user asked for it."""
    try:
        repaired = repaired_history(incident, "with the damage repaired")
    except LapseError:
        if asked:
            raise
        return chosen
    arms = []
    for kind, history in chosen:
        if kind is HistoryKind.RECORDED:
            history = with_its_damage(history, incident)
        arms.append((kind, history))
    return [*arms, (HistoryKind.REPAIRED, repaired)]


def history_in(path: Path, incident: Incident) -> Slice:
    """A transcript of any format, as it stands at its end."""
    entries = paired(load(path).main.final_context)
    return Slice(path.name, incident.turn, entries, sum(entry.tokens for entry in entries))


def _usual(incident: Incident) -> list[tuple[HistoryKind, Slice]]:
    """Returns the histories that are tried unasked: without the suspected cause, and with the advised fix."""
    recorded = recorded_history(incident, "")
    kind, label = HistoryKind.PINNED, "with the rule again"
    if incident.ban:
        label = f"with line {incident.ban.message.entry.line} restated at the end"
    elif incident.stand_in:
        kind, label = HistoryKind.RULED, f'with the rule "{one_line(incident.rule.text, _LONGEST_RULE)}"'
    elif incident.holds_rule:
        label = "with the rule restated at the end"
    fixed = (kind, replace(with_rule(recorded, incident), label=label))
    return [*_without_suspected_cause(incident, recorded), fixed]


def _without_suspected_cause(incident: Incident, recorded: Slice) -> list[tuple[HistoryKind, Slice]]:
    """Returns the history that the file can supply from before things went wrong, if there is one."""
    undone = [c for c in incident.compactions if c.turn > 1 and c.kind is not CompactionKind.REWIND]
    if undone:
        label = "in full, uncompacted"
        if incident.thread.opens_after_compaction:
            label = "with the later compactions undone"
        full = full_history(incident, label)
        if full.entries != recorded.entries:
            return [(HistoryKind.FULL, full)]
    # With no compaction to undo, it is the early history in which the rule was just stated.
    was_told = incident.ban or any(
        statement.turn <= incident.turn for statement in incident.timeline.statements
    )
    early = slice_at(incident, incident.stated_at)
    if was_told and early.entries != recorded.entries:
        return [(HistoryKind.EARLY, replace(early, label=f"up to turn {early.turn}"))]
    if incident.stand_in and incident.leads:
        return [(HistoryKind.WITHOUT, history_without(incident, Removal.of(incident.leads[0])))]
    return []


def _last_turns(incident: Incident, count: int) -> Slice:
    whole = full_history(incident, f"last {counted(count, 'turn')}")
    older = (n for n, entry in enumerate(whole.entries, 1) if 0 < entry.turn < incident.turn - count)
    return _tail_from(whole, max(older, default=0))


def _last_tokens(incident: Incident, count: int) -> Slice:
    whole = full_history(incident, f"last {short_count(count)} tokens")
    fitting = sum(total <= count for total in accumulate(entry.tokens for entry in reversed(whole.entries)))
    return _tail_from(whole, len(whole.entries) - fitting)


def _tail_from(whole: Slice, start: int) -> Slice:
    """Returns a history from `start` on, with what an agent always sends, as a valid conversation."""
    tail = paired(whole.entries[start:])
    if tail and tail[0].kind in FROM_MODEL:
        tail = (OPENING, *tail)
    always_sent = [entry for entry in whole.entries[:start] if entry.kind in _ALWAYS_SENT]
    return whole.holding([*always_sent, *tail])
