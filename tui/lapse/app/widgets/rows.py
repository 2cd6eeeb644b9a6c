"""A list that draws only its visible rows, so that its length costs nothing."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from lapse.app.look import colours_of


def strip_of(text: Text, width: int, widget: Widget, background: str | None = None) -> Strip:
    """One row of exactly this width."""
    if text.cell_len > width:
        text = text.copy()
        text.truncate(width, overflow="ellipsis")
    base = widget.rich_style + Style(bgcolor=background) + widget.app.console.get_style(text.style)
    return Strip(text.render(widget.app.console)).apply_style(base).adjust_cell_length(width, base)


def spread(left: Text, right: Text, width: int) -> Text:
    """`left`, cut to make room, and `right` at the far edge."""
    row = left.copy()
    row.truncate(max(0, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(row, " ", right)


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

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.count = 0
        self.index = 0

    @property
    def row_width(self) -> int:
        return max(1, self.scrollable_content_region.width)

    def row(self, index: int) -> Text:
        raise NotImplementedError

    def moved(self) -> None:
        """The user put the cursor on another row."""

    def chosen(self) -> None:
        """The user pressed Enter on the cursor's row, or clicked it twice."""

    def set_count(self, count: int) -> None:
        self.count = count
        self.index = min(self.index, max(0, count - 1))
        self.virtual_size = Size(0, count)
        self.refresh()

    def place_cursor(self, index: int, *, centre: bool = False) -> None:
        self.index = max(0, min(index, self.count - 1))
        height = self.scrollable_content_region.height
        top = self.scroll_offset.y
        if centre and not top <= self.index < top + height:
            self.scroll_to(y=self.index - height // 2, animate=False, immediate=True, force=True)
        elif height:
            margin = min(2, (height - 1) // 2)
            around = Region(0, self.index - margin, 1, 2 * margin + 1)
            self.scroll_to_region(around, animate=False, immediate=True, force=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index >= self.count:
            return Strip.blank(self.row_width, self.rich_style)
        if index != self.index or not (self.has_focus or self.shows_cursor_unfocused):
            return strip_of(self.row(index), self.row_width, self)
        strip = strip_of(self.row(index), self.row_width, self, colours_of(self).cursor)
        return strip.apply_style(Style(reverse=True)) if self.app.no_color else strip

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
        if offset is None or (index := self.scroll_offset.y + offset.y) >= self.count:
            return
        if event.chain > 1:
            self.action_choose()
        elif index != self.index:
            self.index = index
            self.refresh()
            self.moved()
