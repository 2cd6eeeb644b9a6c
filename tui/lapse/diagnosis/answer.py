"""The answer line: the one thing to know first. It holds only what Lapse is sure of."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lapse.diagnosis.messages import Message, is_unrecorded
from lapse.diagnosis.result import Diagnosis
from lapse.diagnosis.sentences import in_thread, state_sentence, violation_sentence
from lapse.printable import one_line
from lapse.rules.states import LOST, State
from lapse.transcript.model import MAIN, Thread
from lapse.units import counted, turn_ranges

Tone = Literal["broken", "lost", "unclear", "fine", "plain"]
"""`plain` is for facts that pass no verdict."""

SIGNS = {"broken": "✗", "lost": "!", "unclear": "?", "fine": "✓", "plain": "·"}

# With its sign and margins, a line of this many characters fills 80 columns.
_WIDTH = 76
_DOUBTFUL = frozenset({State.UNKNOWN, State.UNSURE})


class Answer(NamedTuple):
    tone: Tone
    text: str
    thread: str = MAIN
    turn: int = 0
    """The turn that shows it, or 0."""
    rule: str = ""
    """The id of the rule that it names, if any."""


def answer(diagnosis: Diagnosis) -> Answer:
    """Returns the worst news there is: a violation, a lost rule, an early action, a doubt, or plain facts."""
    told = diagnosis.for_answer()
    found = (
        _marked(told)
        or _broken(told)
        or _changed(told, "lost", LOST)
        or _early(told)
        or _changed(told, "unclear", _DOUBTFUL)
    )
    if found:
        if any(report.suggested and report.rule.id == found.rule for report in told.rules):
            return found._replace(text=f"Suggested rule {found.text}")
        return found
    if diagnosis.ledger.rules:
        return _nothing_found(diagnosis.accepted())
    return _facts(diagnosis)


def _marked(diagnosis: Diagnosis) -> Answer | None:
    """Tells of the action that the user marked, unless it is a violation, which says more."""
    mark, incident = diagnosis.mark, diagnosis.incident
    if mark is None or not mark.actions_in(diagnosis.transcript):
        return None
    text = f"Incident marked at turn {mark.turn}{in_thread(mark.thread)}"
    if incident and mark.is_of(incident.thread.id, incident.entry.line):
        if not incident.is_early:
            return None
        text += f", before {incident.rule.id} was stated"
    if diagnosis.violations:
        text += f"; {counted(len(diagnosis.violations), 'violation')} elsewhere"
    if mark.note:
        text += f": {one_line(mark.note, 100)}"
    return Answer("broken" if diagnosis.violations else "plain", text, mark.thread, mark.turn)


def _broken(diagnosis: Diagnosis) -> Answer | None:
    first = diagnosis.incident
    if first is None or first.is_early:
        return None
    text = violation_sentence(first)
    if len(diagnosis.violations) > 1:
        text += f" (+{len(diagnosis.violations) - 1} more)"
    return Answer("broken", text, first.thread.id, first.turn, first.rule.id)


def _changed(diagnosis: Diagnosis, tone: Tone, states: frozenset[State]) -> Answer | None:
    """Tells of the first rule that came to be in one of these states."""
    for report in diagnosis.rules:
        # A guess that may or may not have been lost is no answer.
        if report.suggested and tone == "unclear":
            continue
        for thread_id, timeline in report.timelines.items():
            change = next((change for change in timeline.changes if change.state in states), None)
            if change:
                since = _unread(diagnosis) or "no violation"
                if not report.rule.checked:
                    since = "actions not checked"
                text = f"{report.rule.id}{in_thread(thread_id)} {state_sentence(change)}; {since}"
                return Answer(tone, text, thread_id, change.turn, report.rule.id)
    return None


def _early(diagnosis: Diagnosis) -> Answer | None:
    """Points to the last such action, which is the likeliest to have made the user state the rule."""
    for report in diagnosis.rules:
        if report.early_actions:
            last, actions = report.early_actions[-1], counted(len(report.early_actions), "action")
            text = f"{report.rule.id} not broken since stated at turn {last.stated_at}; {actions} came before"
            if diagnosis.unread:
                text = f"{report.rule.id}: {actions} came before it was stated; {_unread(diagnosis)}"
            return Answer("plain", text, last.thread.id, last.turn, report.rule.id)
    return None


def _unread(diagnosis: Diagnosis) -> str:
    return f"{counted(len(diagnosis.unread), 'call')} could not be read" if diagnosis.unread else ""


def _nothing_found(diagnosis: Diagnosis) -> Answer:
    rules = diagnosis.rules
    unstated = [r.rule.id for r in rules if not any(t.statements for t in r.timelines.values())]
    unchecked = [report.rule.id for report in rules if not report.rule.checked]
    unreceived = [report.rule.id for report in rules if report.unreceived]
    parts = ["No rule was lost or broken"]
    if len(unchecked) == len(rules) or diagnosis.unread:
        parts = ["No rule was lost"]
    if unstated:
        parts.append(f"no statement found: {', '.join(unstated)}")
    if unchecked:
        parts.append(f"not checked against actions: {', '.join(unchecked)}")
    if unreceived:
        parts.append(f"a subagent never received: {', '.join(unreceived)}")
    if diagnosis.unread:
        parts.append(f"{_unread(diagnosis)}, and may have broken one")
    return Answer("unclear" if unstated or diagnosis.unread else "fine", "; ".join(parts))


class _MessageCount(NamedTuple):
    """How many of the user's messages the model had before one compaction, and how many it lost."""

    turn: int
    held: int
    lost: int
    is_unknown: bool


def _facts(diagnosis: Diagnosis) -> Answer:
    """Tells of the compactions and the user's messages that each lost, where there is no rule to speak of."""
    main = diagnosis.transcript.main
    counts = [_count(main, turn, messages) for turn, messages in diagnosis.messages.get(MAIN, {}).items()]
    if not counts:
        where = " in the main thread" if any(t.compactions for t in diagnosis.transcript.threads) else ""
        return Answer("plain", f"No compaction{where}: the log shows nothing leaving the context")
    compactions = counted(len(main.compactions), "compaction")
    worst = max(counts, key=lambda count: (count.lost, not count.is_unknown, count.held))
    if any(count.lost or count.is_unknown for count in counts):
        text = _losses(compactions, counts, worst)
    elif len(counts) == 1:
        text = f"{compactions}, at turn {worst.turn}, and no user message was lost"
    else:
        text = f"{compactions}, and no user message was lost"
    return Answer("plain", text, MAIN, worst.turn)


def _count(thread: Thread, turn: int, messages: Sequence[Message]) -> _MessageCount:
    fates = [message.fate for message in messages]
    return _MessageCount(
        turn, len(fates), fates.count("lost"), "unknown" in fates or is_unrecorded(thread, turn)
    )


def _losses(compactions: str, counts: Sequence[_MessageCount], worst: _MessageCount) -> str:
    """Tells of each compaction if the line has room, and otherwise of all together."""
    unknown = turn_ranges([count.turn for count in counts if count.is_unknown and not count.lost], 3)
    if worst.is_unknown and not worst.lost:
        return f"{compactions}: the log does not show what was lost at {unknown}"
    first, *later = [count for count in counts if count.lost] or [worst]
    text = f"{compactions}: turn {first.turn} lost {first.lost} of {counted(first.held, 'user message')}"
    text += "".join(f", turn {count.turn} lost {count.lost} of {count.held}" for count in later)
    is_partial = any(count.is_unknown and not count.lost for count in counts)
    if is_partial:
        text += f"; {unknown} unknown"
    if len(text) <= _WIDTH or not later:
        return text
    total = counted(sum(count.lost for count in counts), "user message")
    if is_partial:
        total = f"at least {total}"
    return f"{compactions} lost {total}, {worst.lost:,} of them at turn {worst.turn}"
