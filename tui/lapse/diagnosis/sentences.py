"""The diagnosis in plain sentences, so that the app, the CLI and reports say the same."""

from typing import Literal, NamedTuple

from lapse.diagnosis.loops import Loop
from lapse.diagnosis.result import Diagnosis, Violation
from lapse.printable import one_line
from lapse.rules.rule import Rule
from lapse.rules.states import LOST, Cause, State
from lapse.rules.timeline import Standing
from lapse.transcript.captions import base_name
from lapse.transcript.model import MAIN, Compaction, Thread, Transcript
from lapse.units import counted, short_count

HOW_TO_MAKE_A_LEDGER = """\
To follow a rule, save a ledger like this as lapse.yaml, beside the transcript or in its project,
or name one with --ledger:

rules:
  - id: no-new-dependencies
    text: Do not add dependencies
    forbid: {paths: [pyproject.toml]}"""

SIGNS = {"broken": "✗", "lost": "!", "unclear": "?", "fine": "✓"}

Tone = Literal["broken", "lost", "unclear", "fine"]

_WORTH_TELLING: list[tuple[Tone, frozenset[State]]] = [
    ("lost", LOST),
    ("unclear", frozenset({State.UNKNOWN, State.UNSURE})),
]
_QUOTED_CHARACTERS = 70
_JUST_NOW_TOKENS = 200


class Answer(NamedTuple):
    """The one thing to know first, and the turn that shows it."""

    tone: Tone
    text: str
    thread: str = MAIN
    turn: int = 0


def answer(diagnosis: Diagnosis) -> Answer:
    def label(rule: Rule) -> str:
        return "Suggested rule " if any(r.suggested for r in diagnosis.rules if r.rule is rule) else ""

    if first := diagnosis.incident:
        others = len(diagnosis.violations) - 1
        text = label(first.rule) + violation_sentence(first) + (f" (+{others} more)" if others else "")
        return Answer("broken", text, first.thread.id, first.turn)
    for tone, states in _WORTH_TELLING:
        for report in diagnosis.rules:
            for thread_id, timeline in report.timelines.items():
                if change := next((c for c in timeline.changes if c.state in states), None):
                    name = label(report.rule) + report.rule.id + _in_thread(thread_id)
                    since = "no violation" if report.rule.checked else "actions not checked"
                    return Answer(tone, f"{name} {state_sentence(change)}; {since}", thread_id, change.turn)
    return _quiet_answer(diagnosis)


def _quiet_answer(diagnosis: Diagnosis) -> Answer:
    if not diagnosis.rules:
        why = "The ledger is empty" if diagnosis.ledger.path else "No ledger"
        return Answer("unclear", f"{why}, so no rules are followed")
    if all(report.suggested for report in diagnosis.rules):
        return Answer(
            "unclear",
            f"No ledger. Following {counted(len(diagnosis.rules), 'suggested rule')}, and none was lost",
        )
    unstated = [r.rule.id for r in diagnosis.rules if not any(t.statements for t in r.timelines.values())]
    unchecked = [report.rule.id for report in diagnosis.rules if not report.rule.checked]
    parts = ["No rule was lost" + ("" if len(unchecked) == len(diagnosis.rules) else " or broken")]
    parts += [f"never stated: {', '.join(unstated)}"] if unstated else []
    parts += [f"not checked against actions: {', '.join(unchecked)}"] if unchecked else []
    if unreceived := [report.rule.id for report in diagnosis.rules if report.unreceived]:
        parts.append(f"a subagent never received: {', '.join(unreceived)}")
    parts += [f"{counted(len(diagnosis.unread), 'command')} could not be read"] if diagnosis.unread else []
    return Answer("unclear" if unstated or diagnosis.unread else "fine", "; ".join(parts))


def violation_sentence(violation: Violation) -> str:
    verb = "nearly broken (blocked)" if violation.blocked else "broken"
    where = f"turn {violation.turn}{_in_thread(violation.thread.id)}"
    return f"{violation.rule.id} {verb} at {where}: {cause_sentence(violation)}"


def cause_sentence(violation: Violation) -> str:
    distance = f"about {short_count(violation.distance)} tokens"
    match violation.cause:
        case Cause.BURIED:
            return f"still in the context, but buried under {distance}"
        case Cause.IGNORED if violation.distance < _JUST_NOW_TOKENS:
            return "ignored, though it had just been stated"
        case Cause.IGNORED:
            return f"ignored, though it stood only {distance} back"
        case Cause.MALFORMED:
            return "still in the context, but the conversation was damaged"
        case Cause.UNSTATED if any(compaction.turn == 1 for compaction in violation.thread.compactions):
            return "it is not in this file, which opens after a compaction"
        case Cause.UNSTATED:
            return "this subagent never received it" if violation.thread.parent else "it had not been stated"
    return state_sentence(violation.standing)


def state_sentence(change: Standing) -> str:
    quoted = f'"{one_line(change.evidence.sentence, _QUOTED_CHARACTERS)}"' if change.evidence else ""
    match change.state:
        case State.WEAKENED:
            return f"weakened to {quoted} at turn {change.turn}"
        case State.CONTRADICTED:
            return f"contradicted at turn {change.turn} by {quoted}, which no user said"
        case State.UNSURE:
            return f"perhaps reworded as {quoted} at turn {change.turn}"
        case State.UNKNOWN if change.evidence:
            return f"unknown from turn {change.turn}: the log lacks part of the context"
        case State.UNKNOWN:
            return "unknown: the log does not record its steering file"
        case State.DROPPED:
            return f"dropped from the context at turn {change.turn}"
    return f"{change.state} at turn {change.turn}"


def unread_sentence(commands: int) -> str:
    return f"{counted(commands, 'command')} may have changed files in ways that could not be read, or checked"


def loop_sentence(loop: Loop) -> str:
    return f"{loop.code}{_in_thread(loop.thread)}: {loop.message}"


def offence(violation: Violation) -> str:
    """payment_service/charge.py: _LOCK = threading.Lock()."""
    path, evidence = violation.path or "", violation.evidence.strip()
    return evidence if path in evidence else f"{path}: {evidence}"


def compaction_sentence(thread: Thread, compaction: Compaction) -> str:
    """156k → 41k, summary, automatic."""
    sizes = [
        ("~" if thread.turns[number - 1].estimated else "")
        + short_count(thread.turns[number - 1].input_tokens)
        if 1 <= number <= len(thread.turns)
        else "?"
        for number in (compaction.turn - 1, compaction.turn)
    ]
    return ", ".join(filter(None, [" → ".join(sizes), compaction.kind, compaction.trigger]))


def overview(transcript: Transcript, thread: Thread) -> str:
    """payments · Claude Code · 84 turns · 2 compactions."""
    parts = [base_name(transcript.project) or transcript.path.name, transcript.agent]
    parts += [f"subagent {thread.title or thread.id}"] if thread.parent else []
    parts += [counted(len(thread.turns), "turn"), counted(len(thread.compactions), "compaction")]
    if not thread.parent and len(transcript.threads) > 1:
        parts.append(counted(len(transcript.threads) - 1, "subagent"))
    return one_line(" · ".join(parts))


def _in_thread(thread_id: str) -> str:
    return "" if thread_id == MAIN else f" in subagent {thread_id}"
