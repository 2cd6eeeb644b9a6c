"""Shows what a repair would change, asks where the copy goes, and writes it."""

from asyncio import to_thread
from collections.abc import Iterator
from pathlib import Path

from textual import work
from textual.widget import Widget

from lapse.app.dialogs.base import Form, TextCheckbox, listed
from lapse.app.investigation.view import View
from lapse.diagnosis.repair import Repair, check_destination, repair
from lapse.errors import LapseError
from lapse.transcript.compression import without_compression_suffix

_MOST_PREVIEWED = 6


class RepairForm(Form[str]):
    """Its answer is the sentence that says what was written."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, view: View) -> None:
        super().__init__("Write a repaired copy", "Repair")
        self._transcript = view.transcript
        # An error is shown in place of the preview, so one also stands in until the worker is done.
        self._planned: Repair | LapseError = LapseError("Working out what to change…")

    @work
    async def _plan(self) -> None:
        try:
            self._planned = await to_thread(repair, self._transcript)
        except LapseError as error:
            self._planned = error
        self.show_preview()

    def on_mount(self) -> None:
        self._plan()

    @property
    def _repair(self) -> Repair:
        if isinstance(self._planned, LapseError):
            raise self._planned
        return self._planned

    def fields(self) -> Iterator[Widget]:
        name = Path(without_compression_suffix(self._transcript.path.name) or "transcript")
        yield self.field("out", "To file", f"{name.stem}-repaired{name.suffix}")
        yield TextCheckbox("Replace an existing file", id="force")

    def preview(self) -> str:
        heading = self._repair.sentence(self._out().absolute(), "Writes")
        return listed(heading, self._repair.lines(), _MOST_PREVIEWED)

    def submit(self) -> str:
        out = self._out()
        self._repair.save(out, force=self.is_checked("force"))
        return self._repair.sentence(out)

    def _out(self) -> Path:
        out = self.path("out", "file")
        check_destination(self._transcript.files, out, force=self.is_checked("force"))
        return out
