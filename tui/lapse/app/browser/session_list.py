"""The list of sessions, under a line of headings. Its cursor stays on its row while others come and go."""

from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from lapse.app.browser.columns import RowPainter, unused_columns
from lapse.app.browser.listing import SessionListing
from lapse.app.browser.row import SessionRow
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import Opened
from lapse.app.widgets.rows import RowList, strip_of


class SessionList(RowList):
    shows_cursor_unfocused: ClassVar[bool] = True

    class Moved(Message):
        """The cursor is on another row, or other rows are in view."""

    def __init__(self, listing: SessionListing) -> None:
        super().__init__()
        self.listing = listing
        self.rows: list[SessionRow] = []
        self._unused: frozenset[str] = frozenset()
        self._usual_peak = 0

    @property
    def current(self) -> SessionRow | None:
        return self.rows[self.index] if self.rows else None

    @property
    def in_view(self) -> frozenset[Path]:
        top = self.scroll_offset.y
        return frozenset(row.session.path for row in self.rows[top : top + self.app.size.height])

    @property
    def painter(self) -> RowPainter:
        words, terms = self.listing.query.words, self.listing.terms
        return RowPainter(self.row_width, colours_of(self), self._unused, self._usual_peak, words, terms)

    def update(self, *, from_top: bool = False) -> None:
        before, line = self.current, self.index - self.scroll_offset.y
        self.rows = self.listing.rows()
        self._unused = unused_columns(self.rows, self.listing.is_settled)
        self._usual_peak = self.listing.usual_peak()
        index = 0 if from_top or not before else self._index_of(before)
        self.set_count(len(self.rows))
        if index != self.index:
            self.scroll_to(y=max(0, index - line), animate=False, immediate=True, force=True)
        if index != self.index or from_top:
            self.place_cursor(index)

    def row(self, index: int) -> Text:
        return self.painter.row(self.rows[index], index == self.index)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leaves Enter to the screen while there are no rows."""
        return bool(self.rows)

    def moved(self) -> None:
        self.post_message(self.Moved())

    def chosen(self) -> None:
        self.post_message(Opened(self.current))

    def on_resize(self) -> None:
        self.call_after_refresh(lambda: self.place_cursor(self.index))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.moved()

    def _index_of(self, before: SessionRow) -> int:
        """Returns the new index of that row, or else of its session, or else of what has taken its place."""
        kin = [index for index, row in enumerate(self.rows) if row.session.path == before.session.path]
        same = [index for index in kin if self.rows[index].key == before.key]
        if before.more and not same and self.index in kin:
            return self.index
        return (same or kin or [self.index])[0]


class Headings(Widget):
    def __init__(self, sessions: SessionList) -> None:
        super().__init__()
        self._sessions = sessions

    def render_line(self, y: int) -> Strip:
        headings = self._sessions.painter.headings(f"sorted by {self._sessions.listing.order}")
        return strip_of(headings, self.size.width, self)
