"""Shows what a repair would change, asks where the copy goes, and writes it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Form, Tick, typed_path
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

    @cached_property
    def _repair(self) -> Repair:
        return repair(self._transcript)

    def fields(self) -> Iterator[Widget]:
        name = Path(self._transcript.path.name.removesuffix(".gz") or "transcript")
        yield self.field("out", "To file", f"{name.stem}-repaired{name.suffix}")
        yield Tick("Replace an existing file", id="force")

    def outlook(self) -> str:
        out, lines = self._out(), self._repair.lines()
        more = [f"and {len(lines) - _MOST_PREVIEWED} more"] * (len(lines) > _MOST_PREVIEWED)
        return "\n  ".join([self._repair.sentence(out.absolute(), "Writes"), *lines[:_MOST_PREVIEWED], *more])

    def submit(self) -> str:
        out = self._out()
        self._repair.save(out, force=self.is_checked("force"))
        return self._repair.sentence(out)

    def _out(self) -> Path:
        if not self.value("out"):
            raise LapseError("name the file to write")
        out = typed_path(self.value("out"))
        check_destination(self._transcript.path, out, force=self.is_checked("force"))
        return out
