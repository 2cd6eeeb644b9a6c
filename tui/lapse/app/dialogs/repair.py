"""Shows what a repair would change, asks where the copy goes, and writes it."""

from asyncio import to_thread
from collections.abc import Iterator
from pathlib import Path

from textual import work
from textual.widget import Widget

from lapse.app.dialogs.base import Form, Tick, listed
from lapse.app.investigation.view import View
from lapse.diagnosis.repair import Repair, check_destination, repair
from lapse.errors import LapseError

_MOST_PREVIEWED = 6


class RepairForm(Form[str]):
    """Gives the sentence that says what was written."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, view: View) -> None:
        super().__init__("Write a repaired copy", "Repair")
        self._transcript = view.transcript
        self._planned: Repair | LapseError = LapseError("Working out what to change…")

    @work
    async def _plan(self) -> None:
        try:
            self._planned = await to_thread(repair, self._transcript)
        except LapseError as error:
            self._planned = error
        self.look_ahead()

    def on_mount(self) -> None:
        self._plan()

    @property
    def _repair(self) -> Repair:
        if isinstance(self._planned, LapseError):
            raise self._planned
        return self._planned

    def fields(self) -> Iterator[Widget]:
        name = Path(self._transcript.path.name.removesuffix(".gz") or "transcript")
        yield self.field("out", "To file", f"{name.stem}-repaired{name.suffix}")
        yield Tick("Replace an existing file", id="force")

    def outlook(self) -> str:
        heading = self._repair.sentence(self._out().absolute(), "Writes")
        return listed(heading, self._repair.lines(), _MOST_PREVIEWED)

    def submit(self) -> str:
        out = self._out()
        self._repair.save(out, force=self.is_checked("force"))
        return self._repair.sentence(out)

    def _out(self) -> Path:
        out = self.path("out", "file")
        check_destination(self._transcript.path, out, force=self.is_checked("force"))
        return out
