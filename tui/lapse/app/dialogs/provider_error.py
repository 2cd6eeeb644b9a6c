"""Asks for a provider's error message, and finds the line behind it."""

from collections.abc import Iterator

from textual.widget import Widget

from lapse.app.dialogs.base import Form
from lapse.app.investigation.view import View
from lapse.diagnosis.audit.provider_error import locate_error
from lapse.diagnosis.result import Finding
from lapse.errors import LapseError
from lapse.units import parse_count


class ProviderErrorForm(Form[Finding]):
    def __init__(self, view: View, cursor: int) -> None:
        super().__init__("Which line does a provider's error mean?", "Go there")
        self._thread = view.thread
        # A refused request is no turn, so from the last turn the search goes on to the end of the log.
        self._turn = str(cursor) if cursor < len(view.thread.turns) else ""

    def fields(self) -> Iterator[Widget]:
        yield self.field("error", "Error", placeholder="messages.14.content.0: …")
        yield self.field("turn", "At turn", self._turn, "the end of the log")

    def preview(self) -> str:
        if not self.value("error"):
            return "Paste the message with which the provider refused a request."
        found = self.submit()
        return f"{found.message} {found.remedy}".rstrip()

    def submit(self) -> Finding:
        turn = self.value("turn")
        if turn and not parse_count(turn):
            raise LapseError(f"{turn!r} is not the number of a turn.")
        return locate_error(self.value("error"), self._thread, parse_count(turn) or None)
