"""The token chart, the rule lanes and the axis. They share their columns and the cursor."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from lapse.app import look
from lapse.app.investigation import plot
from lapse.app.investigation.lanes import Lane, rule_lanes, what_if_lane
from lapse.app.investigation.plot import Cell
from lapse.app.investigation.scale import Scale
from lapse.app.investigation.view import View
from lapse.app.widgets.rows import strip_of
from lapse.diagnosis.caps import WhatIf
from lapse.transcript.captions import SOURCE_NAMES
from lapse.units import short_count

_NARROW = 110
_FEWEST_TURNS = 8


class TurnPicked(Message):
    def __init__(self, turn: int) -> None:
        super().__init__()
        self.turn = turn


class Chart(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._view: View | None = None
        self._cursor = 1
        self._span: tuple[int, int] | None = None
        """The first turn in view and how many are, when zoomed in."""
        self.what_if: WhatIf | None = None
        self._extra_lanes: dict[str, Lane] = {}
        self._scale, self._margin = Scale(1, 0, 0), 0
        self._rows: list[list[Segment]] = []
        self._drawn_for: object = None
        self._lanes: list[Lane] = []

    def show(self, view: View, cursor: int) -> None:
        if self._view and view.thread is not self._view.thread:
            self.what_if = None
        changed, self._view, self._cursor = view is not self._view, view, cursor
        if changed:
            self._arrange()
        self._frame()

    def zoom(self, factor: float) -> None:
        """Keeps the cursor where it is on the screen."""
        turns = max(_FEWEST_TURNS, round(self._scale.turns / factor))
        self._span = (round(self._cursor - (self._cursor - self._scale.first) / factor), turns)
        self._frame()

    def pan(self, direction: int) -> int:
        """Moves by half of what is in view, and gives that distance for the cursor to follow."""
        distance = direction * max(1, self._scale.turns // 2)
        if self._span:
            self._span = (self._span[0] + distance, self._span[1])
        return distance

    def _frame(self) -> None:
        """Fits the span to the thread, with the cursor in it."""
        last = self._view.last_turn if self._view else 0
        if self._span and self._span[1] < last:
            first, turns = self._span
            first = min(max(first, self._cursor - turns + 1), self._cursor)
            self._span = (max(1, min(first, last - turns + 1)), turns)
        else:
            self._span = None
        self.refresh()

    def overlay(self, what_if: WhatIf | None) -> None:
        self.what_if = what_if
        self._arrange()

    def set_lane(self, name: str, lane: Lane | None) -> None:
        self._extra_lanes.pop(name, None)
        if lane:
            self._extra_lanes[name] = lane
        self._arrange()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(5, min(14, (viewport.height - 4) * 3 // 10)) + len(self._lanes) + 1

    def on_resize(self) -> None:
        self._arrange()

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        scale, column = self._scale, event.x - self._margin
        if 0 <= column < scale.width:
            turns = scale.turns_at(column)
            flags = self._view.flags if self._view else []
            self.post_message(TurnPicked(next((turn for turn in flags if turn in turns), turns[0])))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self.on_mouse_down(event)

    def on_mouse_scroll_up(self) -> None:
        self.post_message(TurnPicked(self._cursor - 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(TurnPicked(self._cursor + 1))

    def render_line(self, y: int) -> Strip:
        view, size, colours = self._view, self.size, look.colours_of(self)
        bar_rows = size.height - len(self._lanes) - 1
        if view and bar_rows > 0 and self._drawn_for != (size, colours, self._span):
            self._draw(view, bar_rows, colours)
        if view is None or bar_rows < 1 or not self._scale.width:
            return Strip.blank(size.width, self.rich_style)
        if y == size.height - 1:
            return strip_of(self._axis(self._scale, colours), size.width, self)
        row = self._rows[y]
        if (column := self._scale.column_of(self._cursor)) is not None:
            before, cell, after = Segment.divide(row, [(x := self._margin + column), x + 1, size.width])
            ground = Style(color=colours.strong if y < bar_rows else None, bgcolor=colours.faint)
            row = [*before, *Segment.apply_style(cell, post_style=ground), *after]
        if y < bar_rows:
            caption = self._legend(view, y, bar_rows, colours)
        else:
            caption = [self._lanes[y - bar_rows].caption(self._cursor, colours)]
        return Strip(Segment.adjust_line_length(row + self._segments(caption), size.width, row[-1].style))

    def _arrange(self) -> None:
        rules = rule_lanes(self._view, max(2, self.app.size.height // 6)) if self._view else []
        before, self._lanes = len(self._lanes), [*rules, *self._extra_lanes.values()]
        self._lanes += [what_if_lane(self.what_if)] if self.what_if else []
        self._drawn_for = None
        self.refresh(layout=len(self._lanes) != before)

    def _draw(self, view: View, bar_rows: int, colours: look.Colours) -> None:
        """All that does not depend on the cursor."""
        width, longest = self.size.width, max((cell_len(lane.label) for lane in self._lanes), default=0)
        self._margin = max(7, min(longest + 2, width // 5))
        first, turns = self._span or (1, view.last_turn)
        scale = self._scale = Scale(
            first, first + turns - 1, width - self._margin - (15 if width < _NARROW else 22)
        )
        ticks = {0: short_count(view.ceiling), bar_rows - 1: "0"}
        labels = [(f"{ticks.get(y, '')} ┤".rjust(self._margin), colours.muted) for y in range(bar_rows)]
        labels += [(_fitted(f" {lane.label}", self._margin - 1) + " ", "") for lane in self._lanes]
        rows = plot.bars(view, scale, bar_rows, colours) + [
            lane.cells(scale, colours) for lane in self._lanes
        ]
        if self.what_if:
            plot.draw_curve(rows[:bar_rows], self.what_if.curve, view.ceiling, scale, colours)
        gap = (" " * (scale.room - scale.width + 1), "")
        self._rows = [self._segments([label, *row, gap]) for label, row in zip(labels, rows, strict=True)]
        self._drawn_for = (self.size, colours, self._span)

    def _segments(self, cells: Sequence[Cell]) -> list[Segment]:
        base, runs = self.visual_style.rich_style, groupby(cells, key=itemgetter(1))
        return [Segment("".join(map(itemgetter(0), run)), base + Style.parse(style)) for style, run in runs]

    def _legend(self, view: View, y: int, bar_rows: int, colours: look.Colours) -> list[Cell]:
        band = bar_rows - 1 - y
        if band >= len(SOURCE_NAMES):
            window = view.thread.window
            return [(f"╌ window {short_count(window)}", colours.muted)] if window and y == 0 else []
        tokens = view.thread.turns[self._cursor - 1].split[band]
        return [
            (look.BAND_SIGNS[band], colours.bands[band]),
            (f" {SOURCE_NAMES[band]:<12}", colours.muted),
            (f"{short_count(tokens):>6}" if self.size.width >= _NARROW else "", ""),
        ]

    def _axis(self, scale: Scale, colours: look.Colours) -> Text:
        first, last = str(scale.first), str(scale.last)
        column = scale.column_of(self._cursor) or 0
        mark = f"{look.CURSOR} {self._cursor}"
        if column + len(mark) > scale.room:
            mark = f"{self._cursor} {look.CURSOR}"
            column = max(0, column - len(mark) + 1)
        left = first.ljust(column) if column > len(first) else " " * column
        rest = scale.width - column - len(mark)
        right = last.rjust(rest) if rest > len(last) else ""
        margin = "turn ".rjust(self._margin)
        return Text.assemble(
            (margin + left, colours.muted), (mark, f"bold {colours.accent}"), (right, colours.muted)
        )


def _fitted(text: str, width: int) -> str:
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
