"""The incident report: a post-mortem in Markdown, with its chart beside it as SVG."""

from lapse.export.report.results import Result, read_results, result_of
from lapse.export.report.subject import Subject, subject_of
from lapse.export.report.writing import IncidentReport, check_report_destination, is_report_name

__all__ = [
    "IncidentReport",
    "Result",
    "Subject",
    "check_report_destination",
    "is_report_name",
    "read_results",
    "result_of",
    "subject_of",
]
