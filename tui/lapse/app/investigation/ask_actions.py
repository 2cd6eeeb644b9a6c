"""Asks the user's own agent about the transcript: says what would be sent, and on a yes sends it."""

from collections.abc import Callable, Iterable
from functools import partial
from threading import Event

from msgspec.structs import replace
from textual.widget import Widget

from lapse.app.dialogs.base import Form, Menu
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.screen import MainScreen
from lapse.app.widgets.lines import line
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.rules.judges import AGENT
from lapse.rules.judges.models import installed_agents


class _ConsentForm(Form[bool]):
    AUTO_FOCUS = "#go"

    def __init__(self, announcement: str) -> None:
        super().__init__("Ask a model", "Send")
        self._announcement = announcement

    def fields(self) -> Iterable[Widget]:
        return ()

    def preview(self) -> str:
        return self._announcement

    def submit(self) -> bool:
        return True


class AskActions:
    def __init__(
        self,
        screen: MainScreen,
        state: InvestigationState,
        on_status: Callable[[str], None],
        on_answered: Callable[[OpenOptions, View], None],
    ) -> None:
        """`on_answered` gets the view, and the options under which later passes find it in the cache."""
        self._screen, self._state = screen, state
        self._on_status, self._on_answered = on_status, on_answered
        self._stop: Event | None = None

    @property
    def is_busy(self) -> bool:
        return self._stop is not None

    def ask(self, options: OpenOptions) -> None:
        if self.is_busy:
            raise LapseError("The model is being asked.")
        options = replace(options, sought=("rule", "correction", "violation"))
        if options.names_model:
            self._start(options, may_send=False)
            return
        installed = installed_agents()
        if any(agent.name == self._state.view.transcript.format for agent in installed):
            self._ask_agent(options, self._state.view.transcript.format)
        elif installed:
            menu = Menu("Which agent shall be asked?", [line(a.title, target=a.name) for a in installed])
            self._screen.ask(menu, partial(self._ask_agent, options))
        else:
            raise LapseError("No agent's CLI is on PATH. To ask another, start Lapse with --judge-cmd.")

    def stop(self) -> None:
        if self._stop:
            self._stop.set()

    def _ask_agent(self, options: OpenOptions, name: object) -> None:
        judging = replace(options.judging, name=f"{AGENT}:{name}")
        self._start(replace(options, judging=judging), may_send=False)

    def _start(self, options: OpenOptions, *, may_send: bool) -> None:
        self._stop = Event()
        self._on_status("asking the model" if may_send else "preparing")
        work = partial(self._work, options, self._state.view, self._stop, may_send=may_send)
        self._screen.run_worker(work, thread=True, group="ask")

    def _work(self, options: OpenOptions, view: View, stop: Event, *, may_send: bool) -> None:
        tell = partial(self._screen.call_later, self._screen.tell, problem=True)
        judging = replace(options.judging, confirm=lambda _: may_send, on_notice=tell, stop=stop)
        try:
            answered = View(replace(options, judging=judging).diagnose(view.transcript), view.thread.id)
        except LapseError as error:
            tell(str(error))
            answered = None
        self._screen.call_later(self._finish, options, answered)

    def _finish(self, options: OpenOptions, view: View | None) -> None:
        self._stop = None
        self._on_status("")
        if view is None or view.diagnosis.opinion is None:
            return
        unsent = view.diagnosis.opinion.unsent
        if unsent:
            self._screen.ask(_ConsentForm(unsent), lambda _: self._start(options, may_send=True))
        else:
            self._on_answered(options, view)
