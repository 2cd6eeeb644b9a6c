"""A rule's story in one thread: who stated it, each restatement, each loss, and what ended it."""

from typing import NamedTuple

from lapse.diagnosis.result import RuleReport
from lapse.rules.states import State
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread

_AUTHORS = {Kind.SUMMARY: "a summary", Kind.RESULT: "a tool result", Kind.SYSTEM: "the system prompt"}


class Moment(NamedTuple):
    turn: int
    state: State
    what: str
    evidence: Evidence | None


def lifetime(report: RuleReport, thread: Thread) -> list[Moment]:
    timeline = report.timelines[thread.id]
    moments = [
        Moment(
            s.turn,
            State.KEPT,
            f"{'restated' if n else 'stated'} by {author(s.evidence.entry, thread)}",
            s.evidence,
        )
        for n, s in enumerate(timeline.statements)
    ]
    moments += [
        Moment(change.turn, change.state, _change(report, change, thread), change.evidence)
        for change in timeline.changes
        if change.state not in (State.KEPT, State.UNSTATED)
    ]
    return sorted(moments, key=lambda moment: moment.turn)


def author(entry: Entry, thread: Thread) -> str:
    if entry.is_human:
        return "the parent agent" if thread.parent else "the user"
    if entry.kind is Kind.STEERING:
        return entry.name.replace("\n", ", ") or "a steering file"
    return (
        "the agent"
        if entry.role == "assistant" and entry.kind is not Kind.SUMMARY
        else _AUTHORS.get(entry.kind, "the harness")
    )


def _change(report: RuleReport, change: Standing, thread: Thread) -> str:
    by = author(change.evidence.entry, thread) if change.evidence else ""
    match change.state:
        case State.LIFTED:
            return (
                "lifted by the user"
                if by
                else f"lifted by the ledger, from {report.rule.until:%Y-%m-%d %H:%M %Z}"
            )
        case State.CONTRADICTED:
            return f"contradicted by {by}; no user said so"
        case State.WEAKENED:
            return f"weakened by {by}"
        case State.DROPPED:
            return f"dropped; last held by {by}"
        case State.UNKNOWN:
            return "unknown: the log lacks " + ("part of the context" if by else report.rule.source)
    return f"unsure: something close, by {by}"
