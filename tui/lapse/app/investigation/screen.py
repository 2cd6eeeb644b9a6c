"""The investigation screen: lays out the regions, keeps the view fresh, and has an action for each key.

Dialogs and the `*_actions` modules are imported on first use, to keep the first paint early.
"""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from lapse.app import keys
from lapse.app.investigation.chart import Chart, TurnPicked
from lapse.app.investigation.heading import AnswerLine, TitleLine
from lapse.app.investigation.loader import BackgroundLoader, LoadFailed, LoadNoticed, LoadProgressed
from lapse.app.investigation.panes.tabs import Panes
from lapse.app.investigation.state import InvestigationState, next_turn
from lapse.app.investigation.turn_list import TurnList
from lapse.app.investigation.view import View
from lapse.app.screen import MainScreen
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import LineList, Opened
from lapse.app.widgets.rows import RowList, Selection
from lapse.app.widgets.text_line import Hints
from lapse.diagnosis.following import POLL_SECONDS, Follower, news
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.transcript.loading import Loading
from lapse.transcript.model import MAIN, Compaction, Turn
from lapse.transcript.moments import turn_at

if TYPE_CHECKING:
    from lapse.app.external import Destination
    from lapse.app.investigation.ask_actions import AskActions
    from lapse.app.investigation.ledger_actions import LedgerActions
    from lapse.app.investigation.search_actions import SearchActions
    from lapse.app.investigation.view_actions import ViewActions
    from lapse.app.investigation.why_actions import WhyActions
    from lapse.catalog.trial import PastCall

_PANES_TO_ACT_IN = ("rules", "findings", "replay", "why", "changes")
_RETRY_SECONDS = 0.1


class Start(NamedTuple):
    """Where the user wants to begin, if not at the incident."""

    at: str = ""
    """A turn, a time or a line."""
    phrase: str = ""
    correction: int = 0
    """The line of one to explain."""


class Investigation(MainScreen):
    KEYS = keys.INVESTIGATION
    BINDINGS: ClassVar[list[BindingType]] = [*keys.flattened(KEYS)]
    AUTO_FOCUS = "TurnList"

    def __init__(
        self, open_options: OpenOptions, loading: Loading, agent: str = "", start: Start | None = None
    ) -> None:
        super().__init__()
        self._open_options, self._agent, self._start = open_options, agent, start or Start()
        self._follower = Follower(open_options, loading)
        self._loader = BackgroundLoader(open_options, self.post_message)
        self._asking: AskActions | None = None
        loading.advance()  # One block, so that the first paint has bars.
        view = View(Diagnosis(open_options.with_window(loading.snapshot())))
        self.state = InvestigationState(view, self, self._redraw)
        self._title, self._answer = TitleLine(id="title"), AnswerLine(id="answer")
        self._chart, self._turns, self._panes = Chart(self.state), TurnList(view), Panes()
        self._hints = Hints(keys.INVESTIGATION_HINTS)

    def compose(self) -> ComposeResult:
        yield from (self._title, self._answer, self._chart)
        yield Container(self._turns, self._panes, id="lower")
        yield self._hints

    def on_mount(self) -> None:
        self._redraw()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw())
        # A worker that started sooner would compete with the first paint.
        first_pass = partial(self._loader.load, self._follower.loading)
        self.call_after_refresh(self.run_worker, first_pass, thread=True, group="load")
        self.set_interval(POLL_SECONDS, self._follow)

    def on_unmount(self) -> None:
        self._stop_asking()
        self._loader.stop()
        if self.state.search:
            self.state.search.stop()

    def on_turn_picked(self, message: TurnPicked) -> None:
        self.state.go_to(message.turn)

    def on_opened(self, message: Opened) -> None:
        self._open(message.target)

    def _redraw(self) -> None:
        for region in (self._title, self._answer, self._chart, self._turns, self._panes):
            region.draw(self.state)
        is_in_story = self.state.explanation and self.state.pane in ("why", "replay")
        self._hints.show(keys.WHY_HINTS if is_in_story else keys.INVESTIGATION_HINTS)
        if self.state.is_full_screen != self.has_class("full-screen"):
            self.toggle_class("full-screen")
            self.set_focus(self._panes.current if self.state.is_full_screen else self._turns)

    # Loading, and following the files

    def on_load_progressed(self, message: LoadProgressed) -> None:
        state, before, view = self.state, self.state.view, message.view
        self._show_status(message.status)
        if view is None:
            return
        # The loader knows only the thread that was asked for at first, and the user may have left it.
        if before.thread.id != view.thread.id and (state.has_moved or before.judged):
            view = view.of_thread(before.thread.id)
        if before.diagnosis.mark and before.diagnosis.mark != view.diagnosis.mark:  # It was set meanwhile.
            view = view.with_mark(before.diagnosis.mark)
        was_at_end = before.judged and state.cursor == before.last_turn < view.last_turn
        state.show_view(view)
        if was_at_end:
            state.go_to(view.last_turn)
        if before.judged:
            for sentence in news(before.diagnosis, view.diagnosis):
                self.tell(sentence, problem=True)
                self.app.bell()
        elif view.judged and not state.has_moved:
            self._go_to_start()
        if view.diagnosis.opinion and self._open_options.judging.names_agent and not self._asking:
            self.action_ask_model()

    def on_load_failed(self, message: LoadFailed) -> None:
        if self.state.view.judged:  # The last good view is still of use.
            self.tell(str(message.error), problem=True)
            self._show_status("")
        else:
            self.fail(message.error)

    def on_load_noticed(self, message: LoadNoticed) -> None:
        self.app.clear_notifications()
        self.tell(message.text)

    def _show_status(self, status: str) -> None:
        self.state.status = status
        self._title.draw(self.state)

    def _go_to_start(self) -> None:
        at, phrase, correction = self._start
        try:
            if correction:
                self._why_actions().explain_line(correction)
            elif at:
                self.state.jump_to(turn_at(self.state.view.thread, at))
            elif not (phrase or self._open_options.thread):
                self.action_incident()
        except LapseError as error:
            self.tell(error.cause, problem=True)
        if phrase:
            self.state.find(phrase)

    def _follow(self) -> None:
        if not self.state.status and self._follower.has_changed(self.state.view.diagnosis):
            self._update("following")

    def _judge_with(self, open_options: OpenOptions) -> None:
        self._switch_to(open_options)
        self._update("judging")

    def _switch_to(self, open_options: OpenOptions) -> None:
        self._loader.stop()
        self._open_options, self._loader = open_options, BackgroundLoader(open_options, self.post_message)

    def _update(self, status: str) -> None:
        self.state.status = status  # Not drawn yet, or the title would flicker at each new line of a log.
        self.run_worker(partial(self._loader.update, self._follower), thread=True, group="load")

    def _ledger_saved(self, ledger: Path, incident_turn: int | None) -> None:
        next_step = f" Next, {keys.TRY_RULE.label} tries the rule on past sessions." if incident_turn else ""
        self.tell(f"Saved {ledger}.{next_step}")
        self._judge_with(replace(self._open_options, ledger=ledger, suggest=bool(self.state.view.suggested)))
        self.state.go_to(incident_turn or self.state.cursor)

    # Moving

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "stop" and self._asking and self._asking.is_busy:
            return True
        return self.state.allows(action)

    def action_step(self, turns: int) -> None:
        self.state.go_to(self.state.cursor + turns)

    def action_flag(self, direction: int) -> None:
        self.state.jump_to(next_turn(self.state.view.flags, self.state.cursor, direction))

    def action_incident(self) -> None:
        self.state.jump_to(self.state.view.answer.turn, self.state.view.answer.thread)

    def action_where_lost(self) -> None:
        violation = self.state.view.violation_for(self.state.cursor)
        if not violation:
            self.action_incident()
        elif violation.is_early:
            self.state.jump_to(violation.stated_at, MAIN)
        else:
            self.state.jump_to(violation.standing.turn, violation.thread.id)

    def action_go_to(self) -> None:
        from lapse.app.dialogs.navigation import turn_prompt

        self.ask(turn_prompt(self.state.view.thread), self.state.jump_to)

    def action_find(self) -> None:
        from lapse.app.dialogs.navigation import phrase_prompt

        self.ask(phrase_prompt(self.state.hits), self.state.find)

    def action_hit(self, direction: int) -> None:
        self.state.go_to_hit(direction)

    def action_threads(self) -> None:
        from lapse.app.dialogs.navigation import thread_menu

        self.ask(thread_menu(self.state.view, colours_of(self)), self._open)

    def action_parent_thread(self) -> None:
        view = self.state.view
        self.state.go_to(view.transcript.spawning_turn(view.thread), view.thread.parent)

    def action_zoom(self, factor: float) -> None:
        self._chart.zoom(factor)

    def action_pan(self, direction: int) -> None:
        self.state.go_to(self.state.cursor + self._chart.pan(direction))

    def action_show(self, name: str) -> None:
        self.state.show_pane(name)
        if name in _PANES_TO_ACT_IN:
            self._panes.current.focus()

    def action_hide_chart(self) -> None:
        self.toggle_class("no-chart")

    def action_full_screen(self) -> None:
        self.state.show_full_screen(not self.state.is_full_screen)

    def _open(self, target: object) -> None:
        from lapse.app.investigation.view_actions import ViewActions

        ViewActions(self, self.state).open(target)
        if isinstance(target, Turn | Compaction):
            self._panes.current.focus()

    # Why it did that

    def action_corrections(self) -> None:
        self.state.show_explanation(None)

    def action_why(self) -> None:
        self._why_actions().explain(self._selection().entry)

    def action_question(self) -> None:
        self._why_actions().ask()

    def action_note(self) -> None:
        self._why_actions().add_note(self._selection().entry)

    def _why_actions(self) -> "WhyActions":
        from lapse.app.investigation.why_actions import WhyActions

        return WhyActions(self, self._judged_state())

    def _mark_shown_story(self) -> None:
        """A report or a search that starts from the Why pane is about its action."""
        if self.state.shown_explanation:
            self._why_actions().mark(None)

    # Other views of the turn

    def action_read(self) -> None:
        from lapse.app.reading.screen import ReadingScreen

        self.app.push_screen(ReadingScreen(self._judged_state(), self._ledger_actions))

    def action_send(self, destination: "Destination") -> None:
        self._view_actions().send(self._selection(), destination)

    def action_raw_record(self) -> None:
        self._view_actions().show_raw_record(self._selection())

    def action_what_if(self) -> None:
        self._view_actions().toggle_what_if()

    def action_compare(self) -> None:
        self._view_actions().compare()

    def action_provider_error(self) -> None:
        self._view_actions().trace_provider_error()

    def action_copy_resume(self) -> None:
        self._view_actions().copy_resume_command()

    def _view_actions(self) -> "ViewActions":
        from lapse.app.investigation.view_actions import ViewActions

        return ViewActions(self, self._judged_state())

    # The ledger

    def action_add_rule(self) -> None:
        self._ledger_actions().add_rule()

    def action_mark_incident(self) -> None:
        self._ledger_actions().mark_incident()

    def action_correct_trace(self) -> None:
        self._ledger_actions().correct_trace()

    def action_try_rule(self) -> None:
        from lapse.app.dialogs.trial import TrialDialog

        if not self.is_active:
            return
        if self.state.status.startswith("judging"):  # A rule that was just saved is not yet in the view.
            self.set_timer(_RETRY_SECONDS, partial(self.run_action, "try_rule"))
            return
        self._ledger_actions().with_rule_to_try(
            lambda rule: self.ask(
                TrialDialog(rule, self.state.view.diagnosis, self._open_past_call),
                lambda _: self.action_guard(),
            )
        )

    def _open_past_call(self, call: "PastCall") -> None:
        if call.session == self.state.view.transcript.path:
            self.state.jump_to(call.turn, call.thread)
            return
        ledger = self.state.view.diagnosis.ledger.path
        options = replace(
            self._open_options, path=call.session, thread=call.thread, ledger=ledger, format=None
        )
        self.app.push_screen(
            Investigation(options, options.start_loading(), self._agent, Start(str(call.turn)))
        )

    def action_guard(self) -> None:
        from lapse.app.dialogs.guard import GuardForm

        self.ask(GuardForm(self._judged_state().view.diagnosis), self.tell)

    def action_pin(self) -> None:
        self._ledger_actions().pin()

    def action_lift(self) -> None:
        self._ledger_actions().lift()

    def action_suggestions(self) -> None:
        """Follows the likeliest suggestions, then all of them, then none."""
        view = self._judged_state().view
        show_all = bool(view.suggested and view.diagnosis.unfollowed)
        show = show_all or not view.suggested
        self._judge_with(replace(self._open_options, suggest=show, suggest_all=show_all))

    def _ledger_actions(self, selection: Selection | None = None) -> "LedgerActions":
        from lapse.app.investigation.ledger_actions import LedgerActions

        return LedgerActions(self, self._judged_state(), selection or self._selection(), self._ledger_saved)

    # The user's own agent

    def action_ask_model(self) -> None:
        from lapse.app.investigation.ask_actions import AskActions

        state = self._judged_state()
        self._asking = self._asking or AskActions(self, state, self._show_status, self._model_answered)
        self._asking.ask(self._open_options)

    def _model_answered(self, open_options: OpenOptions, view: View) -> None:
        self._switch_to(open_options)
        self.state.show_view(view)
        self.action_show("findings")

    def _stop_asking(self) -> None:
        if self._asking:
            self._asking.stop()

    # Searches

    def action_replay(self) -> None:
        under_cursor = self.focused.current.target if isinstance(self.focused, LineList) else None
        self._mark_shown_story()
        self._search_actions.replay(under_cursor)

    def action_bisect(self) -> None:
        self._mark_shown_story()
        self._search_actions.bisect()

    def action_minimize(self) -> None:
        self._mark_shown_story()
        self._search_actions.minimize()

    def action_stop(self) -> None:
        self._stop_asking()
        if self.state.search and self.state.is_searching:
            self.state.search.stop()
        else:
            self.state.show_full_screen(False)

    @cached_property  # It remembers what the user last entered.
    def _search_actions(self) -> "SearchActions":
        from lapse.app.investigation.search_actions import SearchActions

        return SearchActions(self, self._judged_state(), self._agent, partial(self.action_show, "replay"))

    # Exports

    def action_export(self) -> None:
        from lapse.app.dialogs.export import ExportForm

        self.ask(ExportForm(self._judged_state()), self.tell)

    def action_report(self) -> None:
        from lapse.app.dialogs.export import ReportForm

        self._mark_shown_story()
        self.ask(ReportForm(self._judged_state()), self.tell)

    def action_repair(self) -> None:
        from lapse.app.dialogs.repair import RepairForm

        self.ask(RepairForm(self._judged_state().view), self.tell)

    def _selection(self) -> Selection:
        return self.focused.selection() if isinstance(self.focused, RowList) else Selection()

    def _judged_state(self) -> InvestigationState:
        """Returns the state, for an action that needs the verdicts. Raises until there are some."""
        if not self.state.view.judged:
            raise LapseError("The transcript is still loading.")
        return self.state
