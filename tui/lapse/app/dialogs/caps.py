"""Asks which caps to try, and says what they would have changed."""

from collections.abc import Iterator

from textual.widget import Widget

from lapse.app import keys
from lapse.app.dialogs.base import Form
from lapse.diagnosis.caps import USUAL_READ_LINES, USUAL_TEST_LINES, Caps, what_if
from lapse.errors import LapseError
from lapse.transcript.model import Thread
from lapse.units import parse_count


class CapsForm(Form[Caps]):
    def __init__(self, thread: Thread) -> None:
        super().__init__("What if output had been capped?", "Draw")
        self._thread = thread

    def fields(self) -> Iterator[Widget]:
        yield self.field("tests", "Test lines", str(USUAL_TEST_LINES), "no cap")
        yield self.field("reads", "Read lines", str(USUAL_READ_LINES), "no cap")

    def preview(self) -> str:
        estimate = what_if(self._thread, self.submit())
        return f"{estimate.sentence}\nPress {keys.WHAT_IF.label} again to take the curve off the chart."

    def submit(self) -> Caps:
        caps = Caps(parse_count(self.value("tests")), parse_count(self.value("reads")))
        if not any(caps):
            raise LapseError("Give a number of lines for tests, for reads, or for both.")
        return caps
