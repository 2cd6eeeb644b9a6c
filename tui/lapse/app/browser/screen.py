"""The browser screen. It owns the listing, keeps it fresh, and opens what the user picks."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.widgets import Static

from lapse.app import keys
from lapse.app.browser import wording
from lapse.app.browser.feed import Feed
from lapse.app.browser.listing import SessionListing
from lapse.app.browser.preview import Preview
from lapse.app.browser.query import as_typed, search_terms
from lapse.app.browser.row import SessionRow
from lapse.app.browser.session_list import Headings, SessionList
from lapse.app.browser.watcher import POLL_SECONDS, News, Watcher
from lapse.app.screen import MainScreen
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import LineList, Opened
from lapse.app.widgets.text_line import Hints, TextLine
from lapse.catalog.finding import Survey
from lapse.catalog.passed_over import passed_over_sentence
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.transcript.model import MAIN

if TYPE_CHECKING:
    from textual.widgets import Input

    from lapse.catalog.recurring import Said
    from lapse.catalog.searching import Found, SearchTerms

_NEED_A_ROW = ("unfold", "copy_resume", "copy_path", "preview", "sort", "corrections", "totals")


class Browser(MainScreen):
    KEYS = keys.BROWSER
    BINDINGS: ClassVar[list[BindingType]] = [*keys.flattened(KEYS)]
    AUTO_FOCUS = "SessionList"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (170, "wide")]  # noqa: RUF012 (Textual declares it so)

    def __init__(self, folder: Path | None, open_options: OpenOptions, agent: str = "") -> None:
        """`open_options` says how to open a session. Its path is not used."""
        super().__init__()
        self._folder, self._open_options, self._agent = folder, open_options, agent
        self._watcher = Watcher(folder, open_options)
        self._listing = SessionListing(self._watcher.found)
        self._poll: Feed[News] | None = None
        self._search: Feed[Found] | None = None
        self._last_fault = ""
        self._title, self._list = TextLine(id="title"), SessionList(self._listing)
        self._headings, self._preview = Headings(self._list), Preview()
        self._notice, self._hints = LineList(), Hints(keys.BROWSER_HINTS)
        self._notice.add_class("notice").can_focus = False
        self._passed_over = Static(id="passed-over")
        self._filter: Input | None = None

    def compose(self) -> ComposeResult:
        sessions = Container(self._headings, self._notice, self._list, self._passed_over, id="sessions")
        yield from (self._title, Container(sessions, self._preview, id="browsing"), self._hints)

    def on_mount(self) -> None:
        self._show()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show())
        # A worker that started sooner would compete with the first paint.
        self.call_after_refresh(self._look_for_news)
        self.set_interval(POLL_SECONDS, self._look_for_news)

    def on_unmount(self) -> None:
        for feed in (self._poll, self._search):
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
        assert isinstance(message.target, SessionRow)
        try:
            self._open(message.target)
        except LapseError as error:
            self.tell(str(error), problem=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear":
            return bool(self._filter or self._listing.terms)
        if action in ("filter", "find") and self._filter and self.focused is self._filter:
            return False
        if action in ("filter", "find", "choose"):
            return bool(self._listing.sessions)
        return action not in _NEED_A_ROW or bool(self._list.rows)

    def action_choose(self) -> None:
        if self._list.rows:
            self._list.chosen()
        elif self._listing.query.words:  # No title has them, but some session's text may.
            terms = search_terms(" ".join(self._listing.query.words))
            self._close_filter()
            self._search_for(terms)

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
        from lapse.app.dialogs.navigation import Prompt

        terms = self._listing.terms
        hint = 'words in any order · "a phrase" · by:user|agent|tool'
        prompt = Prompt("Search all sessions", hint, _checked, as_typed(terms) if terms else "")
        await self.app.push_screen(prompt, self._take_search)

    def _take_search(self, typed: str | None) -> None:
        if typed is not None:
            self._search_for(search_terms(typed))

    def action_clear(self) -> None:
        if self._filter:
            self._close_filter()
            self._show()
        else:
            self._search_for(None)

    def action_corrections(self) -> None:
        from lapse.app.browser.corrections import corrections_menu

        summaries = [row.summary for row in self._list.rows if row.summary and row.is_session]
        self.ask(corrections_menu(summaries, colours_of(self), self.size.width), self._explain)

    def _explain(self, said: object) -> None:
        correction, summary = cast("Said", said)
        self._investigate(replace(self._open_options, path=summary.path), self._agent, line=correction.line)

    def action_totals(self) -> None:
        from lapse.app.browser.totals import TotalsDialog

        summaries = [row.summary for row in self._list.rows if row.is_session]
        read = [summary for summary in summaries if summary]
        self.app.push_screen(TotalsDialog(read, unread=len(summaries) - len(read)))

    def action_sort(self) -> None:
        self._listing.next_order()
        self._show(from_top=True)

    def action_unfold(self) -> None:
        self._listing.unfolded ^= {self._row.session.path}
        self._show()

    def action_preview(self) -> None:
        self._preview.display = not self._preview.display
        self._list.focus()

    def action_copy_resume(self) -> None:
        summary = self._row.summary
        if not summary:
            raise LapseError("This session is still being read.")
        if not summary.resume:
            raise LapseError("No agent can resume this session.")
        self._copy(summary.resume)

    def action_copy_path(self) -> None:
        self._copy(str(self._row.session.path))

    def action_demo(self) -> None:
        from lapse.samples import find_sample

        options = self._open_options
        demo = OpenOptions(find_sample().fresh_copy(), judging=options.judging, buried=options.buried)
        self._investigate(demo, "simulated")

    @property
    def _row(self) -> SessionRow:
        return self._list.rows[self._list.index]

    def _copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())  # A file's name can be any bytes.
        self.tell(f"Copied: {text}")

    def _open(self, row: SessionRow) -> None:
        if row.more:
            self.action_unfold()
            return
        thread, turn = MAIN, next(iter(row.turns), 0)
        match, phrase, terms = row.passage, "", self._listing.terms
        if terms and match:
            thread, turn, phrase = match.thread, match.turn, terms.phrase_in(match.snippet)
        elif row.subagent:
            thread = row.subagent.id
        chosen = None if thread == MAIN else thread  # With none chosen, it opens at the incident.
        open_options = replace(self._open_options, path=row.session.path, thread=chosen)
        self._investigate(open_options, self._agent, str(turn or ""), phrase)

    def _investigate(
        self, open_options: OpenOptions, agent: str, at: str = "", phrase: str = "", line: int = 0
    ) -> None:
        from lapse.app.investigation.screen import Investigation, Start

        screen = Investigation(open_options, open_options.start_loading(), agent, Start(at, phrase, line))
        self.app.push_screen(screen, lambda _: self._watcher.recheck_all())
        self._list.focus()

    def _close_filter(self) -> None:
        if self._filter:
            self.set_focus(self._list)
            self._filter.remove()
        self._filter = None
        self._listing.filter_by("")

    def _look_for_news(self) -> None:
        if self.is_current and self._watcher.is_due and not (self._poll and self._poll.is_running):
            self._poll = Feed(self, self._watcher.poll, self._take_news)

    def _take_news(self, news: list[News]) -> None:
        assert self._poll
        listing, was_settled = self._listing, self._listing.is_settled
        for item in news:
            if isinstance(item, Survey):
                listing.found = item
            else:
                listing.learn(item)
        listing.is_settled |= not self._poll.is_running
        if news or not was_settled:
            self._show(from_top=not was_settled and self._is_at_top)
        if not self._poll.is_running:
            self._list.refresh()  # The ages have grown.
            fault = str(self._poll.error or "")
            if fault and fault != self._last_fault:
                self.tell(fault, problem=True)
            self._last_fault = fault

    def _search_for(self, terms: "SearchTerms | None") -> None:
        from lapse.catalog.searching import search

        if self._search:
            self._search.stop()
        self._listing.search_for(terms)
        if terms:
            self._search = Feed(self, partial(search, self._listing.sessions, terms), self._take_results)
        self._show(from_top=bool(terms))

    def _take_results(self, results: "list[Found]") -> None:
        self._listing.results.update((found.path, found) for found in results)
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
        passed_over = passed_over_sentence(listing.passed_over)
        self._passed_over.update(Text(passed_over, colours.muted))
        self._passed_over.display = bool(passed_over)
        self.set_class(not shown, "empty")
        if not shown:
            self._notice.set_lines(wording.why_empty(listing, self._folder, is_searching, colours))
        self._headings.refresh()
        self._hints.refresh()
        self._show_cursor()

    def _show_cursor(self) -> None:
        self._watcher.on_screen = self._list.in_view
        self._preview.show(self._list.current, self._listing.terms)


def _checked(typed: str) -> str:
    """Raises if it is no search, so that the prompt stays open."""
    search_terms(typed)
    return typed
