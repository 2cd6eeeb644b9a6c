"""Starts and stops searches for the screen. It is imported on first use, to keep the first paint early."""

from typing import TYPE_CHECKING

from lapse.app.dialogs.search import Choices, SearchForm
from lapse.app.investigation.searching import METHODS, Method, Search
from lapse.app.investigation.view import View
from lapse.errors import LapseError
from lapse.replay.incident import Incident, find_incident
from lapse.replay.runner import Runner
from lapse.replay.runs import Event

if TYPE_CHECKING:
    from lapse.app.investigation.screen import Investigation


class Replaying:
    def __init__(self, screen: "Investigation", agent: str) -> None:
        self._screen = screen
        self._choices = Choices(agent)

    def ask(self, method_name: str, view: View, cursor: int) -> None:
        method = METHODS[method_name]
        if self._screen.search and self._screen.search.active:
            raise LapseError("A search is running. Esc stops it.")

        def start(agreed: tuple[Runner, Choices] | None) -> None:
            if agreed:
                runner, self._choices = agreed
                self._start(method, runner)

        form = SearchForm(
            method.verb, _incident(view, cursor), self._choices, method.expected_runs, self._on_event
        )
        self._screen.app.push_screen(form, start)

    def _start(self, method: Method, runner: Runner) -> None:
        search = Search(method, runner)
        self._screen.show_search(search)
        self._screen.action_show("replay")
        self._screen.run_worker(lambda: self._work(search), thread=True, group="search")

    def _work(self, search: Search) -> None:
        try:
            search.result = search.method.run(search.runner)
        except LapseError as error:
            search.failure = str(error)
        self._screen.call_later(self._screen.show_search, search)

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
    at_cursor = view.violations.get(cursor)
    if violation := at_cursor[0] if at_cursor else view.diagnosis.incident:
        return find_incident(view.diagnosis, violation.rule.id, violation.turn, violation.thread.id)
    checked = sorted((report for report, _ in view.rules if report.rule.checked), key=lambda r: not r.lost)
    return find_incident(view.diagnosis, checked[0].rule.id if checked else None, cursor, view.thread.id)
