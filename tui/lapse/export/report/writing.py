"""Writes a report and its chart, and replaces neither unasked."""

import os
from pathlib import Path

from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.export.report.chart import chart
from lapse.export.report.document import document
from lapse.export.report.pen import Pen
from lapse.export.report.subject import Subject
from lapse.files import check_free, write_atomically
from lapse.redact import Redactor


class IncidentReport:
    """Drawn up at once, so that what redaction replaces is known before anything is written."""

    def __init__(self, subject: Subject, out: Path, redact: bool = True) -> None:
        self.path, self.chart_path = out, _chart_beside(out)
        self._diagnosis = subject.diagnosis
        transcript = subject.diagnosis.transcript
        pen = Pen(Redactor() if redact else None, transcript.main.file)
        if pen.redactor:
            # A user's name that is known from a home path is also found where it is spelled otherwise.
            pen.redactor.uncounted().text(transcript.project)
        self._markdown, self._svg = document(subject, pen, self.chart_path.name), chart(subject, pen)
        self.replaced = pen.redactor.preview() if pen.redactor else []

    def write(self, overwrite: bool = False) -> str:
        """Gives the sentence that says what was written."""
        check_report_destination(self._diagnosis, self.path, overwrite)
        write_atomically(self.chart_path, self._svg, overwrite=overwrite)
        write_atomically(self.path, self._markdown, overwrite=overwrite)
        return f"Wrote the report to {self.path}, and its chart to {self.chart_path}."


def is_report_name(out: Path) -> bool:
    return out.suffix.lower() == ".md"


def check_report_destination(diagnosis: Diagnosis, out: Path, overwrite: bool) -> None:
    if not is_report_name(out):
        raise LapseError("a report's name must end in .md", out)
    sources = [diagnosis.ledger.path, *(thread.file for thread in diagnosis.transcript.threads)]
    real_sources = {os.path.realpath(source) for source in sources if source}
    for path in (out, _chart_beside(out)):
        if os.path.isdir(path):  # noqa: PTH112 (Path raises on a name that is too long)
            raise LapseError("is a folder; name the file to write", path)
        if os.path.realpath(path) in real_sources:
            raise LapseError("is the ledger or the transcript itself; name another file", path)
        check_free(path, overwrite)


def _chart_beside(out: Path) -> Path:
    return out.with_suffix(".svg")
