"""What is wrong with one history, read from start to end as a provider reads it."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from lapse.diagnosis.audit.codes import Code
from lapse.transcript.entry import FROM_MODEL, Entry, Kind

_LONGEST_BLANK = 8


class Fault(NamedTuple):
    code: Code
    entry: Entry
    position: int
    """Every context that reaches past this index of the history has the fault."""
    message: str


def faults_in(history: Sequence[Entry], cut_off: Container[Entry] = ()) -> Iterator[Fault]:
    """`cut_off` holds the last entry of each answer whose stream did not reach its end."""
    yield from _content_faults(history, cut_off)
    yield from _pairing_faults(history)
    yield from _order_faults(history)


def _content_faults(history: Sequence[Entry], cut_off: Container[Entry]) -> Iterator[Fault]:
    for at, entry in enumerate(history):
        if entry.size <= _LONGEST_BLANK and _is_empty_message(history, at):
            yield Fault(Code.EMPTY_MESSAGE, entry, at, f"this {entry.kind} has no content")
        elif entry in cut_off and not any(later.is_interrupt for later in history[at + 1 : at + 2]):
            yield Fault(Code.FRAGMENT, entry, at, f"this {entry.kind} was cut off, and is sent as if whole")
        if entry.unsigned:
            yield Fault(Code.UNSIGNED_THINKING, entry, at, "this thinking block has no signature")
        if entry.lone_surrogate:
            message = f"this {entry.kind} holds half of a surrogate pair, which is not valid Unicode"
            yield Fault(Code.LONE_SURROGATE, entry, at, message)


def _is_empty_message(history: Sequence[Entry], at: int) -> bool:
    """Models often write a little whitespace before they think or call a tool. That is no damage."""
    entry = history[at]
    if entry.kind not in (Kind.PROMPT, Kind.REPLY) or entry.text.strip():
        return False
    beside = history[max(at - 1, 0) : at + 2]
    return not entry.size or not any(
        other is not entry and (other.role, other.turn) == (entry.role, entry.turn) for other in beside
    )


def _pairing_faults(history: Sequence[Entry]) -> Iterator[Fault]:
    """Each call needs one result, before the next prompt or answer. Without an id, an entry needs no pair."""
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
                yield Fault(Code.DUPLICATE_CALL_ID, entry, at, message)
    for call, at in overdue.items():
        if not call.interrupted:
            message = f"the {call.name} call {call.call_id} has no result, and the conversation goes on"
            yield Fault(Code.UNANSWERED_CALL, call, at, message)


def goes_past(call: Entry, history: Sequence[Entry], at: int) -> bool:
    """Whether the entry at this position is a prompt, or part of a later answer than the call's."""
    entry = history[at]
    if entry.kind not in FROM_MODEL or entry.turn == call.turn:
        return entry.opens_exchange
    # Where only a compaction's copy of an entry is left, it has no turn, and belongs with its neighbours.
    return bool(entry.turn and call.turn) or history[at - 1].kind not in FROM_MODEL


def _stray_result(result: Entry, at: int, first_call: Entry | None, overdue: dict[Entry, int]) -> Fault:
    """A result that no call is waiting for. If it is merely late, its call leaves `overdue`."""
    if first_call is None:
        message = f"this result answers {result.call_id}, which is not in the context"
        return Fault(Code.ORPHAN_RESULT, result, at, message)
    if late := next((call for call in reversed(overdue) if call.call_id == result.call_id), None):
        del overdue[late]
        message = f"another message stands between this result and its call at line {late.line}"
        return Fault(Code.ROLE_ORDER, result, at, message)
    message = f"this is a second result for the call at line {first_call.line}"
    return Fault(Code.DUPLICATE_CALL_ID, result, at, message)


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
        elif kind is reply_kind and previous and previous.digest == entry.digest and entry.text.strip():
            faults.append(_repeat(previous, entry, at))
        previous = entry
    yield from faults


def _second_prompt(first: Entry, second: Entry, at: int) -> Fault:
    if first.digest == second.digest:
        return _repeat(first, second, at)
    return Fault(Code.ROLE_ORDER, second, at, f"this prompt follows that of line {first.line} with no answer")


def _repeat(first: Entry, second: Entry, at: int) -> Fault:
    message = f"this {second.kind} repeats that of line {first.line}, so it is sent twice"
    return Fault(Code.DUPLICATE_MESSAGE, second, at, message)
