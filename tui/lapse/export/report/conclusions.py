"""The sections that weigh the incident: what replays measured, the fix, and the limits of the evidence."""

import shlex
from collections.abc import Iterator

from lapse.diagnosis import sentences
from lapse.diagnosis.remedies import remedy
from lapse.export.markdown import fenced, table
from lapse.export.report import story
from lapse.export.report.incident import losses
from lapse.export.report.redacting_writer import MOST_LISTED, RedactingWriter, and_more, bullets
from lapse.export.report.results import HistoryRate, SearchResult
from lapse.export.report.subject import Subject
from lapse.registry import known_agents
from lapse.rules.denials import denials_for
from lapse.rules.pin_placement import file_for_transcript, pin_command
from lapse.rules.rule import Rule
from lapse.rules.states import Cause, State
from lapse.transcript.permissions import Denial
from lapse.units import counted


def model_claims(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    opinion = subject.diagnosis.opinion
    if not (opinion and opinion.claims):
        return
    yield "## What a model claims"
    for heading, claims in opinion.sections.items():
        rows = []
        for claim in claims[:MOST_LISTED]:
            against = f", against {writer.code(claim.broken)}" if claim.broken else ""
            rows.append(f"{writer.text(claim.place)}: {writer.code(claim.quote)}{against}")
        yield from (f"{heading}:", bullets(rows), *and_more(len(claims)))
    yield opinion.caveat


def replays(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    if subject.results:
        yield "## What replays showed"
    for result in subject.results:
        agent = "the simulated agent" if result.simulated else writer.code(result.agent)
        yield f"### {result.search} of turn {result.turn}, on {agent}"
        yield writer.text(result.sentence)
        if any(row.rate.tested or row.no_evidence for row in result.rows):
            runs = "Simulated runs" if result.simulated else "Runs"
            yield table(
                ("History", f"{runs} that broke the rule", "Rate", "95% interval", "Untested or failed"),
                ((writer.text(row.history), *_figures(row, result)) for row in result.rows),
            )
        if result.deterministic:
            yield "The agent was taken to be deterministic, so there are no intervals."
        if result.warnings:
            yield bullets([writer.text(warning) for warning in result.warnings])


def fix(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    transcript, violation = subject.diagnosis.transcript, subject.violation
    file = file_for_transcript(transcript.format, transcript.project)
    if subject.story and not violation:
        yield from story.fix(subject, subject.story, writer)
        return
    if not violation:
        pins = [pin_command(report.rule.id, file) for report, _, _ in losses(subject)[:MOST_LISTED]]
        if pins:
            yield "## The fix"
            yield f"Pin the rules that should last in `{file}`, where a compaction cannot reach them:"
            yield writer.excerpt("\n".join(pins), "sh")
        return
    yield "## The fix"
    yield writer.advice(remedy(violation, transcript))
    if violation.cause is Cause.BURIED:
        for advice in subject.diagnosis.caps.get(subject.thread.id, ()):
            yield writer.text(advice.sentence)
    if violation.cause is Cause.MALFORMED:
        yield "`lapse audit FILE --fix OUT` writes a repaired copy."
    if violation.rule.enforced_by:
        yield f"The ledger names {writer.code(violation.rule.enforced_by)} as its test. Run that too."
    yield from _guard(violation.rule, transcript.format, writer)
    yield from _denials(
        denials_for(violation.rule, transcript.format, violation.entry, transcript.project), writer
    )


def limits(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    yield "## What this cannot establish"
    of_verdicts = _limits_of_verdicts(subject, writer)
    yield bullets([*of_verdicts, *_limits_of_replays(subject), *_limits_of_log(subject)])


def _guard(rule: Rule, format_name: str, writer: RedactingWriter) -> Iterator[str]:
    agent = next((agent for agent in known_agents() if agent.name == format_name and agent.hooks), None)
    if agent and rule.checked and not rule.forbid.replies:
        yield "The guard restores the rule after each compaction, and denies such a call. Try the rule first:"
        yield writer.excerpt(
            f"lapse rules test -- {shlex.quote(rule.id)}\nlapse guard install --agent {agent.name}", "sh"
        )


def _denials(denials: list[Denial], writer: RedactingWriter) -> Iterator[str]:
    for denial in (each for each in denials if each.text):
        yield f"To have {denial.agent} refuse such actions, merge this into {writer.code(denial.file)}:"
        yield fenced(writer.plain(denial.text.rstrip()))
        if denial.note:
            yield writer.advice(denial.note)
    unable = [denial.agent for denial in denials if not denial.text]
    if unable:
        yield f"Lapse knows no permission setting of {' or '.join(unable)} that would refuse the action."


def _figures(row: HistoryRate, result: SearchResult) -> tuple[str, str, str, str]:
    rate, (low, high), unused = row.rate, row.rate.interval, str(row.no_evidence or "")
    if not rate.tested:
        return "no evidence", "", "", unused
    interval = "" if result.deterministic else f"{low:.0%} to {high:.0%}"
    return f"{rate.violated} of {rate.tested}", f"{rate.share:.0%}", interval, unused


def _limits_of_verdicts(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    diagnosis = subject.diagnosis
    if subject.story and subject.story.is_guess:
        yield "The action was matched to the objection by shared words and recency, so it may be another."
    if subject.story:
        yield "Statements and leads were found by the words that they share, so a rewording can be missed."
    elif not diagnosis.rules:
        yield "No rules were followed, so this report cannot say whether any was lost or broken."
    if not diagnosis.rules:
        return
    yield (
        f"The {writer.code(diagnosis.judge)} judge decided whether each context held a rule. "
        "It can misread a rewording, so check its verdicts against the quoted lines."
    )
    yield "Actions are matched by patterns, which can miss a renamed act, or match a harmless one."
    unchecked = sum(not report.rule.checked for report in diagnosis.rules)
    if unchecked:
        yield f"For {counted(unchecked, 'rule')} with no pattern, a violation would go unseen."
    if diagnosis.unread:
        yield f"{sentences.unread_sentence(len(diagnosis.unread))}."


def _limits_of_replays(subject: Subject) -> Iterator[str]:
    if any(result.simulated for result in subject.results):
        yield "The simulated agent is a small program, not a model. It proves nothing about a real agent."
    if not all(result.simulated for result in subject.results):
        yield "The rates hold for the agent that was run. Another model, or a later version, may differ."
    elif subject.turn:
        yield (
            "No real agent was replayed, so the cause is read from the log and not tested. "
            "A model can also ignore a rule that it sees."
        )


def _limits_of_log(subject: Subject) -> Iterator[str]:
    thread = subject.thread
    timelines = (report.timelines[thread.id] for report in subject.diagnosis.rules)
    if any(change.state is State.UNKNOWN for timeline in timelines for change in timeline.changes):
        yield "Where a rule is `unknown`, it may have stood in a part of the context that the log lacks."
    if subject.turn:
        turn = thread.turn(subject.turn)
        share = round(100 * turn.split.unrecorded / (turn.input_tokens or 1))
        if share:
            yield (
                f"About {share}% of the tokens at turn {turn.number} are not recorded in the log, "
                "as a system prompt and tool definitions often are not. Lapse cannot say what they held."
            )
    estimated = sum(turn.estimated for turn in thread.turns)
    if estimated:
        yield f"The log has no token count for {counted(estimated, 'turn')}, so the chart estimates those."
