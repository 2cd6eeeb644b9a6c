"""The browser screen. It owns the listing, keeps it fresh, and opens what the user picks."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from lapse.app.browser import keys, wording
from lapse.app.browser.feed import Feed
from lapse.app.browser.listing import ORDERS, Listing
from lapse.app.browser.preview import Preview
from lapse.app.browser.row import Row
from lapse.app.browser.session_list import Headings, SessionList
from lapse.app.browser.watcher import POLL_SECONDS, News, Watcher
from lapse.app.look import colours_of
from lapse.app.screen import MainScreen
from lapse.app.widgets.document import Document, Opened
from lapse.app.widgets.text_line import Hints, TextLine
from lapse.diagnosis.opening import Opening
from lapse.errors import LapseError
from lapse.transcript.model import MAIN

if TYPE_CHECKING:
    from textual.widgets import Input

    from lapse.catalog.searching import Match

_NEED_A_ROW = ("unfold", "copy_resume", "copy_path", "preview", "sort")


class Browser(MainScreen):
    KEYS = keys.KEYS
    BINDINGS: ClassVar[list[BindingType]] = [binding for group in KEYS.values() for binding in group]
    AUTO_FOCUS = "SessionList"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (170, "wide")]  # noqa: RUF012 (Textual declares it so)

    def __init__(self, folder: Path | None, opening: Opening, agent: str = "") -> None:
        """`opening` says how to open a session. Its path is not used."""
        super().__init__()
        self._folder, self._opening, self._agent = folder, opening, agent
        self._watcher = Watcher(folder, opening.ledger)
        self._listing = Listing(self._watcher.sessions)
        self._round: Feed[News] | None = None
        self._search: Feed[Match] | None = None
        self._last_fault = ""
        self._title, self._list = TextLine(id="title"), SessionList(self._listing)
        self._headings, self._preview = Headings(self._list), Preview()
        self._notice, self._hints = Document(), Hints(keys.HINTS)
        self._notice.add_class("notice").can_focus = False
        self._filter: Input | None = None

    def compose(self) -> ComposeResult:
        sessions = Container(self._headings, self._notice, self._list, id="sessions")
        yield from (self._title, Container(sessions, self._preview, id="browsing"), self._hints)

    def on_mount(self) -> None:
        self._show()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show())
        # A worker that started sooner would compete with the first paint.
        self.call_after_refresh(self._look_for_news)
        self.set_interval(POLL_SECONDS, self._look_for_news)

    def on_unmount(self) -> None:
        for feed in (self._round, self._search):
            if feed:
                feed.stop()

    def on_descendant_focus(self) -> None:
        self._hints.refresh()

    def on_session_list_moved(self) -> None:
        self._show_cursor()

    def on_input_changed(self, message: "Input.Changed") -> None:
        if self._filter and message.value == self._filter.value:  # Otherwise the user has typed on.
            self._listing.filter_by(message.value)
            self._show(from_top=bool(message.value))

    def on_opened(self, message: Opened) -> None:
        assert isinstance(message.target, Row)
        try:
            self._open(message.target)
        except LapseError as error:
            self.tell(str(error), problem=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear":
            return bool(self._filter or self._listing.phrase)
        if action in ("filter", "find") and self._filter and self.focused is self._filter:
            return False
        if action in ("filter", "find", "choose"):
            return bool(self._listing.sessions)
        return action not in _NEED_A_ROW or bool(self._list.rows)

    def action_choose(self) -> None:
        if self._list.rows:
            self._list.chosen()
        elif words := self._listing.query.words:
            self._close_filter()
            self._search_for(" ".join(words))

    def action_step(self, rows: int) -> None:
        self._list.action_step(rows)

    def action_focus_list(self) -> None:
        self._list.focus()

    async def action_filter(self) -> None:
        from lapse.app.browser.filter_bar import FilterBar

        if not self._filter:
            self._filter = FilterBar()
            await self.mount(self._filter, after=self._title)
        self.set_focus(self._filter)

    async def action_find(self) -> None:
        from lapse.app.dialogs.prompt import Prompt

        hint = "a phrase; case counts only if it has a capital"
        await self.app.push_screen(
            Prompt("Search all sessions", hint, str.strip, self._listing.phrase), self._search_for
        )

    def action_clear(self) -> None:
        if self._filter:
            self._close_filter()
            self._show()
        else:
            self._search_for("")

    def action_sort(self) -> None:
        names = list(ORDERS)
        self._listing.order = names[(names.index(self._listing.order) + 1) % len(names)]
        self._show(from_top=True)

    def action_unfold(self) -> None:
        self._listing.unfolded ^= {self._row.session.path}
        self._show()

    def action_preview(self) -> None:
        self._preview.display = not self._preview.display
        self._list.focus()

    def action_copy_resume(self) -> None:
        if not (summary := self._row.summary):
            raise LapseError("This session is still being read.")
        if not summary.resume:
            raise LapseError("No agent can resume this session.")
        self._copy(summary.resume)

    def action_copy_path(self) -> None:
        self._copy(str(self._row.session.path))

    def action_demo(self) -> None:
        from lapse.samples import find_sample

        self._investigate(Opening(find_sample().path, judging=self._opening.judging), "simulated")

    @property
    def _row(self) -> Row:
        return self._list.rows[self._list.index]

    def _copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())  # A file's name can be any bytes.
        self.tell(f"Copied: {text}")

    def _open(self, row: Row) -> None:
        if row.more:
            self.action_unfold()
            return
        thread = row.match.thread if row.match else row.subagent.id if row.subagent else MAIN
        turn = row.match.turn if row.match else next(iter(row.turns), 0)
        opening = replace(self._opening, path=row.session.path, thread=None if thread == MAIN else thread)
        self._investigate(opening, self._agent, str(turn or ""), self._listing.phrase)

    def _investigate(self, opening: Opening, agent: str, at: str = "", phrase: str = "") -> None:
        from lapse.app.investigation.screen import Investigation, Start

        screen = Investigation(opening, opening.start_loading(), agent, Start(at, phrase))
        self.app.push_screen(screen, lambda _: self._watcher.doubt_all())
        self._list.focus()

    def _close_filter(self) -> None:
        if self._filter:
            self.set_focus(self._list)
            self._filter.remove()
        self._filter = None
        self._listing.filter_by("")

    def _look_for_news(self) -> None:
        if self.is_current and self._watcher.is_due and not (self._round and self._round.is_running):
            self._round = Feed(self, self._watcher.round, self._take_news)

    def _take_news(self, news: list[News]) -> None:
        assert self._round
        listing, was_settled = self._listing, self._listing.is_settled
        for item in news:
            if isinstance(item, list):
                listing.sessions = item
            else:
                listing.learn(item)
        listing.is_settled |= not self._round.is_running
        if news or not was_settled:
            self._show(from_top=not was_settled and self._is_at_top)
        if not self._round.is_running:
            self._list.refresh()  # The ages have grown.
            fault = str(self._round.error or "")
            if fault and fault != self._last_fault:
                self.tell(fault, problem=True)
            self._last_fault = fault

    def _search_for(self, phrase: str | None) -> None:
        from lapse.catalog.searching import search

        if phrase is None:
            return
        if self._search:
            self._search.stop()
        self._listing.phrase, self._listing.matches = phrase, {}
        if phrase:
            self._search = Feed(self, partial(search, self._listing.sessions, phrase), self._take_matches)
        self._show(from_top=bool(phrase))

    def _take_matches(self, matches: "list[Match]") -> None:
        for match in matches:
            self._listing.matches.setdefault(match.path, []).append(match)
        self._show(from_top=self._is_at_top)
        if self._search and self._search.error and not self._search.is_running:
            self.tell(str(self._search.error), problem=True)

    @property
    def _is_at_top(self) -> bool:
        """While a list first fills, a cursor that is still at its top has not picked a session."""
        return self._list.index == self._list.scroll_offset.y == 0

    def _show(self, *, from_top: bool = False) -> None:
        listing, colours = self._listing, colours_of(self)
        is_searching = bool(self._search and self._search.is_running)
        self._list.update(from_top=from_top)
        shown = sum(row.is_session for row in self._list.rows)
        status = wording.status(listing, self._folder, is_searching, colours)
        self._title.show(wording.title(listing, shown, colours), status)
        self.set_class(not shown, "empty")
        if not shown:
            self._notice.set_lines(wording.why_empty(listing, self._folder, is_searching, colours))
        self._headings.refresh()
        self._hints.refresh()
        self._show_cursor()

    def _show_cursor(self) -> None:
        self._watcher.on_screen = self._list.in_view
        self._preview.show(self._list.current, self._listing.phrase)
