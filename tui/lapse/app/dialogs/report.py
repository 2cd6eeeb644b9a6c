"""Asks where to write the incident report, and writes it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Form, Tick, typed_path
from lapse.app.investigation.searching import Search
from lapse.app.investigation.view import View
from lapse.errors import LapseError
from lapse.export.report import IncidentReport, check_report_destination, subject_of
from lapse.units import counted

_MOST_PREVIEWED = 4


class ReportForm(Form[str]):
    """Gives the sentence that says what was written. The latest search decides which incident is meant."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, view: View, searches: Sequence[Search]) -> None:
        super().__init__("Write the incident report", "Write")
        results = [result for search in searches for result in search.results]
        subject = subject_of(view.diagnosis, view.thread, results[::-1])
        self._subject = subject.with_results([result for result in results if subject.covers(result)])
        self._left_out = len(results) - len(self._subject.results)
        self._usual_name = f"{view.transcript.path.name.partition('.')[0].strip('-') or 'incident'}-report.md"

    def fields(self) -> Iterator[Widget]:
        yield self.field("out", "To file", self._usual_name)
        yield Tick("Redact keys, passwords, addresses and home paths", True, id="redact")
        yield Tick("Replace existing files", id="force")

    def outlook(self) -> str:
        violation, results = self._subject.violation, self._subject.results
        about = f"{violation.rule.id} at turn {violation.turn}" if violation else "this session"
        lines = [f"Writes a report on {about} to {self._out().absolute()}, with the chart beside it."]
        lines.append(f"It holds {counted(len(results), 'replay result')}.")
        if self._left_out:
            lines[-1] += f" It leaves out {self._left_out} about another incident."
        return "\n".join([*lines, self._preview if self.is_checked("redact") else "Nothing is redacted."])

    def submit(self) -> str:
        report = IncidentReport(self._subject, self._out(), self.is_checked("redact"))
        return report.write(self.is_checked("force"))

    @cached_property
    def _preview(self) -> str:
        replaced = IncidentReport(self._subject, Path(self._usual_name)).replaced
        more = [f"and {len(replaced) - _MOST_PREVIEWED} more"] * (len(replaced) > _MOST_PREVIEWED)
        return "\n  ".join(
            [f"Replaces {counted(len(replaced), 'value')}.", *replaced[:_MOST_PREVIEWED], *more]
        )

    def _out(self) -> Path:
        if not self.value("out"):
            raise LapseError("name the file to write")
        out = typed_path(self.value("out"))
        check_report_destination(self._subject.diagnosis, out, self.is_checked("force"))
        return out
