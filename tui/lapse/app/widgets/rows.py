"""A list that draws only its visible rows, so that its length costs nothing."""

from functools import lru_cache
from typing import ClassVar, NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.reactive import Reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from lapse.app.theme import cursor_style
from lapse.rules.rule import Rule
from lapse.transcript.entry import Entry


@lru_cache(maxsize=1024)
def _combined(base: Style, style: Style | None) -> Style:
    return base + style


def strip_of(text: Text, width: int, widget: Widget, ground: Style | None = None) -> Strip:
    """Renders a row of exactly this width. It is built in one step, since each `Strip` is costly to make."""
    length = text.cell_len
    if length > width:
        text, length = text.copy(), width
        text.truncate(width, overflow="ellipsis")
    console = widget.app.console
    base = _combined(_combined(widget.visual_style.rich_style, ground), console.get_style(text.style))
    segments = [Segment(part, _combined(base, style)) for part, style, _ in text.render(console)]
    return Strip([*segments, Segment(" " * (width - length), base)], width)


def spread(left: Text, right: Text, width: int) -> Text:
    """Returns a row with `right` at its far edge, and `left` cut to make room."""
    row = left.copy()
    row.truncate(max(0, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(row, " ", right)


class Selection(NamedTuple):
    """What is under a cursor, for the keys that act on it."""

    rule: Rule | None = None
    entry: Entry | None = None
    text: str = ""
    """The line, if it is one of the entry's own."""


class RowList(ScrollView, can_focus=True, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)"),
        Binding("down,j", "step(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("pagedown,ctrl+d", "page(1)"),
        Binding("home,g", "edge(False)"),
        Binding("end,G", "edge(True)"),
        Binding("enter", "choose"),
    ]
    shows_cursor_unfocused: ClassVar[bool] = False
    # The scrollbar is always shown, so a new length need not lay out and repaint the whole screen.
    virtual_size = Reactive(Size(0, 0), layout=False)

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.index = 0

    @property
    def row_width(self) -> int:
        return max(1, self.scrollable_content_region.width)

    def row(self, index: int) -> Text:
        raise NotImplementedError

    def selection(self) -> Selection:
        return Selection()

    def moved(self) -> None:
        """Is called when the user puts the cursor on another row."""

    def chosen(self) -> None:
        """Is called when the user presses Enter on the cursor's row, or clicks it twice."""

    def set_count(self, count: int) -> None:
        self.count = count
        self.index = min(self.index, max(0, count - 1))
        self.virtual_size = Size(0, count)
        if self.is_mounted:
            self.vertical_scrollbar.window_virtual_size = count
        self.refresh()

    def place_cursor(self, index: int, *, centre: bool = False) -> None:
        """Moves the cursor, and scrolls if it nears an edge: just enough, or with `centre` to the middle."""
        before, self.index = self.index, max(0, min(index, self.count - 1))
        height, top = self.scrollable_content_region.height, self.scroll_offset.y
        margin = min(2, max(0, height - 1) // 2)
        if centre and not top + margin <= self.index < top + height - margin:
            wanted = self.index - height // 2
        else:
            wanted = min(max(top, self.index + margin + 1 - height), self.index - margin)
        wanted = max(0, min(wanted, self.count - height))
        if height and wanted != top:
            self.scroll_to(y=wanted, animate=False, immediate=True, force=True)
        self.refresh_line(before)
        self.refresh_line(self.index)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index >= self.count:
            return strip_of(Text(), self.row_width, self)
        ground = None
        if index == self.index and (self.has_focus or self.shows_cursor_unfocused):
            ground = cursor_style(self)
        return strip_of(self.row(index), self.row_width, self, ground)

    def action_step(self, rows: int) -> None:
        before = self.index
        self.place_cursor(self.index + rows)
        if self.index != before:
            self.moved()

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(1, self.scrollable_content_region.height - 1))

    def action_edge(self, end: bool) -> None:
        self.action_step(self.count if end else -self.count)

    def action_choose(self) -> None:
        if self.count:
            self.chosen()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        index = self.scroll_offset.y + offset.y
        if index >= self.count:
            return
        if event.chain > 1:
            self.action_choose()
        elif index != self.index:
            self.index = index
            self.refresh()
            self.moved()
