"""Asks where to write the incident report, and writes it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Tick
from lapse.app.dialogs.sharing import SharingForm, stem_of
from lapse.app.investigation.searching import Search
from lapse.app.investigation.view import View
from lapse.export.report import IncidentReport, check_report_destination, subject_of
from lapse.units import counted


class ReportForm(SharingForm):
    """The latest search decides which incident is meant."""

    def __init__(self, view: View, searches: Sequence[Search]) -> None:
        super().__init__("Write the incident report", "Write")
        results = [result for search in searches for result in search.results]
        subject = subject_of(view.diagnosis, view.thread, results[::-1])
        self._subject = subject.with_results([result for result in results if subject.covers(result)])
        self._left_out = len(results) - len(self._subject.results)
        self._usual_name = f"{stem_of(view.transcript.path) or 'incident'}-report.md"

    def fields(self) -> Iterator[Widget]:
        yield self.field("out", "To file", self._usual_name)
        yield self.redaction_tick()
        yield Tick("Replace existing files", id="force")

    def outlook(self) -> str:
        violation, results = self._subject.violation, self._subject.results
        about = f"{violation.rule.id} at turn {violation.turn}" if violation else "this session"
        lines = [f"Writes a report on {about} to {self._out().absolute()}, with the chart beside it."]
        lines.append(f"It holds {counted(len(results), 'replay result')}.")
        if self._left_out:
            lines[-1] += f" It leaves out {self._left_out} about another incident."
        return "\n".join([*lines, self.redaction_outlook(lambda: self._replaced)])

    def submit(self) -> str:
        report = IncidentReport(self._subject, self._out(), self.is_checked("redact"))
        return report.write(self.is_checked("force"))

    @cached_property
    def _replaced(self) -> list[str]:
        return IncidentReport(self._subject, Path(self._usual_name)).replaced

    def _out(self) -> Path:
        out = self.path("out", "file")
        check_report_destination(self._subject.diagnosis, out, self.is_checked("force"))
        return out
