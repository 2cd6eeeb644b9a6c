"""The investigation screen. It owns the view and the one cursor, and tells each region of them."""

from bisect import bisect_left, bisect_right
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.widgets import Static

from lapse.app.investigation import heading, keys
from lapse.app.investigation.chart import Chart, TurnPicked
from lapse.app.investigation.loader import Failed, Loader, Noticed, Progressed
from lapse.app.investigation.panes.tabs import Panes
from lapse.app.investigation.turn_list import TurnList
from lapse.app.investigation.view import View
from lapse.app.look import colours_of
from lapse.app.screen import MainScreen
from lapse.app.widgets.document import Opened
from lapse.app.widgets.rows import RowList, Selection
from lapse.app.widgets.text_line import Hints, TextLine
from lapse.diagnosis import sentences
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.result import Diagnosis
from lapse.transcript.loading import Loading

if TYPE_CHECKING:
    from lapse.app.investigation.replaying import Replaying
    from lapse.app.investigation.searching import Search

_PANES_TO_ACT_IN = ("rules", "findings", "replay")


class Investigation(MainScreen):
    KEYS = keys.KEYS
    BINDINGS: ClassVar[list[BindingType]] = [binding for group in KEYS.values() for binding in group]
    AUTO_FOCUS = "TurnList"

    def __init__(self, opening: Opening, loading: Loading, agent: str = "") -> None:
        super().__init__()
        self.opening, self._loading, self._agent = opening, loading, agent
        loading.advance()  # One block, so that the first paint has bars.
        self.view = View(Diagnosis(opening.with_window(loading.snapshot())))
        self.cursor = 1
        self.search: Search | None = None
        self._status = "reading"
        self._loader = Loader(opening, loading, self.post_message)
        self._has_moved = False
        self._pane_follows_cursor = True
        """Until the user picks a pane, the one that suits the turn is shown."""
        self._title, self._answer = TextLine(id="title"), Static(id="answer")
        self._chart, self._turns, self._panes = Chart(), TurnList(), Panes()

    def compose(self) -> ComposeResult:
        hints = Hints(id="hints")
        hints.show(keys.HINTS)
        yield from (
            self._title,
            self._answer,
            self._chart,
            Container(self._turns, self._panes, id="lower"),
            hints,
        )

    def on_mount(self) -> None:
        self._show_all()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show_all())
        # A worker that started sooner would compete with the first paint.
        self.call_after_refresh(self.run_worker, self._loader.run, thread=True, group="load")

    def on_unmount(self) -> None:
        self._loader.stop()
        self.action_stop()

    def on_progressed(self, message: Progressed) -> None:
        self._status = message.status
        if message.view is None:
            self._show_heading()
            return
        entered = self.view.thread.id if self._has_moved and self.view.thread.parent else None
        self.view = View(message.view.diagnosis, entered) if entered else message.view
        self.cursor = self.view.clamp(self.cursor)
        if self.view.judged and not self._has_moved and not self.opening.thread:
            self.action_incident()
        self._show_all()

    def on_failed(self, message: Failed) -> None:
        if not self.view.judged:
            self.app.exit(message.error)
        self.tell(str(message.error), problem=True)
        self.on_progressed(Progressed(""))

    def on_noticed(self, message: Noticed) -> None:
        self.app.clear_notifications()
        self.tell(message.text)

    def on_turn_picked(self, message: TurnPicked) -> None:
        self.go_to(message.turn)

    def on_opened(self, message: Opened) -> None:
        self._open(message.target)

    def go_to(self, turn: int, thread_id: str | None = None, pane: str | None = None) -> None:
        self._has_moved = True
        if thread_id and thread_id != self.view.thread.id:
            self.view = View(self.view.diagnosis, thread_id)
            self._show_heading()
        self.cursor = self.view.clamp(turn)
        if pane:
            self._pane_follows_cursor = True
        if self._pane_follows_cursor:
            self._panes.switch_to(pane or self._pane_for(self.cursor))
        self._show_cursor()

    def judge_again(self, ledger: Path | None, incident_turn: int | None = None) -> None:
        """After the ledger has changed. Suggestions that were shown stay."""
        if ledger:
            self.tell(f"Saved {ledger}.")
            self._restart(replace(self.opening, ledger=ledger, suggest=self._shows_suggestions))
            self.go_to(incident_turn or self.cursor)

    def focus_pane(self) -> None:
        self._panes.current.focus()

    def show_search(self, search: "Search") -> None:
        self.search = self._panes.replay.search = search
        self._chart.set_lane("search", search.lane())
        if found := search.found:
            self.go_to(found[1].turn, found[0].thread.id)
        self._show_cursor()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        applies = {
            "stop": bool(self.search and self.search.active),
            "threads": len(self.view.transcript.threads) > 1,
            "parent_thread": bool(self.view.thread.parent),
        }
        return applies.get(action, True)

    def action_previous_turn(self) -> None:
        self.go_to(self.cursor - 1)

    def action_next_turn(self) -> None:
        self.go_to(self.cursor + 1)

    def action_next_flag(self) -> None:
        self._go_to_flag(bisect_right(self.view.flags, self.cursor))

    def action_previous_flag(self) -> None:
        self._go_to_flag(bisect_left(self.view.flags, self.cursor) - 1)

    def action_incident(self) -> None:
        answer = sentences.answer(self.view.diagnosis)
        if answer.turn:
            self._jump(answer.turn, answer.thread)

    def action_where_lost(self) -> None:
        at_cursor = self.view.violations.get(self.cursor)
        if violation := at_cursor[0] if at_cursor else self.view.diagnosis.incident:
            self._jump(violation.standing.turn, violation.thread.id)
        else:
            self.action_incident()

    def action_threads(self) -> None:
        from lapse.app.dialogs.threads import thread_menu

        self.app.push_screen(thread_menu(self.view, colours_of(self)), self._open)

    def action_parent_thread(self) -> None:
        child = self.view.thread
        self.go_to(self.view.transcript.spawning_turn(child), child.parent)

    def action_show(self, name: str) -> None:
        self._pane_follows_cursor = False
        if self._panes.by_name[name] is self._panes.current is self._panes.window:
            self._panes.window.whole_thread ^= True
        self._panes.switch_to(name)
        self._show_cursor()
        if name in _PANES_TO_ACT_IN:
            self.focus_pane()

    def action_what_if(self) -> None:
        from lapse.app.dialogs.caps import CapsForm

        if self._chart.what_if:
            self._chart.overlay(None)
        elif self._is_ready():
            self.app.push_screen(CapsForm(self.view.thread), self._chart.overlay)

    def action_keep(self, job: str) -> None:
        from lapse.app.investigation.keeping import Keeping

        selection = self.focused.selection() if isinstance(self.focused, RowList) else Selection()
        if self._is_ready():
            getattr(Keeping(self, selection), job)()

    def action_suggestions(self) -> None:
        if self._is_ready():
            self._restart(replace(self.opening, suggest=not self._shows_suggestions))

    def action_search(self, method: str) -> None:
        if self._is_ready():
            self._replaying.ask(method, self.view, self.cursor)

    def action_stop(self) -> None:
        if self.search:
            self.search.stop()

    def action_export(self) -> None:
        from lapse.app.dialogs.export import ExportForm

        if self._is_ready():
            form = ExportForm(self.view, self.cursor, self.search.found if self.search else None)
            self.app.push_screen(form, self.tell)

    @cached_property
    def _replaying(self) -> "Replaying":
        from lapse.app.investigation.replaying import Replaying

        return Replaying(self, self._agent)

    @property
    def _shows_suggestions(self) -> bool:
        return any(report.suggested for report in self.view.diagnosis.rules)

    def _restart(self, opening: Opening) -> None:
        self._loader.stop()
        self.opening, self._loader = opening, Loader(opening, self._loading, self.post_message)
        self.run_worker(partial(self._loader.run, self.view.transcript), thread=True, group="load")

    def _open(self, target: object) -> None:
        from lapse.app.investigation.targets import open_target

        open_target(self, target)

    def _is_ready(self) -> bool:
        if not self.view.judged:
            self.tell("The transcript is still loading.")
        return self.view.judged

    def _go_to_flag(self, index: int) -> None:
        if 0 <= index < len(self.view.flags):
            self._jump(self.view.flags[index])

    def _jump(self, turn: int, thread_id: str | None = None) -> None:
        self._pane_follows_cursor = True
        self.go_to(turn, thread_id)

    def _pane_for(self, turn: int) -> str:
        return "compaction" if turn in self.view.compactions and turn not in self.view.violations else "turn"

    def _show_all(self) -> None:
        self._show_heading()
        self._show_cursor()

    def _show_heading(self) -> None:
        colours = colours_of(self)
        self._title.show(*heading.title(self.view, self._status, colours))
        self._answer.update(heading.answer(self.view, colours))

    def _show_cursor(self) -> None:
        for region in (self._chart, self._turns, self._panes.current):
            region.show(self.view, self.cursor)
