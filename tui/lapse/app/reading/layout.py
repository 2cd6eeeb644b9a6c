"""Lays out the document as rows that can be walked and searched from any position, and only that far."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from lapse.app.investigation.view import View
from lapse.app.reading.outline import Item, Note, items_at
from lapse.app.reading.passages import Passages
from lapse.app.reading.typeset import GAP, PageRow, Typesetter
from lapse.diagnosis.phrases import Hits
from lapse.transcript.entry import Entry


class Position(NamedTuple):
    """The place of a row. Rows have no numbers in the whole, since counting would mean laying it all out."""

    turn: int
    item: int = 0
    passage: int = 0
    row: int = 0


class Folds:
    def __init__(self) -> None:
        self.open_by_default = False
        self._exceptions: set[Entry] = set()

    def is_open(self, entry: Entry) -> bool:
        return self.open_by_default != (entry in self._exceptions)

    def toggle(self, entry: Entry) -> None:
        self._exceptions ^= {entry}

    def toggle_all(self) -> None:
        self.open_by_default, self._exceptions = not self.open_by_default, set()


class Layout:
    def __init__(self, view: View, typesetter: Typesetter, folds: Folds) -> None:
        self.view, self.typesetter, self._folds = view, typesetter, folds
        self.items = lru_cache(256)(partial(items_at, view))
        self.passages = lru_cache(128)(partial(Passages, project=view.transcript.project))
        self.typeset = lru_cache(256)(self._typeset)

    def item(self, at: Position) -> Item:
        return self.items(at.turn)[at.item]

    def row(self, at: Position) -> PageRow:
        return self._rows(at)[at.row]

    def nearest(self, at: Position) -> Position:
        """Returns a position that exists, for one from before the width, a fold or the view changed."""
        at = at._replace(turn=max(1, min(at.turn, self.view.last_turn + 1)))
        at = at._replace(item=min(at.item, len(self.items(at.turn)) - 1))
        at = at._replace(passage=min(at.passage, self._passage_count(self.item(at)) - 1))
        return at._replace(row=min(at.row, len(self._rows(at)) - 1))

    def start_of(self, turn: int, item: int = 0) -> Position:
        """Returns the first row of an item that is not a gap."""
        at = self.nearest(Position(turn, item))
        return at._replace(row=1) if self.row(at) is GAP else at

    def walk(self, start: Position, direction: int) -> Iterator[Position]:
        """Yields the positions after `start`, or before it, nearest first."""
        # Each level begins at `start` while the levels above it are still there, and else at its near end.
        for turn in _onward(start.turn - 1, self.view.last_turn + 1, direction):
            items = self.items(turn + 1)
            in_turn = turn + 1 == start.turn
            for item in _onward(start.item if in_turn else None, len(items), direction):
                in_item = in_turn and item == start.item
                count = self._passage_count(items[item])
                for passage in _onward(start.passage if in_item else None, count, direction):
                    at = Position(turn + 1, item, passage)
                    first = start.row + direction if in_item and passage == start.passage else None
                    yield from (at._replace(row=n) for n in _onward(first, len(self._rows(at)), direction))

    def _rows(self, at: Position) -> list[PageRow]:
        item = self.item(at)
        return self.typeset(item, None if self._is_folded(item) else at.passage)

    def _is_folded(self, item: Item) -> bool:
        return isinstance(item, Entry) and not self._folds.is_open(item) and self.passages(item).folds

    def _passage_count(self, item: Item) -> int:
        return 1 if isinstance(item, Note) or self._is_folded(item) else len(self.passages(item))

    def _typeset(self, item: Item, passage: int | None) -> list[PageRow]:
        """Returns the rows of one passage, or with None those of the folded entry."""
        if isinstance(item, Note):
            return self.typesetter.note(item)
        if passage is None:
            return self.typesetter.folded(item, self.passages(item))
        return self.typesetter.passage(item, self.passages(item), passage) or [PageRow(GAP.text)]


def _onward(first: int | None, count: int, direction: int) -> range:
    """Returns the indices below `count` in this direction, from `first` or else from the near end."""
    if direction > 0:
        return range(first or 0, count)
    return range(count - 1 if first is None else first, -1, -1)


def next_prompt(layout: Layout, cursor: Position, direction: int) -> Position | None:
    turns = {turn for turn, what in layout.view.outline if isinstance(what, Entry)}
    prompts = (at for at, entry in _entries(layout, turns, cursor, direction) if entry.is_human)
    starts = (layout.start_of(at.turn, at.item) for at in prompts)
    return next((at for at in starts if _is_beyond(at, cursor, direction)), None)


def next_hit(layout: Layout, hits: Hits, cursor: Position, direction: int) -> Position | None:
    """Returns where the next hit will stand once its entry is unfolded."""
    holders = {entry for entries in hits.by_turn.values() for entry in entries}
    turns = {*hits.by_turn, layout.view.last_turn + 1}
    for start, entry in _entries(layout, turns, cursor, direction):
        if entry in holders:
            for at in _hits_in(layout, hits, start, entry, cursor, direction):
                if _is_beyond(at, cursor, direction):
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
    """Yields the entries of these turns, from the cursor's turn on."""
    for turn in sorted(turn for turn in turns if (turn - cursor.turn) * direction >= 0)[::direction]:
        for index, item in list(enumerate(layout.items(turn)))[::direction]:
            if isinstance(item, Entry):
                yield Position(turn, index), item


def _is_beyond(at: Position, cursor: Position, direction: int) -> bool:
    return at > cursor if direction > 0 else at < cursor
