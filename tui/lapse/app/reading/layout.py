"""The document as rows that can be walked from any position. Only what is walked over is laid out."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from lapse.app.investigation.view import View
from lapse.app.reading.outline import Item, Note, items_at
from lapse.app.reading.passages import Passages
from lapse.app.reading.typeset import GAP, Row, Typesetter
from lapse.transcript.entry import Entry


class Position(NamedTuple):
    """No row has a number in the whole document, since counting would mean laying it all out."""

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

    def row(self, at: Position) -> Row:
        return self._rows(at)[at.row]

    def nearest(self, at: Position) -> Position:
        """A position that exists, for one that may not since the width, a fold or the view changed."""
        at = at._replace(turn=max(1, min(at.turn, self.view.last_turn + 1)))
        at = at._replace(item=min(at.item, len(self.items(at.turn)) - 1))
        at = at._replace(passage=min(at.passage, self._passage_count(self.item(at)) - 1))
        return at._replace(row=min(at.row, len(self._rows(at)) - 1))

    def start_of(self, turn: int, item: int = 0) -> Position:
        at = self.nearest(Position(turn, item))
        return at._replace(row=1) if self.row(at) is GAP else at

    def walk(self, start: Position, direction: int) -> Iterator[Position]:
        """The positions after `start`, or before it, nearest first."""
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

    def _rows(self, at: Position) -> list[Row]:
        item = self.item(at)
        return self.typeset(item, None if self._is_folded(item) else at.passage)

    def _is_folded(self, item: Item) -> bool:
        return isinstance(item, Entry) and not self._folds.is_open(item) and self.passages(item).folds

    def _passage_count(self, item: Item) -> int:
        return 1 if isinstance(item, Note) or self._is_folded(item) else len(self.passages(item))

    def _typeset(self, item: Item, passage: int | None) -> list[Row]:
        """The rows of one passage, or with None those of the folded entry."""
        if isinstance(item, Note):
            return self.typesetter.note(item)
        if passage is None:
            return self.typesetter.folded(item, self.passages(item))
        return self.typesetter.passage(item, self.passages(item), passage) or [Row(GAP.text)]


def _onward(first: int | None, count: int, direction: int) -> range:
    """Indices up to `count`, from `first` or else from the near end."""
    if direction > 0:
        return range(first or 0, count)
    return range(count - 1 if first is None else first, -1, -1)
