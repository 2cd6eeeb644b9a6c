"""What is wrong with one history, read from start to end as a provider reads it."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import AuditCode, Thread, Turn

_LONGEST_BLANK = 8
_BROKEN_OFF = ("aborted", "error")
_LAST_MARKS = (*".!?)]}`*|\"'。！？",)
_LIST_ITEM = re.compile(r"\s*(?:[-*]|\d+\.) ")
_LONGEST_FAILED_SUMMARY = 2000
_MOST_FAILED_SUMMARY_LINES = 5
_SUMMARY_WRAPPING = re.compile(r"</?\w+>|^Summary:", re.MULTILINE)
_ERROR_OPENING = re.compile(
    r"\W?(?:API |[\w.]*)Error\b(?::| \(| \d{3}| code)|(?:HTTP )?[45]\d\d:? [{A-Z]"
    r'|\{\s*"(?:type":\s*")?error"|(?:Summar\w+|Compaction|Request) (?:failed|timed out)'
)


class Fault(NamedTuple):
    code: AuditCode
    entry: Entry
    position: int
    """Every context that reaches past this index of the history has the fault."""
    message: str


def faults_in(history: Sequence[Entry], cut_off: Container[Entry] = ()) -> Iterator[Fault]:
    """Yields the history's faults. `cut_off` is what `cut_off_entries` found in its thread."""
    yield from _content_faults(history, cut_off)
    yield from _pairing_faults(history)
    yield from _order_faults(history)


def _content_faults(history: Sequence[Entry], cut_off: Container[Entry]) -> Iterator[Fault]:
    summary_kind = Kind.SUMMARY
    for at, entry in enumerate(history):
        if entry.size <= _LONGEST_BLANK and _is_empty_message(history, at):
            yield Fault(AuditCode.EMPTY_MESSAGE, entry, at, f"this {entry.kind} has no content")
        elif entry in cut_off and not any(later.is_interrupt for later in history[at + 1 : at + 2]):
            yield Fault(
                AuditCode.FRAGMENT, entry, at, f"this {entry.kind} was cut off, and is sent as if whole"
            )
        if entry.kind is summary_kind and (failure := _summary_failure(entry)):
            message = f"this summary {failure}, so the history that it replaced is lost"
            yield Fault(AuditCode.FAILED_SUMMARY, entry, at, message)
        if entry.unsigned:
            yield Fault(AuditCode.UNSIGNED_THINKING, entry, at, "this thinking block has no signature")
        if entry.lone_surrogate:
            message = f"this {entry.kind} holds half of a surrogate pair, which is not valid Unicode"
            yield Fault(AuditCode.LONE_SURROGATE, entry, at, message)


def _summary_failure(summary: Entry) -> str:
    """Says what stands where the summariser's words should, if they are missing."""
    if summary.opaque or summary.size > _LONGEST_FAILED_SUMMARY:
        return ""
    lines = [line.strip() for line in _SUMMARY_WRAPPING.sub("", summary.text).split("\n") if line.strip()]
    if not lines:
        return "is empty"
    # An agent puts a line before its summary that says what it is, and may add a few after it.
    opening = lines[:2] if "summar" in lines[0].lower() else lines[:1]
    if len(lines) <= _MOST_FAILED_SUMMARY_LINES and any(map(_ERROR_OPENING.match, opening)):
        return "is an error message"
    return ""


def _is_empty_message(history: Sequence[Entry], at: int) -> bool:
    """Whether the message is blank. A little whitespace before thinking or a call is usual, and is not."""
    entry = history[at]
    if entry.kind not in (Kind.PROMPT, Kind.REPLY) or entry.text.strip():
        return False
    beside = history[max(at - 1, 0) : at + 2]
    return not entry.size or not any(
        other is not entry and (other.role, other.turn) == (entry.role, entry.turn) for other in beside
    )


def _pairing_faults(history: Sequence[Entry]) -> Iterator[Fault]:
    """Checks that each call with an id has one result, before the next prompt or answer."""
    first_use: dict[str, Entry] = {}
    waiting: list[Entry] = []
    overdue: dict[Entry, int] = {}
    call_kind, result_kind = Kind.CALL, Kind.RESULT  # Looking up a member costs more than all else here.
    for at, entry in enumerate(history):
        kind, call_id = entry.kind, entry.call_id
        if kind is result_kind:
            if waiting and waiting[0].call_id == call_id:
                del waiting[0]
            elif call := next((call for call in waiting if call.call_id == call_id), None):
                waiting.remove(call)
            elif call_id:
                yield _stray_result(entry, at, first_use.get(call_id), overdue)
            continue
        if waiting and goes_past(waiting[-1], history, at):
            overdue |= dict.fromkeys(waiting, at)
            waiting.clear()
        if kind is call_kind and call_id:
            waiting.append(entry)
            first = first_use.setdefault(call_id, entry)
            # Where an API has no ids, the tool's name stands in for one.
            if first is not entry and call_id != entry.name:
                message = f"the id {call_id} is already that of the call at line {first.line}"
                yield Fault(AuditCode.DUPLICATE_CALL_ID, entry, at, message)
    for call, at in overdue.items():
        if not call.interrupted:
            message = f"the {call.name} call {call.call_id} has no result, and the conversation goes on"
            yield Fault(AuditCode.UNANSWERED_CALL, call, at, message)


def goes_past(call: Entry, history: Sequence[Entry], at: int) -> bool:
    """Whether the entry at this position is a prompt, or part of a later answer than the call's."""
    entry = history[at]
    if entry.kind not in FROM_MODEL or entry.turn == call.turn:
        return entry.opens_exchange
    # Where only a compaction's copy of an entry is left, it has no turn, and belongs with its neighbours.
    return bool(entry.turn and call.turn) or history[at - 1].kind not in FROM_MODEL


def _stray_result(result: Entry, at: int, first_call: Entry | None, overdue: dict[Entry, int]) -> Fault:
    """Returns the fault of a result that no call waits for. If it is only late, its call leaves `overdue`."""
    if first_call is None:
        message = f"this result answers {result.call_id}, which is not in the context"
        return Fault(AuditCode.ORPHAN_RESULT, result, at, message)
    late = next((call for call in reversed(overdue) if call.call_id == result.call_id), None)
    if late:
        del overdue[late]
        message = f"another message stands between this result and its call at line {late.line}"
        return Fault(AuditCode.ROLE_ORDER, result, at, message)
    message = f"this is a second result for the call at line {first_call.line}"
    return Fault(AuditCode.DUPLICATE_CALL_ID, result, at, message)


def _order_faults(history: Sequence[Entry]) -> Iterator[Fault]:
    faults: list[Fault] = []
    unanswered: Entry | None = None
    previous: Entry | None = None
    prompt_kind, reply_kind, summary_kind = Kind.PROMPT, Kind.REPLY, Kind.SUMMARY
    for at, entry in enumerate(history):
        kind = entry.kind
        if kind is prompt_kind and not entry.mid_turn and not entry.said and entry.size:
            if unanswered and unanswered.place is not entry.place:
                faults.append(_second_prompt(unanswered, entry, at))
            unanswered = None if entry.interrupted else entry
        elif kind is summary_kind:
            # Some compactions keep the prompts before their summary, and none of the answers.
            faults, unanswered = [], None
        elif unanswered and (kind in FROM_MODEL or entry.is_interrupt or entry.interrupted):
            unanswered = None
        elif kind is reply_kind and previous and _is_same_message(previous, entry):
            faults.append(_repeat(previous, entry, at))
        previous = entry
    yield from faults


def _is_same_message(first: Entry, second: Entry) -> bool:
    return first.digest == second.digest and first.kind is second.kind and bool(second.text.strip())


def _second_prompt(first: Entry, second: Entry, at: int) -> Fault:
    if first.digest == second.digest:
        return _repeat(first, second, at)
    return Fault(
        AuditCode.ROLE_ORDER, second, at, f"this prompt follows that of line {first.line} with no answer"
    )


def _repeat(first: Entry, second: Entry, at: int) -> Fault:
    message = f"this {second.kind} repeats that of line {first.line}, so it is sent twice"
    return Fault(AuditCode.DUPLICATE_MESSAGE, second, at, message)


def cut_off_entries(thread: Thread) -> set[Entry]:
    """Returns the last entry of each answer that was cut off before its stream ended.

    Some agents never record why a reply ended, and others only now and then. So a missing reason counts only
    where most turns have one, and the reply also ends in mid-sentence. The last reply may still be coming.
    """
    unexplained = [turn for turn in thread.turns if not turn.stop]
    cut = [turn for turn in thread.turns if turn.stop in _BROKEN_OFF]
    if len(unexplained) * 2 <= len(thread.turns):
        abrupt = filter(_ends_abruptly, unexplained)
        cut += [turn for turn in abrupt if not _is_the_end(turn, thread) and not _goes_on(turn, thread)]
    last_entries = (next((e for e in reversed(turn.entries) if e.kind in FROM_MODEL), None) for turn in cut)
    return {entry for entry in last_entries if entry and entry.kind is not Kind.CALL}


def _ends_abruptly(turn: Turn) -> bool:
    if not turn.entries or any(entry.kind is Kind.CALL for entry in turn.entries):
        return False
    last = turn.entries[-1]
    if last.kind is Kind.REASONING:
        return True
    last_line = last.text.rstrip().rpartition("\n")[2]
    return not last_line.endswith(_LAST_MARKS) and not _LIST_ITEM.match(last_line)


def _goes_on(turn: Turn, thread: Thread) -> bool:
    """Whether the next turn is only the next block of this answer, as a reply after its thinking."""
    if turn is thread.turns[-1]:
        return False
    last, following = turn.entries[-1], thread.turn(turn.number + 1)
    context = following.context
    is_adjacent = last in context.history[context.length - 1 : context.length]
    return is_adjacent and any(e.kind not in (last.kind, Kind.REASONING) for e in following.entries[:1])


def _is_the_end(turn: Turn, thread: Thread) -> bool:
    final = thread.final_context
    return turn is thread.turns[-1] and turn.entries[-1] in final.history[final.length - 1 : final.length]
