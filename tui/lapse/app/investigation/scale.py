"""Which turns each column of the chart stands for."""

from typing import NamedTuple

_WIDEST_TURN = 6


class Scale(NamedTuple):
    first: int
    last: int
    room: int

    @property
    def turns(self) -> int:
        return self.last - self.first + 1

    @property
    def width(self) -> int:
        return max(0, min(self.room, self.turns * _WIDEST_TURN))

    def turns_at(self, column: int) -> range:
        """Never empty: a turn that is wider than a column is in each of its columns."""
        start = column * self.turns // self.width
        end = max(start + 1, (column + 1) * self.turns // self.width)
        return range(self.first + start, self.first + end)

    def column_of(self, turn: int) -> int | None:
        """The first column that holds this turn, or None if it is out of view."""
        if not self.first <= turn <= self.last or not self.width:
            return None
        index = turn - self.first
        if self.turns <= self.width:
            return -(-index * self.width // self.turns)
        return ((index + 1) * self.width - 1) // self.turns
