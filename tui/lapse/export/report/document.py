"""The report's Markdown: the answer, the facts of the session, and the other sections in order."""

from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import quote

from lapse.diagnosis import sentences
from lapse.diagnosis.result import RuleReport
from lapse.export.markdown import table
from lapse.export.report import conclusions, incident
from lapse.export.report.pen import MOST_LISTED, Pen, and_more
from lapse.export.report.subject import Subject
from lapse.rules.states import State
from lapse.transcript.captions import thread_caption
from lapse.transcript.model import Thread
from lapse.units import counted
from lapse.version import __version__


def document(subject: Subject, pen: Pen, chart_name: str) -> str:
    sections = (
        incident.what_was_broken,
        incident.where_the_rule_went,
        incident.what_filled_the_window,
        incident.damage,
        incident.loops,
        conclusions.replays,
        conclusions.fix,
        conclusions.limits,
        _rules,
        _other_violations,
        _session,
    )
    paragraphs = [
        *_answer(subject, pen, chart_name),
        *(p for section in sections for p in section(subject, pen)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _answer(subject: Subject, pen: Pen, chart_name: str) -> Iterator[str]:
    diagnosis, violation = subject.diagnosis, subject.violation
    if violation and subject.broken:
        yield f"# Incident report: {pen.text(violation.rule.id)}"
        answer = "Suggested rule " * subject.broken.suggested + sentences.violation_sentence(violation)
    else:
        yield "# Session report"
        answer = sentences.answer(diagnosis).text
    yield f"**{pen.text(answer)}.**"
    others = len(diagnosis.violations) - 1
    yield pen.text(sentences.overview(diagnosis.transcript, subject.thread)) + (
        f" · {counted(others, 'other violation')}" if others > 0 else ""
    )
    link = quote(chart_name, errors="surrogateescape")
    yield f"![The context's tokens at each turn, and each rule's state]({link})"
    yield (
        "A *turn* is one request to the model, and its *context* is all that the model received with it. "
        "A *compaction* takes part of the context out, most often by putting a summary in its place."
    )


def _rules(subject: Subject, pen: Pen) -> Iterator[str]:
    if subject.diagnosis.rules:
        yield "## The rules that were followed"
        yield table(
            ("Rule", "Says", "State, from which turn", "Violations"),
            (
                (
                    pen.text(report.rule.id) + " (suggested)" * report.suggested,
                    pen.gist(report.rule.text),
                    _course(report, subject.thread),
                    f"{len(report.violations) or 'none found'}" if report.rule.checked else "not checked",
                )
                for report in subject.diagnosis.rules
            ),
        )


def _course(report: RuleReport, thread: Thread) -> str:
    changes = report.timelines[thread.id].changes
    steps = [f"{change.state} {change.turn}" for change in changes if change.state is not State.UNSTATED]
    if len(steps) > MOST_LISTED:
        steps[MOST_LISTED - 1 : -1] = ["…"]
    return " → ".join(steps) or "never stated"


def _other_violations(subject: Subject, pen: Pen) -> Iterator[str]:
    if others := [
        violation for violation in subject.diagnosis.violations if violation is not subject.violation
    ]:
        yield "## Other violations"
        yield table(
            ("What", "Where", "Action"),
            (
                (pen.text(sentences.violation_sentence(v)), pen.line(v.entry), pen.gist(sentences.offence(v)))
                for v in others[:MOST_LISTED]
            ),
        )
        yield from and_more(len(others))


def _session(subject: Subject, pen: Pen) -> Iterator[str]:
    diagnosis, thread = subject.diagnosis, subject.thread
    transcript, ledger = diagnosis.transcript, diagnosis.ledger.path
    facts = {
        "Transcript, whose lines are cited": PurePath(transcript.main.file).name,
        "Thread": thread_caption(thread),
        "Project": transcript.project,
        "Agent": f"{transcript.agent} {transcript.version}",
        "Model": ", ".join(dict.fromkeys(turn.model for turn in thread.turns if turn.model)),
        "Time of the violation": thread.turn(subject.violation.turn).time if subject.violation else "",
        "Ledger": ledger.name if ledger else "none",
    }
    yield "## The session"
    yield table(("Fact", "Value"), ((name, pen.text(value)) for name, value in facts.items() if value))
    yield f"Written by Lapse {__version__}. " + (
        "Keys, passwords, email addresses and home paths were replaced wherever a pattern found them."
        if pen.redactor
        else "**Nothing here was redacted.**"
    )
