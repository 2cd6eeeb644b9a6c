"""Shows what a repair would change, asks where the copy goes, and writes it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Form, Tick, listed
from lapse.app.investigation.view import View
from lapse.diagnosis.repair import Repair, check_destination, repair

_MOST_PREVIEWED = 6


class RepairForm(Form[str]):
    """Gives the sentence that says what was written."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, view: View) -> None:
        super().__init__("Write a repaired copy", "Repair")
        self._transcript = view.transcript

    @cached_property
    def _repair(self) -> Repair:
        return repair(self._transcript)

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
