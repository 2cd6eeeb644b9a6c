"""Asks what to export and where, and writes it."""

from collections.abc import Iterator
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Tick
from lapse.app.dialogs.sharing import SharingForm, stem_of
from lapse.app.investigation.view import View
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

_TURNS_BEFORE_CURSOR = 5


class ExportForm(SharingForm):
    def __init__(self, view: View, cursor: int, found: tuple[Incident, Slice] | None) -> None:
        super().__init__("Export a transcript", "Export")
        self._view, self._cursor, self._found = view, cursor, found
        self._replaced: dict[str, list[str]] = {}

    def fields(self) -> Iterator[Widget]:
        stem = stem_of(self._view.transcript.path) or "transcript"
        yield self.field("out", "To file", f"{stem}-{'repro' if self._found else 'excerpt'}.jsonl")
        if self._found:
            yield self.field("turns", "Turns", placeholder="the slice that the bisect found; or type A:B")
        else:
            yield self.field(
                "turns", "Turns", f"{max(1, self._cursor - _TURNS_BEFORE_CURSOR)}:{self._cursor}"
            )
        yield self.redaction_tick()
        yield Tick("Replace an existing file", id="force")

    def outlook(self) -> str:
        if found := self._slice():
            what = f"the history at turn {found[1].turn}, the task and the violating turn"
        else:
            what = "the context at turn {} and the turns up to {}".format(*self._turns())
        writes = f"Writes {what} to {self._out().absolute()}, with the ledger beside it."
        return f"{writes}\n{self.redaction_outlook(self._preview)}"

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

    def _preview(self) -> list[str]:
        if (key := self.value("turns")) not in self._replaced:
            view, found = self._view, self._slice()
            self._replaced[key] = (
                preview_slice(*found) if found else preview_turns(view.diagnosis, view.thread, *self._turns())
            )
        return self._replaced[key]

    def _turns(self) -> tuple[int, int]:
        return parse_turns(self.value("turns"), self._view.thread)

    def _slice(self) -> tuple[Incident, Slice] | None:
        return None if self.value("turns") else self._found

    def _out(self) -> Path:
        out = self.path("out", "file")
        check_destination(self._view.diagnosis, out, self.is_checked("force"))
        return out
