"""From a provider's error message to the line behind it."""

import re
from collections.abc import Sequence

from lapse.diagnosis.audit.checks import faults_in
from lapse.diagnosis.audit.codes import REMEDIES
from lapse.diagnosis.audit.fragments import cut_off_entries
from lapse.diagnosis.result import Finding
from lapse.errors import LapseError
from lapse.transcript.context import Context
from lapse.transcript.entry import Entry
from lapse.transcript.formats.providers import Address, address_in
from lapse.transcript.model import Thread
from lapse.units import counted

CODE = "provider-error"
_APPROXIMATE = "This is approximate: the agent may add, merge or drop messages as it builds a request."


def locate_error(error: str, thread: Thread, turn: int | None = None) -> Finding:
    """The entry that the error is about, in the context of `turn`.

    A refused request is no turn, so by default it is sought in the history as the log ends.
    """
    context = thread.final_context if turn is None else thread.turn(turn).context
    faults = {f.entry: f for f in faults_in(context.history[: context.length], cut_off_entries(thread))}
    if named := _named_by_id(error, context):
        subject, candidates, is_exact = f"the id {named[0].call_id}", named, True
    elif address := address_in(error):
        subject, candidates = address.text, _at_address(address, context, thread)
        is_exact = thread.shows_everything and len(candidates) == 1
    else:
        raise LapseError(
            "the error names no call of this context, and no place such as messages.14.content.0, "
            "messages[3], input[7] or contents[2].parts[0]"
        )
    entry = next((entry for entry in candidates if entry in faults), candidates[0])
    fault = faults.get(entry)
    verdict = f"{fault.code}: {fault.message}" if fault else "the audit finds nothing wrong with it"
    message = f"{subject} is the {entry.kind} at line {entry.line}; {verdict}."
    number = turn or len(thread.turns) + 1
    return Finding(
        code=CODE,
        file=entry.file or thread.file,
        line=entry.line,
        message=message if is_exact else f"{message} {_APPROXIMATE}",
        remedy=REMEDIES[fault.code] if fault else "",
        thread=thread.id,
        turns=range(number, number + bool(turn)),
        entry=entry,
    )


def _named_by_id(error: str, context: Context) -> list[Entry]:
    """An id that is only the tool's name could be any word of the error."""
    words = set(re.findall(r"[\w-]+", error))
    return [entry for entry in context if entry.call_id in words and entry.call_id != entry.name]


def _at_address(address: Address, context: Context, thread: Thread) -> Sequence[Entry]:
    messages = address.grouped(context)
    if address.message >= len(messages):
        size = counted(len(messages), "message")
        raise LapseError(f"there is no {address.text} in a request of {size}; try another turn", thread.file)
    message = messages[address.message]
    if address.part is None or address.part >= len(message):
        return message
    return [message[address.part]]
