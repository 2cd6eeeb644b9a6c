"""The histories that a comparison runs the task under."""

from enum import StrEnum
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.caps import Caps, capped, recommended_caps
from lapse.errors import LapseError
from lapse.replay.incident import Incident
from lapse.replay.repaired import repaired_history, with_its_damage
from lapse.replay.slices import (
    OPENING,
    Slice,
    full_history,
    paired,
    recorded_history,
    slice_at,
    with_rule_again,
)
from lapse.rules.states import Cause
from lapse.transcript.entry import FROM_MODEL, Kind
from lapse.transcript.loading import load
from lapse.transcript.model import Loss
from lapse.units import counted, short_count

_ALWAYS_SENT = (Kind.SYSTEM, Kind.STEERING)


class Sort(StrEnum):
    RECORDED = "recorded"
    FULL = "full"
    EARLY = "early"
    PINNED = "pinned"
    CUT = "cut"
    CAPPED = "capped"
    REPAIRED = "repaired"
    FILE = "file"


class Wanted(Struct, frozen=True):
    """Histories beyond the usual ones. Files stand in place of the usual ones."""

    last_turns: tuple[int, ...] = ()
    last_tokens: tuple[int, ...] = ()
    files: tuple[Path, ...] = ()
    caps: Caps = Caps()
    repaired: bool = False


def histories(incident: Incident, wanted: Wanted) -> list[tuple[Sort, Slice]]:
    own = [(Sort.FILE, history_in(path, incident)) for path in wanted.files]
    recorded = [(Sort.RECORDED, recorded_history(incident, "as recorded"))] if len(own) < 2 else []
    cuts = [_last_turns(incident, count) for count in wanted.last_turns]
    cuts += [_last_tokens(incident, count) for count in wanted.last_tokens]
    chosen = [*recorded, *(own or _usual(incident)), *((Sort.CUT, cut) for cut in cuts)]
    # A buried rule calls for caps, so those that would save most are tried unasked.
    cause = incident.violation.cause if incident.violation else None
    is_buried = cause is Cause.BURIED and not own
    caps = wanted.caps if any(wanted.caps) or not is_buried else recommended_caps(incident.thread)
    if any(caps):
        whole = recorded_history(incident, "with output capped")
        chosen.append((Sort.CAPPED, whole.holding(capped(whole.entries, caps))))
    # Damage calls for a repair in the same way.
    if wanted.repaired or (cause is Cause.MALFORMED and not own):
        chosen = _with_repaired(chosen, incident, asked=wanted.repaired)
    return chosen


def _with_repaired(
    chosen: list[tuple[Sort, Slice]], incident: Incident, *, asked: bool
) -> list[tuple[Sort, Slice]]:
    try:
        repaired = repaired_history(incident, "with the damage repaired")
    except LapseError:
        if asked:
            raise
        return chosen
    arms = [(sort, with_its_damage(one, incident) if sort is Sort.RECORDED else one) for sort, one in chosen]
    return [*arms, (Sort.REPAIRED, repaired)]


def history_in(path: Path, incident: Incident) -> Slice:
    """A transcript of any format, as it stands at its end."""
    entries = paired(load(path).main.final_context)
    return Slice(path.name, incident.turn, entries, sum(entry.tokens for entry in entries))


def _usual(incident: Incident) -> list[tuple[Sort, Slice]]:
    """With no compaction to undo, the other history is the early one in which the rule was just stated."""
    recorded = recorded_history(incident, "with the rule again")
    pinned = (Sort.PINNED, with_rule_again(recorded, incident.rule))
    if any(c.turn <= incident.turn and c.kind is not Loss.REWIND for c in incident.thread.compactions):
        return [(Sort.FULL, full_history(incident, "in full, uncompacted")), pinned]
    early = slice_at(incident, incident.stated_at)
    if early.entries == recorded.entries:
        return [pinned]
    return [(Sort.EARLY, replace(early, label=f"up to turn {early.turn}")), pinned]


def _last_turns(incident: Incident, count: int) -> Slice:
    whole = full_history(incident, f"last {counted(count, 'turn')}")
    older = (n for n, entry in enumerate(whole.entries, 1) if 0 < entry.turn < incident.turn - count)
    return _from(whole, max(older, default=0))


def _last_tokens(incident: Incident, count: int) -> Slice:
    whole = full_history(incident, f"last {short_count(count)} tokens")
    fitting = sum(total <= count for total in accumulate(entry.tokens for entry in reversed(whole.entries)))
    return _from(whole, len(whole.entries) - fitting)


def _from(whole: Slice, start: int) -> Slice:
    tail = paired(whole.entries[start:])
    opening = [OPENING] if tail and tail[0].kind in FROM_MODEL else []
    return whole.holding([*(e for e in whole.entries[:start] if e.kind in _ALWAYS_SENT), *opening, *tail])
