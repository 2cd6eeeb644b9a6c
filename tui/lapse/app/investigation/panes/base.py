"""What the screen asks of a pane, and the pane that is a document."""

from collections.abc import Iterable
from typing import ClassVar

from lapse.app.investigation.state import InvestigationState
from lapse.app.theme import Colours, colours_of
from lapse.app.widgets.lines import Line, LineList
from lapse.app.widgets.rows import RowList


class Pane(RowList):
    """One side of the turn under the cursor. Only the pane in view is drawn."""

    def draw(self, state: InvestigationState) -> None:
        raise NotImplementedError


class LinesPane(LineList, Pane):
    follows_cursor: ClassVar[bool] = True
    """Whether its lines can change while its subject stays the same."""
    _subject: object = None
    _drawn_for: object = None

    def lines(self, state: InvestigationState, colours: Colours) -> Iterable[Line]:
        raise NotImplementedError

    def subject(self, state: InvestigationState) -> object:
        """Returns what the pane is about. While that stays the same, the user keeps their place."""
        return state.view.thread.id, state.cursor

    def draw(self, state: InvestigationState) -> None:
        subject, colours = self.subject(state), colours_of(self)
        same = subject == self._subject
        if self.follows_cursor or not same or self._drawn_for != (state.view, colours):
            self._subject, self._drawn_for = subject, (state.view, colours)
            self.set_lines(self.lines(state, colours), keep_place=same)
