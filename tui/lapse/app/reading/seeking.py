"""Finds the next prompt, or the next hit of a phrase, without laying out what lies between."""

from collections.abc import Iterable, Iterator

from lapse.app.reading.layout import Layout, Position
from lapse.diagnosis.phrases import Hits
from lapse.transcript.entry import Entry


def next_prompt(layout: Layout, cursor: Position, direction: int) -> Position | None:
    turns = {turn for turn, what in layout.view.outline if isinstance(what, Entry)}
    prompts = (at for at, entry in _entries(layout, turns, cursor, direction) if entry.is_human)
    starts = (layout.start_of(at.turn, at.item) for at in prompts)
    return next((at for at in starts if _is_beyond(at, cursor, direction)), None)


def next_hit(layout: Layout, hits: Hits, cursor: Position, direction: int) -> Position | None:
    """Where it will stand once its entry is unfolded."""
    holders = {entry for entries in hits.by_turn.values() for entry in entries}
    turns = {*hits.by_turn, layout.view.last_turn + 1}
    for start, entry in _entries(layout, turns, cursor, direction):
        if entry in holders:
            found = _hits_in(layout, hits, start, entry, cursor, direction)
            if at := next((at for at in found if _is_beyond(at, cursor, direction)), None):
                return at
    return None


def _hits_in(
    layout: Layout, hits: Hits, start: Position, entry: Entry, cursor: Position, direction: int
) -> Iterator[Position]:
    indices = layout.passages(entry).holding(hits.pattern)
    if not indices:  # It is in a part of the call that is not shown.
        yield layout.start_of(start.turn, start.item)
    for index in indices[::direction]:
        at = start._replace(passage=index)
        if not _is_beyond(cursor._replace(row=0), at, direction):
            rows = [number for number, row in enumerate(layout.typeset(entry, index)) if row.has_hit]
            yield from (at._replace(row=number) for number in rows[::direction] or [0])


def _entries(
    layout: Layout, turns: Iterable[int], cursor: Position, direction: int
) -> Iterator[tuple[Position, Entry]]:
    """Those of these turns, from the cursor's turn on."""
    for turn in sorted(turn for turn in turns if (turn - cursor.turn) * direction >= 0)[::direction]:
        for index, item in list(enumerate(layout.items(turn)))[::direction]:
            if isinstance(item, Entry):
                yield Position(turn, index), item


def _is_beyond(at: Position, cursor: Position, direction: int) -> bool:
    return at > cursor if direction > 0 else at < cursor
