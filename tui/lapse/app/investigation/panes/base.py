"""What the screen asks of a pane, and the pane that is a document."""

from collections.abc import Iterable
from typing import ClassVar

from lapse.app.investigation.view import View
from lapse.app.look import Colours, colours_of
from lapse.app.widgets.document import Document, Line
from lapse.app.widgets.rows import RowList


class Pane(RowList):
    """Only the pane in view is told where the cursor is."""

    def show(self, view: View, cursor: int) -> None:
        raise NotImplementedError


class DocumentPane(Document, Pane):
    follows_cursor: ClassVar[bool] = True
    """Whether its lines can change while its subject stays the same."""
    _subject: object = None
    _drawn_for: object = None

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterable[Line]:
        raise NotImplementedError

    def subject(self, view: View, cursor: int) -> object:
        """While this stays the same, the reader keeps their place."""
        return view.thread.id, cursor

    def show(self, view: View, cursor: int) -> None:
        subject, colours = self.subject(view, cursor), colours_of(self)
        same = subject == self._subject
        if self.follows_cursor or not same or self._drawn_for != (view, colours):
            self._subject, self._drawn_for = subject, (view, colours)
            self.set_lines(self.lines(view, cursor, colours), keep_place=same)
