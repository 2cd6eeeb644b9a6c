"""The two lines at the top: what is open, and the answer."""

from rich.text import Text
from textual.widgets import Static

from lapse.app import keys
from lapse.app.investigation.state import InvestigationState
from lapse.app.theme import Colours, colours_of
from lapse.app.widgets.text_line import TextLine
from lapse.diagnosis.answer import SIGNS
from lapse.diagnosis.cost.wording import cost_caption
from lapse.diagnosis.sentences import overview
from lapse.printable import one_line
from lapse.transcript.model import MAIN
from lapse.units import counted

_ROOMY = 100


class TitleLine(TextLine):
    _drawn_for: object = None

    def draw(self, state: InvestigationState) -> None:
        view, colours = state.view, colours_of(self)
        if self._drawn_for == (view, colours, state.status):
            return
        self._drawn_for = view, colours, state.status
        about = overview(view.transcript, view.thread, briefly=self.app.size.width < _ROOMY)
        left = Text.assemble(("lapse  ", f"bold {colours.accent}"), about)
        if view.costs:
            spend = view.costs.threads[view.thread] if view.thread.parent else view.costs.session
            if spend.known_cost:
                left.append(f" · {cost_caption(spend)}")
        if view.diagnosis.findings:
            left.append(f" · {counted(len(view.diagnosis.findings), 'finding')}", f"bold {colours.warning}")
        self.show(left, _status(state, colours))


class AnswerLine(Static):
    _drawn_for: object = None

    def draw(self, state: InvestigationState) -> None:
        view, answer, colours = state.view, state.view.answer, colours_of(self)
        if self._drawn_for == (view, colours):  # An update lays out the whole screen again.
            return
        self._drawn_for = view, colours
        if not view.judged:
            self.update(Text("Following the rules…", colours.muted))
            return
        text = one_line(answer.text, 300)
        if view.thread.parent and answer.turn and answer.thread == MAIN:
            text = f"In the main thread: {text}"
        self.update(Text(f"{SIGNS[answer.tone]} {text}", f"bold {colours.of_tone(answer.tone)}"))


def _status(state: InvestigationState, colours: Colours) -> Text:
    view, ledger = state.view, state.view.diagnosis.ledger.path
    if state.status:
        return Text(f"{state.status}…", colours.accent)
    if view.thread.parent:
        return Text(f"{keys.PARENT_THREAD.label} goes back", colours.accent)
    if ledger is None:
        return Text("no ledger", colours.muted)
    judge = f" · {view.diagnosis.judge} judge" if view.rules else ""
    return Text(one_line(ledger.name) + judge, colours.muted)
