"""The token chart, the rule lanes and the axis. They share their columns and the cursor."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from lapse.app import theme
from lapse.app.investigation import plot
from lapse.app.investigation.bands import Cell
from lapse.app.investigation.cost_lane import cost_lanes
from lapse.app.investigation.plot import Lane, Scale, phrase_lane, rule_lanes, what_if_lane
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.widgets.rows import strip_of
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

    def __init__(self, state: InvestigationState) -> None:
        super().__init__()
        self._state = state
        self._span: tuple[int, int] | None = None
        """The first turn in view and how many are, when zoomed in."""
        self._scale, self._margin = Scale(1, 0, 0), 0
        self._lanes: list[Lane] = []
        self._rows: list[list[Segment]] = []
        # The lanes and the rows are kept until what they were made for changes.
        self._arranged_for: object = None
        self._drawn_for: object = None

    def draw(self, state: InvestigationState) -> None:
        shown = (state.view, state.hits, state.what_if, state.search and state.search.lane)
        if shown != self._arranged_for:
            self._arranged_for = shown
            self._arrange_lanes()
        self._fit_span()

    def zoom(self, factor: float) -> None:
        """Zooms in or out around the cursor."""
        cursor, turns = self._state.cursor, max(_FEWEST_TURNS, round(self._scale.turns / factor))
        self._span = (round(cursor - (cursor - self._scale.first) / factor), turns)
        self._fit_span()

    def pan(self, direction: int) -> int:
        """Moves by half of what is in view, and returns that distance for the cursor to follow."""
        distance = direction * max(1, self._scale.turns // 2)
        if self._span:
            self._span = (self._span[0] + distance, self._span[1])
        return distance

    def _fit_span(self) -> None:
        """Fits the span to the thread, with the cursor in it."""
        last, cursor = self._state.view.last_turn, self._state.cursor
        if self._span and self._span[1] < last:
            first, turns = self._span
            first = min(max(first, cursor - turns + 1), cursor)
            self._span = (max(1, min(first, last - turns + 1)), turns)
        else:
            self._span = None
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(5, min(14, (viewport.height - 4) * 3 // 10)) + len(self._lanes) + 1

    def on_resize(self) -> None:
        self._arrange_lanes()

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        scale, column = self._scale, event.x - self._margin
        if 0 <= column < scale.width:
            turns = scale.turns_at(column)
            # Of the turns that share a column, a flagged one is the likeliest to be meant.
            turn = next((turn for turn in self._state.view.flags if turn in turns), turns[0])
            self.post_message(TurnPicked(turn))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self.on_mouse_down(event)

    def on_mouse_scroll_up(self) -> None:
        self.post_message(TurnPicked(self._state.cursor - 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(TurnPicked(self._state.cursor + 1))

    def render_line(self, y: int) -> Strip:
        view, size, colours = self._state.view, self.size, theme.colours_of(self)
        bar_rows = size.height - len(self._lanes) - 1
        if bar_rows > 0 and self._drawn_for != (size, colours, self._span):
            self._draw_rows(view, bar_rows, colours)
        if bar_rows < 1 or not self._scale.width:
            return Strip.blank(size.width, self.rich_style)
        if y == size.height - 1:
            return strip_of(self._axis(self._scale, colours), size.width, self)
        row, column = self._rows[y], self._scale.column_of(self._state.cursor)
        if column is not None:  # The cursor is laid over the kept row, so that moving it is cheap.
            x = self._margin + column
            before, cell, after = Segment.divide(row, [x, x + 1, size.width])
            # A cell with a ground of its own is two bands, or a violation, and stays as it is.
            style = cell[0].style or Style()
            if style.bgcolor == self.visual_style.rich_style.bgcolor and not style.reverse:
                row = [*before, *Segment.apply_style(cell, post_style=Style(bgcolor=colours.cursor)), *after]
        if y < bar_rows:
            caption = self._legend(view, y, bar_rows, colours)
        else:
            caption = [self._lanes[y - bar_rows].caption(self._state.cursor, colours)]
        return Strip(Segment.adjust_line_length(row + self._segments(caption), size.width, row[-1].style))

    def _arrange_lanes(self) -> None:
        state = self._state
        lanes = rule_lanes(state.view, max(2, self.app.size.height // 6))
        if state.view.corrections:
            lanes.append(plot.corrections_lane(state.view))
        lanes += cost_lanes(state.view.costs)
        if state.hits:
            lanes.append(phrase_lane(state.hits))
        if state.search and state.search.lane:
            lanes.append(state.search.lane)
        if state.what_if:
            lanes.append(what_if_lane(state.what_if))
        self.refresh(layout=len(lanes) != len(self._lanes))
        self._lanes, self._drawn_for = lanes, None

    def _draw_rows(self, view: View, bar_rows: int, colours: theme.Colours) -> None:
        """Draws all that does not depend on the cursor."""
        width, longest = self.size.width, max((cell_len(lane.label) for lane in self._lanes), default=0)
        self._margin = max(7, min(longest + 2, width // 5))
        first, turns = self._span or (1, view.last_turn)
        legend_width = 15 if width < _NARROW else 22
        scale = self._scale = Scale(first, first + turns - 1, width - self._margin - legend_width)
        about = "~" if all(turn.estimated for turn in view.thread.turns) else ""
        ticks = {0: about + short_count(view.ceiling), bar_rows - 1: "0"}
        labels = [(f"{ticks.get(y, '')} ┤".rjust(self._margin), colours.muted) for y in range(bar_rows)]
        labels += [(_fitted(f" {lane.label}", self._margin - 1) + " ", "") for lane in self._lanes]
        rows = plot.bars(view, scale, bar_rows, colours, is_plain=theme.is_plain(self))
        if self._state.what_if:
            plot.draw_curve(rows, self._state.what_if.curve, view.ceiling, scale, colours)
        rows += [lane.cells(scale, colours) for lane in self._lanes]
        gap = (" ", "")
        self._rows = [self._segments([label, *row, gap]) for label, row in zip(labels, rows, strict=True)]
        self._drawn_for = (self.size, colours, self._span)

    def _segments(self, cells: Sequence[Cell]) -> list[Segment]:
        """Joins neighbouring cells of one style."""
        base, runs = self.visual_style.rich_style, groupby(cells, key=itemgetter(1))
        return [Segment("".join(map(itemgetter(0), run)), base + Style.parse(style)) for style, run in runs]

    def _legend(self, view: View, y: int, bar_rows: int, colours: theme.Colours) -> list[Cell]:
        """Returns what stands beside a row of the bars: a source and its tokens at the cursor."""
        band = bar_rows - 1 - y
        if band >= len(SOURCE_NAMES):
            window = view.thread.window
            return [(f"╌ window {short_count(window)}", colours.muted)] if window and y == 0 else []
        tokens = view.thread.turns[self._state.cursor - 1].split[band]
        return [
            (theme.BAND_SIGNS[band] if theme.is_plain(self) else "■", colours.bands[band]),
            (f" {SOURCE_NAMES[band]:<12}", colours.muted),
            (f"{short_count(tokens):>6}" if self.size.width >= _NARROW else "", ""),
        ]

    def _axis(self, scale: Scale, colours: theme.Colours) -> Text:
        first, last = str(scale.first), str(scale.last)
        column = scale.column_of(self._state.cursor) or 0
        mark = f"{theme.CURSOR} {self._state.cursor}"
        if column + len(mark) > scale.room:  # At the right edge, the number goes to the left.
            mark = f"{self._state.cursor} {theme.CURSOR}"
            column = max(0, column - len(mark) + 1)
        left = first.ljust(column) if column > len(first) else " " * column
        rest = scale.width - column - len(mark)
        right = last.rjust(rest) if rest > len(last) else ""
        left = "turn ".rjust(self._margin) + left
        return Text.assemble((left, colours.muted), (mark, f"bold {colours.accent}"), (right, colours.muted))


def _fitted(text: str, width: int) -> str:
    fitted = Text(text)
    fitted.truncate(width, overflow="ellipsis", pad=True)
    return fitted.plain
