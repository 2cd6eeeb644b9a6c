"""The part of the document that is on screen, with a cursor on one row and a map of the whole beside it."""

from itertools import islice
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.color import Color
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from lapse.app import theme
from lapse.app.investigation.view import View
from lapse.app.reading.layout import Folds, Layout, Position
from lapse.app.reading.typeset import GAP, Typesetter
from lapse.app.widgets.rows import RowList, Selection, strip_of
from lapse.diagnosis.phrases import Hits
from lapse.transcript.entry import Entry

_GUTTER, _MAP = 2, 2
_TINT, _FADED = 0.12, 0.65
_ROWS_AROUND_CURSOR = 2
_ROWS_A_WHEEL_STEP = 3
UNSEEN = "░"


class Page(Widget, can_focus=True):
    """Derives all rows from the cursor's, which therefore stays put when anything around it changes."""

    BINDINGS: ClassVar[list[BindingType]] = RowList.BINDINGS
    ALLOW_SELECT = False
    document: Layout

    class Moved(Message):
        """The cursor, or what is under it, has changed."""

    def __init__(self, view: View, turn: int, hits: Hits | None) -> None:
        super().__init__()
        self.view, self.hits, self.folds = view, hits, Folds()
        self.cursor, self._cursor_y = Position(turn), 0
        self.seen_from = 0
        """The turn whose context is told apart from what had left it, or 0."""
        self._seen: set[Entry] = set()
        self._shown: list[Position] = []
        self._map: dict[int, tuple[str, str]] = {}

    @property
    def turn(self) -> int:
        return self.view.clamp(self.cursor.turn)

    @property
    def selection(self) -> Selection:
        item = self.document.item(self.cursor)
        if isinstance(item, Entry):
            return Selection(entry=item, text=self.document.row(self.cursor).quote.strip())
        return Selection()

    def on_mount(self) -> None:
        self.document = Layout(self.view, self._typesetter(), self.folds)
        self.go(self.document.start_of(self.cursor.turn))
        self.app.theme_changed_signal.subscribe(self, lambda _: self.show(self.view, self.hits))

    def on_resize(self) -> None:
        self.show(self.view, self.hits)

    def show(self, view: View, hits: Hits | None) -> None:
        """Lays out a new view. A cursor at the end stays at the end, as the conversation grows."""
        at_end = view is not self.view and next(self.document.walk(self.cursor, 1), None) is None
        item = self.document.item(self.cursor)
        self.view, self.hits = view, hits
        self.document = Layout(view, self._typesetter(), self.folds)
        at = self.document.nearest(self.cursor._replace(item=0))
        items = self.document.items(at.turn)
        self._map = self._marks()
        self.see_from(min(self.seen_from, view.last_turn))
        if item in items:  # New notes may have moved it within its turn.
            self.cursor = self.cursor._replace(item=items.index(item))
        self.go(self.cursor, self._cursor_y)
        if at_end:
            self.action_edge(end=True)

    def see_from(self, turn: int) -> None:
        self.seen_from, self._seen = turn, set(self.view.thread.context_at(turn))
        self.refresh()

    def go(self, at: Position, y: int = 0) -> None:
        """Puts the cursor there, as near to row `y` of the screen as leaves no room unused."""
        height = max(1, self.size.height)
        self.cursor = at = self.document.nearest(at)
        margin = min(_ROWS_AROUND_CURSOR, (height - 1) // 2)
        y = max(margin, min(y, height - 1 - margin))
        # Near either end of the document, one side takes the room that the other cannot fill.
        below = list(islice(self.document.walk(at, 1), height - 1 - y))
        above = list(islice(self.document.walk(at, -1), height - 1 - len(below)))
        below = list(islice(self.document.walk(at, 1), height - 1 - len(above)))
        self._shown, self._cursor_y = [*reversed(above), at, *below], len(above)
        self.refresh()
        self.post_message(self.Moved())

    def reveal(self, at: Position) -> None:
        """Unfolds the entry there, and scrolls only if the row is out of sight."""
        item = self.document.item(at)
        if isinstance(item, Entry) and not self.folds.is_open(item):
            self.folds.toggle(item)
        self.go(at, self._shown.index(at) if at in self._shown else self.size.height // 3)

    def fold_all(self) -> None:
        self.folds.toggle_all()
        self.go(self.cursor, self._cursor_y)

    def action_choose(self) -> None:
        item = self.document.item(self.cursor)
        if not isinstance(item, Entry) or not self.document.passages(item).folds:
            return
        self.folds.toggle(item)
        if self.folds.is_open(item):
            self.go(self.cursor, self._cursor_y)
        else:
            start = self.document.start_of(self.cursor.turn, self.cursor.item)
            self.go(start, self._shown.index(start) if start in self._shown else self._cursor_y)

    def action_step(self, rows: int) -> None:
        self.go(self._away(rows), self._cursor_y + rows)

    def action_page(self, pages: int) -> None:
        self._scroll(pages * max(1, self.size.height - 2))

    def action_edge(self, end: bool) -> None:
        if end:
            turn = self.view.last_turn + 1
            self.go(self.document.start_of(turn, len(self.document.items(turn)) - 1))
        else:
            self.go(self.document.start_of(1))

    def on_mouse_scroll_down(self) -> None:
        self._scroll(_ROWS_A_WHEEL_STEP)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-_ROWS_A_WHEEL_STEP)

    def on_click(self, event: events.Click) -> None:
        if event.x >= self.size.width - _MAP:
            self.go(self.document.start_of(1 + event.y * self.view.last_turn // max(1, self.size.height - 1)))
        elif event.chain > 1:
            self.action_choose()
        elif event.y < len(self._shown):
            self.cursor, self._cursor_y = self._shown[event.y], event.y
            self.refresh()
            self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        colours = theme.colours_of(self)
        row = self.document.row(self._shown[y]) if y < len(self._shown) else GAP
        text, ground = Text.assemble(" " * _GUTTER, row.text), None
        if row is not GAP and self._is_unseen(self._shown[y]):
            faded = row.text if row.has_hit else row.text.plain
            text = Text.assemble(f"{UNSEEN} ", faded, style=self._over_background(colours.muted, _FADED))
        elif row.tint and not self.app.no_color:
            ground = Style(bgcolor=self._over_background(row.tint, _TINT))
        if y == self._cursor_y:
            ground = theme.cursor_style(self)
        mark = Text.assemble(" ", self._map_cell(y, colours))
        return Strip.join([strip_of(text, self.size.width - _MAP, self, ground), strip_of(mark, _MAP, self)])

    def _map_cell(self, y: int, colours: theme.Colours) -> tuple[str, str]:
        if y != self._map_row(self.turn):
            return self._map.get(y, ("│", colours.faint))
        if y not in self._map:
            return "█", colours.muted
        sign, colour = self._map[y]
        return sign, f"reverse {colour}"

    def _is_unseen(self, at: Position) -> bool:
        """Says whether the entry there came before the turn `seen_from`, and was not in its context."""
        item = self.document.item(at)
        return at.turn < self.seen_from and isinstance(item, Entry) and item not in self._seen

    def _over_background(self, colour: str, opacity: float) -> str:
        return self.background_colors[1].blend(Color.parse(colour), opacity).hex6

    def _scroll(self, rows: int) -> None:
        self.go(self._away(rows), self._cursor_y)

    def _away(self, rows: int) -> Position:
        """Returns the position so many rows from the cursor, or the last one on the way there."""
        return [self.cursor, *islice(self.document.walk(self.cursor, 1 if rows > 0 else -1), abs(rows))][-1]

    def _typesetter(self) -> Typesetter:
        width = (self.size.width or self.app.size.width) - _GUTTER - _MAP
        phrase = self.hits.pattern if self.hits else None
        project = self.view.transcript.project
        return Typesetter(self.app.console, max(12, width), theme.colours_of(self), project, phrase)

    def _map_row(self, turn: int) -> int:
        return (self.view.clamp(turn) - 1) * (self.size.height - 1) // max(1, self.view.last_turn - 1)

    def _marks(self) -> dict[int, tuple[str, str]]:
        """Returns the map's marks by row. Where turns share a row, the gravest shows."""
        colours, view = theme.colours_of(self), self.view
        sorts = (
            (self.hits.by_turn if self.hits else (), ("●", colours.accent)),
            (view.findings, (theme.FINDING, colours.warning)),
            (view.compactions, ("═", colours.warning)),
            (view.violations, (theme.VIOLATION, colours.bad)),
        )
        return {self._map_row(turn): mark for turns, mark in sorts for turn in turns}
