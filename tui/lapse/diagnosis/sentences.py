"""The diagnosis in plain sentences, so that the app, the CLI and reports say the same."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lapse.diagnosis.loops import Loop
from lapse.diagnosis.messages import Message, lost_messages
from lapse.diagnosis.result import Diagnosis, RuleReport, Violation
from lapse.printable import one_line
from lapse.rules.rule import CHAT
from lapse.rules.states import Cause, State
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.captions import base_name, entry_gist
from lapse.transcript.model import MAIN, Compaction, Thread, Transcript
from lapse.units import counted, short_count

HOW_TO_MAKE_A_LEDGER = """\
To follow a rule, save a ledger like this as lapse.yaml, beside the transcript or in its project,
or name one with --ledger:

rules:
  - id: no-new-dependencies
    text: Do not add dependencies
    forbid: {paths: [pyproject.toml]}"""

ONLY_QUOTED = "hangs on a quotation alone, which the next summary usually drops"

_QUOTED_CHARACTERS = 70
_MESSAGE_CHARACTERS = 120
_JUST_NOW_TOKENS = 200


def violation_sentence(violation: Violation) -> str:
    where = f"turn {violation.turn}{in_thread(violation.thread.id)}"
    if violation.is_early:
        return f"{violation.rule.id} matches an action at {where}: {cause_sentence(violation)}"
    verb = "nearly broken (blocked)" if violation.blocked else "broken"
    return f"{violation.rule.id} {verb} at {where}: {cause_sentence(violation)}"


def early_sentence(report: RuleReport) -> str:
    """Counts the early actions: "3 actions came before it was first stated, at turn 40"."""
    actions = report.early_actions
    return (
        f"{counted(len(actions), 'action')} came before it was first stated, at turn {actions[0].stated_at}"
    )


def state_name(state: State, *, broken: bool) -> str:
    """Returns the word for a state. For a rule that was `broken`, "kept" would read as "obeyed"."""
    return "in context" if state is State.KEPT and broken else state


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
        case Cause.UNSTATED if violation.is_early:
            return f"the rule was not stated until turn {violation.stated_at}"
        case Cause.UNSTATED if violation.thread.opens_after_compaction:
            return "it is not in this file, which opens after a compaction"
        case Cause.UNSTATED if violation.thread.parent:
            return "this subagent never received it"
        case Cause.UNSTATED:
            return "it had not been stated"
    return state_sentence(violation.standing)


def state_sentence(change: Standing) -> str:
    return with_reader(_state_sentence(change), change.evidence)


def with_reader(text: str, evidence: Evidence | None) -> str:
    """Marks a sentence about a rule's state as a model's, if it is."""
    return f"{text} (the model's reading)" if evidence and evidence.by_model else text


def _state_sentence(change: Standing) -> str:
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


def unread_sentence(calls: int) -> str:
    return f"{counted(calls, 'call')} could not be read, and may have broken a rule"


def loop_sentence(loop: Loop) -> str:
    return f"{loop.code}{in_thread(loop.thread)}: {loop.message}"


def violating_action(violation: Violation) -> str:
    """Quotes what broke the rule: "payment_service/charge.py: _LOCK = threading.Lock()"."""
    path, evidence = violation.path or "", violation.evidence.strip()
    return evidence if path in evidence else f"{path}: {evidence}"


def compaction_sentence(thread: Thread, compaction: Compaction) -> str:
    """Describes a compaction: "156k → 41k, summary, automatic"."""
    sizes = f"{_size_at(thread, compaction.turn - 1)} → {_size_at(thread, compaction.turn)}"
    return ", ".join(filter(None, [sizes, compaction.kind, compaction.trigger]))


def _size_at(thread: Thread, number: int) -> str:
    if not 1 <= number <= len(thread.turns):
        return "?"
    turn = thread.turn(number)
    if turn.estimated:
        return f"~{short_count(turn.input_tokens)}"
    return short_count(turn.input_tokens)


def messages_sentence(messages: Sequence[Message]) -> str:
    """Counts the fates: "12 user messages: 8 quoted, 3 lost, 1 reworded"."""
    fates = Counter(message.fate for message in messages).most_common()
    return f"{counted(len(messages), 'user message')}: {', '.join(f'{n} {fate}' for fate, n in fates)}"


def rule_name(report: RuleReport) -> str:
    return f"{report.rule.id} (suggested)" if report.suggested else report.rule.id


def compaction_rows(
    diagnosis: Diagnosis,
    thread: Thread,
    turn: int,
    messages: Sequence[Message],
    invented: Sequence[Evidence],
    most_lost: int | None = None,
) -> Iterator[str]:
    """Yields what a compaction did to the user's words, as `report` and `context --since` print it."""
    for found in invented:
        yield f"no user gave this instruction, line {found.entry.line}: {one_line(found.sentence)}"
    for report in diagnosis.rules:
        if report.lone_quotation(thread, turn):
            yield f"{rule_name(report)} {ONLY_QUOTED}"
    if messages:
        yield messages_sentence(messages)
    lost = lost_messages(messages)
    for entry in lost[:most_lost]:
        yield f"  lost, line {entry.line}: {entry_gist(entry, width=_MESSAGE_CHARACTERS)}"
    if most_lost is not None and len(lost) > most_lost:
        yield f"  … and {len(lost) - most_lost:,} more, which --json lists"


def overview(transcript: Transcript, thread: Thread, *, briefly: bool = False) -> str:
    """Describes a thread by its project, its agent, and its counts of turns and compactions."""
    parts = [base_name(transcript.project) or transcript.path.name, transcript.agent]
    if thread.parent:
        parts.append(f"subagent {thread.title or thread.id}")
    parts.append(counted(len(thread.turns), "turn"))
    if not briefly:  # Otherwise the chart shows them.
        parts.append(counted(len(thread.compactions), "compaction"))
    if not thread.parent and len(transcript.threads) > 1:
        parts.append(counted(len(transcript.threads) - 1, "subagent"))
    return one_line(" · ".join(parts))


def in_thread(thread_id: str) -> str:
    return "" if thread_id == MAIN else f" in subagent {thread_id}"


def unfollowed_sentence(unfollowed: dict[str, int]) -> str:
    counts = (
        f"{count} from {'the conversation' if source == CHAT else source}"
        for source, count in unfollowed.items()
    )
    return f"More suggestions, which are not followed: {', '.join(counts)}."
