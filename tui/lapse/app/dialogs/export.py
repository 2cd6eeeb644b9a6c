"""Asks what to export and where, and writes it."""

from collections.abc import Iterator
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Form, Tick, typed_path
from lapse.app.investigation.view import View
from lapse.errors import LapseError
from lapse.export.transcript import (
    check_destination,
    export_slice,
    export_turns,
    parse_turns,
    preview_slice,
    preview_turns,
)
from lapse.replay.incident import Incident
from lapse.replay.slices import Slice
from lapse.units import counted

_TURNS_BEFORE_CURSOR = 5
_MOST_PREVIEWED = 4


class ExportForm(Form[str]):
    """Gives the sentence that says what was written."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, view: View, cursor: int, found: tuple[Incident, Slice] | None) -> None:
        super().__init__("Export a transcript", "Export")
        self._view, self._cursor, self._found = view, cursor, found
        self._replaced: dict[str, list[str]] = {}

    def fields(self) -> Iterator[Widget]:
        stem = self._view.transcript.path.name.partition(".")[0].strip("-") or "transcript"
        yield self.field("out", "To file", f"{stem}-{'repro' if self._found else 'excerpt'}.jsonl")
        if self._found:
            yield self.field("turns", "Turns", placeholder="the slice that the bisect found; or type A:B")
        else:
            yield self.field(
                "turns", "Turns", f"{max(1, self._cursor - _TURNS_BEFORE_CURSOR)}:{self._cursor}"
            )
        yield Tick("Redact keys, passwords, addresses and home paths", True, id="redact")
        yield Tick("Replace an existing file", id="force")

    def outlook(self) -> str:
        if found := self._slice():
            what = f"the history at turn {found[1].turn}, the task and the violating turn"
        else:
            what = "the context at turn {} and the turns up to {}".format(*self._turns())
        return f"Writes {what} to {self._out().absolute()}, with the ledger beside it.\n{self._preview()}"

    def submit(self) -> str:
        view, out, force, redact = (
            self._view,
            self._out(),
            self.is_checked("force"),
            self.is_checked("redact"),
        )
        if found := self._slice():
            return export_slice(*found, out, force, redact).sentence
        return export_turns(view.diagnosis, view.thread, *self._turns(), out, force, redact).sentence

    def _preview(self) -> str:
        if not self.is_checked("redact"):
            return "Nothing is redacted."
        if (key := self.value("turns")) not in self._replaced:
            view, found = self._view, self._slice()
            self._replaced[key] = (
                preview_slice(*found) if found else preview_turns(view.diagnosis, view.thread, *self._turns())
            )
        replaced = self._replaced[key]
        more = [f"and {len(replaced) - _MOST_PREVIEWED} more"] * (len(replaced) > _MOST_PREVIEWED)
        return "\n  ".join(
            [f"Replaces {counted(len(replaced), 'value')}.", *replaced[:_MOST_PREVIEWED], *more]
        )

    def _turns(self) -> tuple[int, int]:
        return parse_turns(self.value("turns"), self._view.thread)

    def _slice(self) -> tuple[Incident, Slice] | None:
        return None if self.value("turns") else self._found

    def _out(self) -> Path:
        if not self.value("out"):
            raise LapseError("name the file to write")
        out = typed_path(self.value("out"))
        check_destination(self._view.diagnosis, out, self.is_checked("force"))
        return out
