"""The token chart, the rule lanes and the axis. They share their columns and the cursor."""

from collections.abc import Sequence
from itertools import groupby

from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from lapse.app import look
from lapse.app.investigation import plot
from lapse.app.investigation.lanes import Lane, rule_lanes
from lapse.app.investigation.plot import Cell
from lapse.app.investigation.scale import Scale
from lapse.app.investigation.view import View
from lapse.app.widgets.rows import strip_of
from lapse.transcript.captions import SOURCE_NAMES
from lapse.units import short_count

_NARROW = 110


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
        self._extra_lanes: dict[str, Lane] = {}
        self._drawn: tuple[object, list[list[Cell]]] = (None, [])
        self._lanes: list[Lane] = []

    def show(self, view: View, cursor: int) -> None:
        changed, self._view, self._cursor = view is not self._view, view, cursor
        if changed:
            self._arrange()
        self.refresh()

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
        scale, column = self._scale(), event.x - self._label_width()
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
        view, colours, scale = self._view, look.colours_of(self), self._scale()
        bar_rows = self.size.height - len(self._lanes) - 1
        if view is None or not scale.width or bar_rows < 1:
            return Strip.blank(self.size.width, self.rich_style)
        if y == self.size.height - 1:
            return strip_of(self._axis(scale, colours), self.size.width, self)
        width = self._label_width()
        if y < bar_rows:
            tick = {0: short_count(plot.ceiling(view)), bar_rows - 1: "0"}.get(y, "")
            label = Text(f"{tick} ┤".rjust(width), colours.muted)
            caption = self._legend(view, y, bar_rows, colours)
        else:
            lane = self._lanes[y - bar_rows]
            label = Text(f" {lane.label}")
            label.truncate(width - 1, overflow="ellipsis", pad=True)
            label.append(" ")
            caption = Text.assemble(lane.caption(self._cursor, colours))
        cells = _as_text(self._rows(view, scale, bar_rows, colours)[y])
        if (column := scale.column_of(self._cursor)) is not None:
            ink = f"{colours.strong} " if y < bar_rows else ""
            cells.stylize(f"{ink}on {colours.faint}", column, column + 1)
        gap = " " * (scale.room - scale.width + 1)
        return strip_of(Text.assemble(label, cells, gap, caption), self.size.width, self)

    def _arrange(self) -> None:
        rules = rule_lanes(self._view, max(2, self.app.size.height // 6)) if self._view else []
        before, self._lanes = len(self._lanes), [*rules, *self._extra_lanes.values()]
        self._drawn = (None, [])
        self.refresh(layout=len(self._lanes) != before)

    def _rows(self, view: View, scale: Scale, bar_rows: int, colours: look.Colours) -> list[list[Cell]]:
        """Drawn again only when something other than the cursor has changed."""
        if self._drawn[0] != (scale, bar_rows, colours):
            rows = plot.bars(view, scale, bar_rows, colours) + [
                lane.cells(scale, colours) for lane in self._lanes
            ]
            self._drawn = ((scale, bar_rows, colours), rows)
        return self._drawn[1]

    def _label_width(self) -> int:
        longest = max((len(lane.label) for lane in self._lanes), default=0)
        return max(7, min(longest + 2, self.size.width // 5))

    def _scale(self) -> Scale:
        legend = 15 if self.size.width < _NARROW else 22
        return Scale(
            1, self._view.last_turn if self._view else 0, self.size.width - self._label_width() - legend
        )

    def _legend(self, view: View, y: int, bar_rows: int, colours: look.Colours) -> Text:
        band = bar_rows - 1 - y
        if band >= len(SOURCE_NAMES):
            window = view.thread.window
            return Text(f"╌ window {short_count(window)}" if window and y == 0 else "", colours.muted)
        tokens = view.thread.turns[self._cursor - 1].split[band]
        figure = f"{short_count(tokens):>6}" if self.size.width >= _NARROW else ""
        return Text.assemble(
            (look.BAND_SIGNS[band], colours.bands[band]),
            (f" {SOURCE_NAMES[band]:<12}", colours.muted),
            figure,
        )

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
        margin = "turn ".rjust(self._label_width())
        return Text.assemble(
            (margin + left, colours.muted), (mark, f"bold {colours.accent}"), (right, colours.muted)
        )


def _as_text(cells: Sequence[Cell]) -> Text:
    runs = groupby(cells, key=lambda cell: cell[1])
    return Text.assemble(*(("".join(sign for sign, _ in run), style) for style, run in runs))
