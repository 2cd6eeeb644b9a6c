"""A rule's story in one thread: who stated it, each restatement, each loss, and what ended it."""

from typing import NamedTuple

from lapse.diagnosis.result import RuleReport
from lapse.diagnosis.sentences import with_reader
from lapse.printable import one_line
from lapse.rules.states import State
from lapse.rules.timeline import Evidence, Standing, Statement
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread

_QUOTED_CHARACTERS = 120
_AUTHORS = {Kind.SUMMARY: "a summary", Kind.RESULT: "a tool result", Kind.SYSTEM: "the system prompt"}


class Moment(NamedTuple):
    turn: int
    state: State
    what: str
    evidence: Evidence | None


def lifetime(report: RuleReport, thread: Thread) -> list[Moment]:
    timeline = report.timelines[thread.id]
    statements = list(timeline.statements)
    origin = report.origin
    if origin and not thread.parent and origin.message.turn > len(thread.turns):
        # The log ends on the user's words, so no turn received them.
        statements.append(
            Statement(origin.message.turn, Evidence(origin.sentence.text, origin.message.entry))
        )
    moments = [
        Moment(s.turn, State.KEPT, _stated(report, s.evidence, thread, is_first=not number), s.evidence)
        for number, s in enumerate(statements)
    ]
    moments += [
        Moment(change.turn, change.state, _change(report, change, thread), change.evidence)
        for change in timeline.changes
        if change.state not in (State.KEPT, State.UNSTATED)
    ]
    moments = [moment._replace(what=with_reader(moment.what, moment.evidence)) for moment in moments]
    return sorted(moments, key=lambda moment: moment.turn)


def author(entry: Entry, thread: Thread) -> str:
    if entry.is_from_guard:
        return "the guard"
    if entry.is_human:
        return "the parent agent" if thread.parent else "the user"
    if entry.kind is Kind.STEERING:
        return entry.name.replace("\n", ", ") or "a steering file"
    if entry.role == "assistant" and entry.kind is not Kind.SUMMARY:
        return "the agent"
    return _AUTHORS.get(entry.kind, "the harness")


def _stated(report: RuleReport, evidence: Evidence, thread: Thread, *, is_first: bool) -> str:
    if evidence.entry.is_from_guard:
        return "restored by the guard"
    if evidence.quoted_only:
        return "only quoted by a summary"
    what = f"{'stated' if is_first else 'restated'} by {author(evidence.entry, thread)}"
    origin = report.origin
    if origin and origin.message.entry is evidence.entry and origin.sentence.question:
        return f'{what}, in answer to "{one_line(origin.sentence.question, _QUOTED_CHARACTERS)}"'
    return what


def _change(report: RuleReport, change: Standing, thread: Thread) -> str:
    by = author(change.evidence.entry, thread) if change.evidence else ""
    match change.state:
        case State.LIFTED if by:
            return "lifted by the user"
        case State.LIFTED:
            return f"lifted by the ledger, from {report.rule.until:%Y-%m-%d %H:%M %Z}"
        case State.CONTRADICTED:
            return f"contradicted by {by}; no user said so"
        case State.WEAKENED:
            return f"weakened by {by}"
        case State.DROPPED:
            return f"dropped; last held by {by}"
        case State.UNKNOWN if by:
            return "unknown: the log lacks part of the context"
        case State.UNKNOWN:
            return f"unknown: the log lacks {report.rule.source}"
    return f"unsure: something close, by {by}"


def untraced_sentence(report: RuleReport, thread: Thread) -> str:
    """Says that no statement was found, which does not prove that there was none."""
    if not report.closest or thread.parent:
        return "no statement found in this thread"
    words = one_line(report.closest.sentence.text, _QUOTED_CHARACTERS)
    return f"no statement found; the closest is at line {report.closest.message.entry.line}: {words}"
