"""Starts and stops searches for the screen. It is imported on first use, to keep the first paint early."""

from functools import partial
from typing import TYPE_CHECKING

from lapse.app.dialogs.search import Agreed, Choices, SearchForm
from lapse.app.investigation.methods import METHODS, Plan, Report
from lapse.app.investigation.searching import Search
from lapse.app.investigation.view import View
from lapse.errors import LapseError
from lapse.replay.agents import usual_agent
from lapse.replay.incident import Incident, find_incident
from lapse.replay.runs import Event

if TYPE_CHECKING:
    from lapse.app.investigation.screen import Investigation


class Replaying:
    def __init__(self, screen: "Investigation", agent: str) -> None:
        self._screen = screen
        self._choices = Choices(agent or usual_agent(screen.view.transcript.format) or "")

    def ask(self, method_name: str, view: View, cursor: int) -> None:
        method = METHODS[method_name]
        if self._screen.search and self._screen.search.active:
            raise LapseError("A search is running. Esc stops it.")
        form = SearchForm(method, _incident(view, cursor), self._choices, self._on_event)
        self._screen.ask(form, partial(self._start, method.verb))

    def _start(self, verb: str, agreed: Agreed) -> None:
        search, self._choices = Search(verb, agreed.runners), agreed.choices
        self._screen.show_search(search)
        self._screen.action_show("replay")
        self._screen.run_worker(partial(self._work, search, agreed.plan), thread=True, group="search")

    def _work(self, search: Search, plan: Plan) -> None:
        for runner in search.runners:
            try:
                report = plan.run(runner)
            except LapseError as error:
                report = Report(str(error))
            self._screen.call_later(self._finish, search, report)

    def _finish(self, search: Search, report: Report) -> None:
        search.reports.append(report)
        self._screen.show_search(search)

    def _on_event(self, event: Event) -> None:
        self._screen.call_later(self._note, event)

    def _note(self, event: Event) -> None:
        if search := self._screen.search:
            search.note(event)
            self._screen.show_search(search)


def _incident(view: View, cursor: int) -> Incident:
    """The violation under the cursor, or else the first one, or else the cursor's turn."""
    if not view.rules:
        raise LapseError("There is no rule to test. Press x on the offending line or call to make one.")
    if violation := view.violation_for(cursor):
        return find_incident(view.diagnosis, violation.rule.id, violation.turn, violation.thread.id)
    likeliest = min((report for report, _ in view.rules), key=lambda r: (not r.rule.checked, not r.lost))
    return find_incident(view.diagnosis, likeliest.rule.id, cursor, view.thread.id, has_check=True)
