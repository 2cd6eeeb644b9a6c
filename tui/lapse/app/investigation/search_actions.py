"""Starts a replay, a bisect or a minimize, and passes its progress to the screen."""

from collections.abc import Callable
from functools import partial

from lapse.app import keys
from lapse.app.dialogs.base import Menu
from lapse.app.dialogs.search import AgreedSearch, SearchChoices, SearchForm
from lapse.app.investigation.search import (
    BISECT,
    MINIMIZE,
    REPLAY,
    FinishedSearch,
    Search,
    SearchMethod,
    SearchPlan,
    proof_of,
)
from lapse.app.investigation.state import InvestigationState
from lapse.app.screen import MainScreen
from lapse.app.widgets.lines import line
from lapse.diagnosis.why.leads import Lead
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.replay.adapters import usual_agent
from lapse.replay.incident import Incident, find_incident
from lapse.replay.runs import Event
from lapse.replay.stand_in import choose_incident
from lapse.replay.without import Removal


class SearchActions:
    def __init__(
        self, screen: MainScreen, state: InvestigationState, agent: str, on_start: Callable[[], None]
    ) -> None:
        self._screen, self._state, self._on_start = screen, state, on_start
        self._choices = SearchChoices(agent or usual_agent(state.view.transcript.format) or "")

    def replay(self, lead: object = None) -> None:
        """Replays the incident. In a story with leads it tests the one under the cursor, or asks which."""
        story = self._state.shown_explanation
        if isinstance(lead, Lead):
            self._replay_chosen(lead)
        elif story and story.leads:
            lines = [line(f'Without "{one_line(each.text, 66)}"', target=each) for each in story.leads]
            lines.append(line("Under the usual histories", target=REPLAY))
            self._screen.ask(Menu("Replay it", lines), self._replay_chosen)
        else:
            self._ask(REPLAY, self._incident())

    def _replay_chosen(self, choice: object) -> None:
        self._ask(proof_of(Removal.of(choice)) if isinstance(choice, Lead) else REPLAY, self._incident())

    def bisect(self) -> None:
        self._ask(BISECT, self._incident())

    def minimize(self) -> None:
        self._ask(MINIMIZE, self._incident())

    def _ask(self, method: SearchMethod, incident: Incident) -> None:
        if self._state.is_searching:
            raise LapseError(f"A search is running. {keys.STOP.label} stops it.")
        # Events arise in the worker's thread, and only the screen's may touch the state.
        on_event = partial(self._screen.call_later, self._note)
        form = SearchForm(method, incident, self._choices, on_event)
        self._screen.ask(form, partial(self._start, method.verb))

    def _incident(self) -> Incident:
        """Returns the violation under the cursor, the marked incident, the first violation or this turn."""
        view, cursor = self._state.view, self._state.cursor
        accepted, violation = view.diagnosis.accepted(), view.violation_for(cursor)
        is_under_cursor = violation and violation.turn == cursor and violation.rule.id not in view.suggested
        if accepted.mark and (self._state.shown_explanation or not is_under_cursor):
            return choose_incident(accepted)
        if violation:
            return find_incident(view.diagnosis, violation.rule.id, violation.turn, violation.thread.id)
        if not accepted.rules:
            return choose_incident(accepted, turn=cursor, thread=view.thread.id)
        likeliest = min((report for report, _ in view.rules), key=lambda r: (not r.rule.checked, not r.lost))
        return find_incident(view.diagnosis, likeliest.rule.id, cursor, view.thread.id, has_check=True)

    def _start(self, verb: str, agreed: AgreedSearch) -> None:
        search, self._choices = Search(verb, agreed.runners), agreed.choices
        self._state.show_search(search)
        self._on_start()
        self._screen.run_worker(partial(self._work, search, agreed.plan), thread=True, group="search")

    def _work(self, search: Search, plan: SearchPlan) -> None:
        for runner in search.runners:
            try:
                finished = plan.run(runner)
            except LapseError as error:
                finished = FinishedSearch(str(error))
            self._screen.call_later(self._finish, search, finished)

    def _finish(self, search: Search, finished: FinishedSearch) -> None:
        search.finished.append(finished)
        self._state.show_search(search)

    def _note(self, event: Event) -> None:
        search = self._state.search
        if search:
            search.note(event)
            self._state.show_search(search)
