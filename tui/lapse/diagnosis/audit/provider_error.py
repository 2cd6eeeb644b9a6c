"""From a provider's error message to the line behind it."""

import re
from collections.abc import Container

from lapse.diagnosis.audit.checks import faults_in
from lapse.diagnosis.audit.codes import REMEDIES
from lapse.diagnosis.audit.fragments import cut_off_entries
from lapse.diagnosis.result import Finding
from lapse.errors import LapseError
from lapse.transcript.entry import Entry
from lapse.transcript.formats.providers import Address, Messages, address_in
from lapse.transcript.model import Thread
from lapse.units import counted

CODE = "provider-error"
# How many messages an agent may send that its log lacks, such as a system prompt.
_SLACK = 2
_APPROXIMATE = "This is approximate: the agent may add, merge or drop messages as it builds a request."


def locate_error(error: str, thread: Thread, turn: int | None = None) -> Finding:
    """The entry that the error is about, in the context of `turn`.

    A refused request is no turn. So the default is the last one that was logged, or else the final context.
    """
    context = thread.final_context if turn is None else thread.turn(turn).context
    refused = thread.refused if turn is None else None
    history = refused.history if refused else context.without_preamble()
    faults = {fault.entry: fault for fault in faults_in(history, cut_off_entries(thread))}
    if named := _named_by_id(error, history):
        entry = _suspect(named, faults)
        message, is_sure = f"The id {entry.call_id} is that of the {entry.kind} at line {entry.line}", True
    elif address := address_in(error):
        there, nearby = _at_address(address, refused.messages if refused else address.grouped(context))
        entry = _suspect(there if refused and there else [*there, *nearby], faults)
        where = "is" if entry in there else "is close to"
        message = f"{address.text} {where} the {entry.kind} at line {entry.line}"
        is_sure = entry in there and (refused is not None or entry in faults)
    else:
        raise LapseError(
            "the error names no call of this context, and no place such as messages.14.content.0, "
            "messages[3], input[7] or contents[2].parts[0]"
        )
    fault = faults.get(entry)
    message += f" ({fault.code}: {fault.message})." if fault else ", in which the audit finds no damage."
    last = turn or len(thread.turns)
    first = next((n for n in range(1, last + 1) if entry in _came_at(n, thread)), last + 1)
    return Finding(
        code=CODE,
        file=entry.file or thread.file,
        line=entry.line,
        message=message if is_sure else f"{message} {_APPROXIMATE}",
        remedy=REMEDIES[fault.code] if fault else "",
        thread=thread.id,
        turns=range(first, last + 1),
        entry=entry,
    )


def _came_at(turn: int, thread: Thread) -> list[Entry]:
    return thread.context_at(turn).changes_from(thread.context_at(turn - 1))[1]


def _named_by_id(error: str, history: list[Entry]) -> list[Entry]:
    """An id that is only the tool's name could be any word of the error."""
    words = set(re.findall(r"[\w-]+", error))
    return [entry for entry in history if entry.call_id in words and entry.call_id != entry.name]


def _at_address(address: Address, messages: Messages) -> tuple[list[Entry], list[Entry]]:
    """The entries at an address, and those around it, the nearest first."""
    index = address.message
    near = [n for n in range(max(0, index - _SLACK), index + _SLACK + 1) if n < len(messages)]
    nearby = [entry for n in sorted(near, key=lambda n: abs(n - index)) for entry in messages[n]]
    if not nearby:
        size = counted(len(messages), "message")
        raise LapseError(f"there is no {address.text} in a request of {size}; try another turn")
    there = messages[index] if index < len(messages) else []
    return there if address.part is None else there[address.part : address.part + 1], nearby


def _suspect(candidates: list[Entry], damaged: Container[Entry]) -> Entry:
    return next((entry for entry in candidates if entry in damaged), candidates[0])
