"""The investigation screen: keeps the view fresh as files change, and starts the work that keys ask for."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from msgspec.structs import replace
from textual.binding import BindingType

from lapse.app.investigation import keys
from lapse.app.investigation.cursor import CursorScreen
from lapse.app.investigation.loader import Failed, Loader, Noticed, Progressed
from lapse.app.investigation.view import View
from lapse.app.look import colours_of
from lapse.app.widgets.document import Opened
from lapse.app.widgets.rows import RowList, Selection
from lapse.diagnosis.following import POLL_SECONDS, Following, news
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.transcript.loading import Loading
from lapse.transcript.moments import turn_at

if TYPE_CHECKING:
    from lapse.app.investigation.replaying import Replaying
    from lapse.app.investigation.searching import Search


class Start(NamedTuple):
    """Where the user wants to begin, if not at the incident."""

    at: str = ""
    """A turn, a time or a line."""
    phrase: str = ""


class Investigation(CursorScreen):
    KEYS = keys.KEYS
    BINDINGS: ClassVar[list[BindingType]] = [binding for group in KEYS.values() for binding in group]

    def __init__(self, opening: Opening, loading: Loading, agent: str = "", start: Start = Start()) -> None:  # noqa: B008
        self._following = Following(opening, loading)
        loading.advance()  # One block, so that the first paint has bars.
        super().__init__(View(Diagnosis(opening.with_window(loading.snapshot()))))
        self.opening, self._agent, self._start = opening, agent, start
        self.searches: list[Search] = []
        self._loader = Loader(opening, self.post_message)

    @property
    def search(self) -> "Search | None":
        return self.searches[-1] if self.searches else None

    @property
    def selection(self) -> Selection:
        return self.focused.selection() if isinstance(self.focused, RowList) else Selection()

    def on_mount(self) -> None:
        # A worker that started sooner would compete with the first paint.
        first_pass = partial(self._loader.load, self._following.loading)
        self.call_after_refresh(self.run_worker, first_pass, thread=True, group="load")
        self.set_interval(POLL_SECONDS, self._follow)

    def on_unmount(self) -> None:
        self._loader.stop()
        self.action_stop()

    def on_progressed(self, message: Progressed) -> None:
        self.status, view, before = message.status, message.view, self.view
        if view is None:
            self.show_heading()
            return
        if before.thread.id != view.thread.id and (self.has_moved or before.judged):
            view = View(view.diagnosis, before.thread.id)
        at_end = before.judged and self.cursor == before.last_turn < view.last_turn
        self.show_view(view)
        if at_end:
            self.go_to(view.last_turn)
        if before.judged:
            for sentence in news(before.diagnosis, view.diagnosis):
                self.tell(sentence, problem=True)
                self.app.bell()
        elif view.judged and not self.has_moved:
            self._begin()

    def on_failed(self, message: Failed) -> None:
        if not self.view.judged:
            self.fail(message.error)
            return
        self.tell(str(message.error), problem=True)
        self.on_progressed(Progressed(""))

    def on_noticed(self, message: Noticed) -> None:
        self.app.clear_notifications()
        self.tell(message.text)

    def on_opened(self, message: Opened) -> None:
        self._open(message.target)

    def judge_again(self, ledger: Path, incident_turn: int | None = None) -> None:
        """After the ledger has changed. Suggestions that were shown stay."""
        self.tell(f"Saved {ledger}.")
        self._restart(replace(self.opening, ledger=ledger, suggest=self._shows_suggestions))
        self.go_to(incident_turn or self.cursor)

    def show_search(self, search: "Search") -> None:
        self.searches += [search] * (search is not self.search)
        self.panes.replay.search = search
        self.chart.set_lane("search", search.lane())
        if found := search.found:
            self.go_to(found[1].turn, found[0].thread.id)
        self.show_cursor()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        applies = {
            "stop": bool(self.search and self.search.active),
            "threads": len(self.view.transcript.threads) > 1,
            "parent_thread": bool(self.view.thread.parent),
            "hit": self.hits is not None,
        }
        return applies.get(action.partition("(")[0], True)

    def action_threads(self) -> None:
        from lapse.app.dialogs.threads import thread_menu

        self.ask(thread_menu(self.view, colours_of(self)), self._open)

    def action_keep(self, job: str) -> None:
        from lapse.app.investigation.keeping import Keeping

        self._check_judged()
        getattr(Keeping(self, self.selection), job)()

    def action_look(self, job: str) -> None:
        from lapse.app.investigation.looking import Looking

        self._check_judged()
        getattr(Looking(self), job)()

    def action_take(self, job: str) -> None:
        from lapse.app.investigation.taking import Taking

        self._check_judged()
        getattr(Taking(self), job)()

    def action_suggestions(self) -> None:
        self._check_judged()
        self._restart(replace(self.opening, suggest=not self._shows_suggestions))

    def action_search(self, method: str) -> None:
        self._check_judged()
        self._replaying.ask(method, self.view, self.cursor)

    def action_stop(self) -> None:
        if self.search:
            self.search.stop()

    @cached_property
    def _replaying(self) -> "Replaying":
        from lapse.app.investigation.replaying import Replaying

        return Replaying(self, self._agent)

    @property
    def _shows_suggestions(self) -> bool:
        return any(report.suggested for report in self.view.diagnosis.rules)

    def _begin(self) -> None:
        at, phrase = self._start
        try:
            if at:
                self.jump_to(turn_at(self.view.thread, at))
            elif not (phrase or self.opening.thread):
                self.action_incident()
        except LapseError as error:
            self.tell(error.cause, problem=True)
        if phrase:
            self.find(phrase)

    def _follow(self) -> None:
        if not self.status and self._following.has_changed(self.view.diagnosis):
            self.status = "following"
            self.run_worker(partial(self._loader.update, self._following), thread=True, group="load")

    def _restart(self, opening: Opening) -> None:
        self._loader.stop()
        self.opening, self._loader, self.status = opening, Loader(opening, self.post_message), "judging"
        self.run_worker(partial(self._loader.update, self._following), thread=True, group="load")

    def _open(self, target: object) -> None:
        from lapse.app.investigation.targets import open_target

        open_target(self, target)

    def _check_judged(self) -> None:
        if not self.view.judged:
            raise LapseError("The transcript is still loading.")
