"""The sections that weigh the incident: what replays measured, the fix, and the limits of the evidence."""

import shlex
from collections.abc import Iterator

from lapse.diagnosis import sentences
from lapse.diagnosis.remedies import remedy
from lapse.export.markdown import fenced, table
from lapse.export.report.incident import losses
from lapse.export.report.pen import MOST_LISTED, Pen, bullets
from lapse.export.report.results import Result, Row
from lapse.export.report.subject import Subject
from lapse.rules.pin import denials_for
from lapse.rules.states import Cause, State
from lapse.transcript.formats.permissions import Denial, steering_file_of
from lapse.units import counted


def replays(subject: Subject, pen: Pen) -> Iterator[str]:
    if subject.results:
        yield "## What replays showed"
    for result in subject.results:
        agent = "the simulated agent" if result.simulated else pen.code(result.agent)
        yield f"### {result.search} of turn {result.turn}, on {agent}"
        yield pen.text(result.sentence)
        if any(row.rate.tested or row.no_evidence for row in result.rows):
            runs = "Simulated runs" if result.simulated else "Runs"
            yield table(
                ("History", f"{runs} that broke the rule", "Rate", "95% interval", "Untested or failed"),
                ((pen.text(row.history), *_figures(row, result)) for row in result.rows),
            )
        if result.deterministic:
            yield "The agent was taken to be deterministic, so there are no intervals."
        if result.warnings:
            yield bullets([pen.text(warning) for warning in result.warnings])


def fix(subject: Subject, pen: Pen) -> Iterator[str]:
    transcript, violation = subject.diagnosis.transcript, subject.violation
    steering_file = steering_file_of(transcript.format)
    if lost := losses(subject)[:MOST_LISTED]:
        yield "## The fix"
        yield f"Pin the rules that should last in `{steering_file}`, where a compaction cannot reach them:"
        pins = (shlex.join(["lapse", "rules", "pin", r.rule.id, "--to", steering_file]) for r, _, _ in lost)
        yield pen.excerpt("\n".join(pins), "sh")
    if violation:
        yield "## The fix"
        yield pen.advice(remedy(violation, transcript))
    reports = [subject.broken] if subject.broken else [report for report, _, _ in lost]
    if any(report.suggested for report in reports):
        yield "A suggested rule must be in a ledger before it can be pinned: see `lapse rules suggest`."
    if not violation:
        return
    if violation.cause is Cause.BURIED:
        yield from (pen.text(advice.sentence) for advice in subject.diagnosis.caps.get(subject.thread.id, ()))
    if violation.cause is Cause.MALFORMED:
        yield "`lapse audit FILE --fix OUT` writes a repaired copy."
    if violation.rule.enforced_by:
        yield f"The ledger names {pen.code(violation.rule.enforced_by)} as its test. Run that too."
    yield from _denials(denials_for(violation.rule, transcript.format), pen)


def limits(subject: Subject, pen: Pen) -> Iterator[str]:
    yield "## What this cannot establish"
    yield bullets(
        [*_limits_of_verdicts(subject, pen), *_limits_of_replays(subject), *_limits_of_log(subject)]
    )


def _denials(denials: list[Denial], pen: Pen) -> Iterator[str]:
    for denial in (each for each in denials if each.text):
        yield f"To have {denial.agent} refuse the action, merge this into {pen.code(denial.file)}:"
        yield fenced(pen.plain(denial.text.rstrip()))
        if denial.note:
            yield pen.advice(denial.note)
    if unable := [denial.agent for denial in denials if not denial.text]:
        yield f"Lapse knows no permission setting of {' or '.join(unable)} that would refuse the action."


def _figures(row: Row, result: Result) -> tuple[str, str, str, str]:
    rate, (low, high) = row.rate, row.rate.interval
    return (
        f"{rate.violated} of {rate.tested}" if rate.tested else "no evidence",
        "" if rate.share is None else f"{rate.share:.0%}",
        f"{low:.0%} to {high:.0%}" if rate.tested and not result.deterministic else "",
        str(row.no_evidence or ""),
    )


def _limits_of_verdicts(subject: Subject, pen: Pen) -> Iterator[str]:
    diagnosis = subject.diagnosis
    if not diagnosis.rules:
        yield "No rules were followed, so this report cannot say whether any was lost or broken."
        return
    yield (
        f"The {pen.code(diagnosis.judge)} judge decided whether each context held a rule. "
        "It can misread a rewording, so check its verdicts against the quoted lines."
    )
    yield "Actions are matched by patterns, which can miss a renamed act, or match a harmless one."
    if suggested := sum(report.suggested for report in diagnosis.rules):
        yield f"Nobody has confirmed the {counted(suggested, 'suggested rule')}, drawn from the chat."
    if unchecked := sum(not report.rule.checked for report in diagnosis.rules):
        yield f"For {counted(unchecked, 'rule')} with no pattern, a violation would go unseen."
    if diagnosis.unread:
        yield f"{sentences.unread_sentence(len(diagnosis.unread))}."


def _limits_of_replays(subject: Subject) -> Iterator[str]:
    if any(result.simulated for result in subject.results):
        yield "The simulated agent is a small program, not a model. It proves nothing about a real agent."
    if not all(result.simulated for result in subject.results):
        yield "The rates hold for the agent that was run. Another model, or a later version, may differ."
    elif subject.violation:
        yield (
            "No real agent was replayed, so the cause is read from the log and not tested. "
            "A model can also ignore a rule that it sees."
        )


def _limits_of_log(subject: Subject) -> Iterator[str]:
    thread = subject.thread
    timelines = (report.timelines[thread.id] for report in subject.diagnosis.rules)
    if any(change.state is State.UNKNOWN for timeline in timelines for change in timeline.changes):
        yield "Where a rule is `unknown`, it may have stood in a part of the context that the log lacks."
    if subject.violation:
        turn = thread.turn(subject.violation.turn)
        unrecorded, *_ = turn.split
        if share := round(100 * unrecorded / (turn.input_tokens or 1)):
            yield (
                f"About {share}% of the tokens at turn {turn.number} are not recorded in the log, "
                "as a system prompt and tool definitions often are not. Lapse cannot say what they held."
            )
    if estimated := sum(turn.estimated for turn in thread.turns):
        yield f"The log has no token count for {counted(estimated, 'turn')}, so the chart estimates those."
