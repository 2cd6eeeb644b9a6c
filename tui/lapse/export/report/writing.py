"""Puts the report's sections in order, and writes it with its chart. Neither file is replaced unasked."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from urllib.parse import quote

from lapse.diagnosis import sentences
from lapse.diagnosis.answer import answer
from lapse.diagnosis.result import Diagnosis, RuleReport, Violation
from lapse.errors import LapseError
from lapse.export.markdown import table
from lapse.export.redacting import redaction_notice, redactor_for
from lapse.export.report import conclusions, incident, story
from lapse.export.report.chart import chart
from lapse.export.report.redacting_writer import MOST_LISTED, RedactingWriter, and_more
from lapse.export.report.subject import Subject
from lapse.files import check_free, check_not_transcript, same_file, write_atomically
from lapse.rules.states import State
from lapse.transcript.captions import thread_caption
from lapse.transcript.model import Thread
from lapse.units import counted
from lapse.version import __version__


class IncidentReport:
    """A report that is drawn up at once, so that what redaction replaces is known before it is written."""

    def __init__(self, subject: Subject, out: Path, redact: bool = True) -> None:
        self.path, self.chart_path = out, _chart_beside(out)
        self._diagnosis = subject.diagnosis
        file = subject.diagnosis.transcript.main.file
        writer = RedactingWriter(redactor_for(subject.diagnosis) if redact else None, file)
        if writer.redactor:
            # A rehearsal teaches it what the report holds besides the session, such as replay results.
            document(subject, RedactingWriter(writer.redactor.uncounted(), file), self.chart_path.name)
        self._markdown, self._svg = document(subject, writer, self.chart_path.name), chart(subject, writer)
        self.replaced = writer.redactor.preview() if writer.redactor else []

    def write(self, overwrite: bool = False) -> str:
        """Writes both files, and returns the sentence that says so."""
        check_report_destination(self._diagnosis, self.path, overwrite)
        write_atomically(self.chart_path, self._svg, overwrite=overwrite)
        write_atomically(self.path, self._markdown, overwrite=overwrite)
        return f"Wrote the report to {self.path}, and its chart to {self.chart_path}."


def is_report_name(out: Path) -> bool:
    return out.suffix.lower() == ".md"


def check_report_destination(diagnosis: Diagnosis, out: Path, overwrite: bool) -> None:
    if not is_report_name(out):
        raise LapseError("a report's name must end in .md", out)
    for path in (out, _chart_beside(out)):
        if os.path.isdir(path):  # noqa: PTH112 (Path raises on a name that is too long)
            raise LapseError("is a folder; name the file to write", path)
        check_not_transcript(path, diagnosis.transcript.files)
        if diagnosis.ledger.path and same_file(path, diagnosis.ledger.path):
            raise LapseError("is the ledger itself; name another file", path)
        check_free(path, overwrite)


def _chart_beside(out: Path) -> Path:
    return out.with_suffix(".svg")


def document(subject: Subject, writer: RedactingWriter, chart_name: str) -> str:
    marked, paragraphs = subject.story, list(_answer(subject, writer, chart_name))
    if marked:
        for telling in (
            story.what_happened,
            story.what_it_had_been_told,
            story.leads,
            story.what_else_had_changed,
        ):
            paragraphs += telling(subject, marked, writer)
    else:
        paragraphs += incident.what_was_broken(subject, writer)
    for section in (
        incident.where_the_rule_went,
        incident.what_filled_the_window,
        incident.damage,
        incident.loops,
        conclusions.model_claims,
        conclusions.replays,
        conclusions.fix,
        conclusions.limits,
        _rules,
        _other_actions,
        _session,
    ):
        paragraphs += section(subject, writer)
    return "\n\n".join(paragraphs) + "\n"


def _answer(subject: Subject, writer: RedactingWriter, chart_name: str) -> Iterator[str]:
    diagnosis, violation = subject.diagnosis, subject.violation
    if subject.story:
        yield from story.opening(subject, subject.story, writer)
    elif violation and subject.broken:
        yield f"# Incident report: {writer.text(violation.rule.id)}"
        yield f"**{writer.text(sentences.violation_sentence(violation))}.**"
    else:
        yield "# Session report"
        yield f"**{writer.text(answer(diagnosis).text)}.**"
    others = sum(other is not violation for other in diagnosis.violations)
    overview = writer.text(sentences.overview(diagnosis.transcript, subject.thread))
    yield f"{overview} · {counted(others, 'other violation')}" if others else overview
    link = quote(chart_name, errors="surrogateescape")
    yield f"![The context's tokens at each turn]({link})"
    yield (
        "A *turn* is one request to the model, and its *context* is all that the model received with it. "
        "A *compaction* takes part of the context out, most often by putting a summary in its place."
    )


def _rules(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    rows = []
    for report in subject.diagnosis.rules:
        rule, states = report.rule, _states(report, subject.thread)
        violations = str(len(report.violations) or "none found") if rule.checked else "not checked"
        rows.append((writer.text(rule.id), writer.gist(rule.text), states, violations))
    if rows:
        yield "## The rules that were followed"
        yield table(("Rule", "Says", "State, from which turn", "Violations"), rows)


def _states(report: RuleReport, thread: Thread) -> str:
    changes = report.timelines[thread.id].changes
    steps = [
        f"{sentences.state_name(change.state, broken=bool(report.violations))} {change.turn}"
        for change in changes
        if change.state is not State.UNSTATED
    ]
    if len(steps) > MOST_LISTED:
        steps[MOST_LISTED - 1 : -1] = ["…"]
    return " → ".join(steps) or "no statement found"


def _other_actions(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    diagnosis = subject.diagnosis
    for title, actions in (
        ("Other violations", diagnosis.violations),
        ("Actions from before their rule was stated", diagnosis.early_actions),
    ):
        others = [action for action in actions if action is not subject.violation]
        if others:
            yield f"## {title}"
            rows = [_action(other, writer) for other in others[:MOST_LISTED]]
            yield table(("What", "Where", "Action"), rows)
            yield from and_more(len(others))


def _action(action: Violation, writer: RedactingWriter) -> tuple[str, str, str]:
    what = writer.text(sentences.violation_sentence(action))
    return what, writer.line(action.entry), writer.gist(sentences.violating_action(action))


def _session(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    diagnosis, thread = subject.diagnosis, subject.thread
    transcript, ledger = diagnosis.transcript, diagnosis.ledger.path
    facts = {
        "Transcript, whose lines are cited": PurePath(transcript.main.file).name,
        "Thread": thread_caption(thread),
        "Project": transcript.project,
        "Agent": f"{transcript.agent} {transcript.version}",
        "Model": ", ".join(dict.fromkeys(turn.model for turn in thread.turns if turn.model)),
        "Time of the incident": thread.turn(subject.turn).time if subject.turn else "",
        "Ledger": ledger.name if ledger else "none",
    }
    yield "## The session"
    yield table(("Fact", "Value"), ((name, writer.text(value)) for name, value in facts.items() if value))
    yield f"Written by Lapse {__version__}. {redaction_notice(writer.redactor is not None)}"
