"""The reader's screen. It shows the investigation's view and phrase, and hands its turn back on leaving."""

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType

from lapse.app import external, keys
from lapse.app.dialogs.navigation import phrase_prompt, thread_menu, turn_prompt
from lapse.app.dialogs.viewer import record_viewer
from lapse.app.entry_lines import readable_text
from lapse.app.investigation.state import InvestigationState, next_turn
from lapse.app.investigation.why_actions import WhyActions
from lapse.app.reading.layout import Position, next_hit, next_prompt
from lapse.app.reading.page import UNSEEN, Page
from lapse.app.screen import MainScreen
from lapse.app.theme import colours_of
from lapse.app.widgets.rows import Selection
from lapse.app.widgets.text_line import Hints, TextLine
from lapse.diagnosis import sentences
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.entry import Entry
from lapse.transcript.model import Thread
from lapse.units import counted

if TYPE_CHECKING:
    from lapse.app.investigation.ledger_actions import LedgerActions


class ReadingScreen(MainScreen):
    KEYS = keys.READER
    BINDINGS: ClassVar[list[BindingType]] = [*keys.flattened(KEYS)]
    AUTO_FOCUS = "Page"

    def __init__(
        self, state: InvestigationState, ledger_actions: Callable[[Selection], "LedgerActions"]
    ) -> None:
        super().__init__()
        self._state, self._ledger_actions = state, ledger_actions
        self._title, self._page = TextLine(id="title"), Page(state.view, state.cursor, state.hits)
        self._awaited_phrase = ""
        """One that is being searched for, and whose first hit the cursor then goes to."""

    def compose(self) -> ComposeResult:
        yield from (self._title, self._page, Hints(keys.READER_HINTS))

    def on_mount(self) -> None:
        self._state.changed.subscribe(self, lambda _: self._follow())
        if self._page.hits and self._page.turn in self._page.hits.by_turn:
            self.call_after_refresh(self.action_hit, 1)

    def on_page_moved(self) -> None:
        page, colours = self._page, colours_of(self)
        if page.seen_from:
            unseen = f"{UNSEEN} marks what the model could not see at turn {page.seen_from}"
            about = Text(unseen, colours.warning)
        else:
            about = Text(sentences.overview(page.view.transcript, page.view.thread))
        where = Text(f"turn {page.turn} of {page.view.last_turn}" if page.view.last_turn else "no turns")
        if page.hits:
            found = f"/{one_line(page.hits.phrase, 20)} in {counted(len(page.hits.by_turn), 'turn')} · "
            where = Text.assemble((found, colours.accent), where)
        about.truncate(max(0, self.size.width - where.cell_len - 12), overflow="ellipsis")
        self._title.show(Text.assemble(("lapse  ", f"bold {colours.accent}"), about), where)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._state.allows(action)

    def action_step(self, turns: int) -> None:
        self._go_to(self._page.view.clamp(self._page.turn + turns))

    def action_flag(self, direction: int) -> None:
        self._go_to(next_turn(self._page.view.flags, self._page.turn, direction))

    def action_prompt(self, direction: int) -> None:
        at = next_prompt(self._page.document, self._page.cursor, direction)
        if at:
            self._page.go(at)

    def action_go_to(self) -> None:
        self.ask(turn_prompt(self._page.view.thread), self._go_to)

    def action_find(self) -> None:
        self.ask(phrase_prompt(self._page.hits), self._find)

    def action_hit(self, direction: int) -> None:
        page = self._page
        if not page.hits:
            return
        far_end = Position(0 if direction > 0 else page.view.last_turn + 2)  # From where it wraps around.
        at = next_hit(page.document, page.hits, page.cursor, direction)
        at = at or next_hit(page.document, page.hits, far_end, direction)
        if at:
            page.reveal(at)

    def action_threads(self) -> None:
        self.ask(thread_menu(self._page.view, colours_of(self)), self._enter)

    def action_fold(self) -> None:
        self._page.action_choose()

    def action_fold_all(self) -> None:
        self._page.fold_all()

    def action_dim(self) -> None:
        page = self._page
        page.see_from(0 if page.seen_from else page.turn)
        self.on_page_moved()
        if page.seen_from and not any(turn <= page.turn for turn in page.view.compactions):
            self.tell(f"No compaction comes before turn {page.turn}.")

    def action_send(self, destination: external.Destination) -> None:
        external.send(self.app, readable_text(self._entry(), self._page.view.transcript.project), destination)

    def action_raw_record(self) -> None:
        self.app.push_screen(record_viewer(self._entry()))

    def action_why(self) -> None:
        entry = self._entry()
        self.action_leave()
        WhyActions(self._state.screen, self._state).explain(entry)

    def action_add_rule(self) -> None:
        self._state.go_to(self._page.turn)  # Ledger actions work at the investigation's cursor.
        self._ledger_actions(self._page.selection).add_rule()

    def action_mark_incident(self) -> None:
        self._state.go_to(self._page.turn)
        self._ledger_actions(self._page.selection).mark_incident()

    def action_leave(self) -> None:
        self._state.jump_to(self._page.turn)
        super().action_leave()

    def _entry(self) -> Entry:
        """Returns the entry under the cursor. On a note, the next in its turn, or else the one before."""
        document, at = self._page.document, self._page.cursor
        for item in chain(document.items(at.turn)[at.item :], map(document.item, document.walk(at, -1))):
            if isinstance(item, Entry):
                return item
        raise LapseError("There is no entry under the cursor.")

    def _go_to(self, turn: int | None) -> None:
        if turn:
            self._page.go(self._page.document.start_of(turn))

    def _enter(self, thread: object) -> None:
        if isinstance(thread, Thread) and thread.id != self._page.view.thread.id:
            self._state.go_to(1, thread.id)
            self._page.see_from(0)
            self._follow()
            self._go_to(1)

    def _find(self, phrase: str) -> None:
        self._awaited_phrase = phrase
        self._state.find(phrase)

    def _follow(self) -> None:
        view, hits = self._state.view, self._state.hits
        self._page.show(view, hits)
        if hits and hits.phrase == self._awaited_phrase:
            self._awaited_phrase = ""
            self.action_hit(1)
