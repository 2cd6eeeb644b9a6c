"""What the screen asks of a pane, and the pane that is a document."""

from collections.abc import Iterable

from lapse.app.investigation.view import View
from lapse.app.look import Colours, colours_of
from lapse.app.widgets.document import Document, Line
from lapse.app.widgets.rows import RowList


class Pane(RowList):
    """Only the pane in view is told where the cursor is."""

    def show(self, view: View, cursor: int) -> None:
        raise NotImplementedError


class DocumentPane(Document, Pane):
    _subject: object = None

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterable[Line]:
        raise NotImplementedError

    def subject(self, view: View, cursor: int) -> object:
        """While this stays the same, the reader keeps their place."""
        return view.thread.id, cursor

    def show(self, view: View, cursor: int) -> None:
        before, self._subject = self._subject, self.subject(view, cursor)
        self.set_lines(self.lines(view, cursor, colours_of(self)), keep_place=before == self._subject)
