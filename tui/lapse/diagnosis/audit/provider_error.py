"""From a provider's error message, given or logged, to the line behind it."""

import re
from contextlib import suppress
from typing import NamedTuple

from lapse.diagnosis.audit.checks import Fault, cut_off_entries, faults_in
from lapse.diagnosis.audit.codes import REMEDIES, codes_named_in, is_minor, is_refusable
from lapse.diagnosis.audit.refusals import faults_as_sent, has_image, invalid_content
from lapse.diagnosis.result import Finding, Impact
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.entry import Entry
from lapse.transcript.model import AuditCode, CompactionKind, LoggedError, Thread
from lapse.transcript.wire.addresses import Address, Messages, address_in
from lapse.units import counted

# How many messages an agent may send that its log lacks, such as a system prompt.
_SLACK = 2
_APPROXIMATE = "This is approximate: the agent may add, merge or drop messages as it builds a request."
_QUOTED_CHARACTERS = 200
# Some servers number their calls from 0, and a position or an ordinary word is not such an id.
_PLAIN_WORD = re.compile(r"\d{1,3}|[a-z]{1,3}")
_INNER_MESSAGE = re.compile(r'"message":\s*"((?:[^"\\]|\\.)+)"')
_ABOUT_THE_HISTORY = re.compile(r"(?<!/)\bmessages: |thinking.? blocks?|encrypted.content|\bitem '", re.I)
# The account, the service, the settings or the size of the context: no message is to blame.
_ABOUT_SOMETHING_ELSE = re.compile(
    r"^\D{0,40}\b(?:40[1-38]|429|5\d\d)\b|tokens\b|context (?:length|window)|(?:rate|usage).limit|quota"
    r"|\btools[.\[]\d|tool.choice",
    re.IGNORECASE,
)


class _Cause(NamedTuple):
    """The entry that an error is about."""

    entry: Entry
    reason: str
    """The opening of a sentence that says how it was found."""
    fault: Fault | None
    is_sure: bool


def locate_error(error: str, thread: Thread, turn: int | None = None) -> Finding:
    """Finds the entry that the error is about, in the context of `turn`.

    A refused request is no turn. So the default is the last one that was logged, or else the final context.
    """
    entry, message, fault, is_sure = _cause_of(error, thread, turn)
    remedy = ""
    if fault:
        message, remedy = f"{message} ({fault.code}: {fault.message}).", REMEDIES[fault.code]
    else:
        message += ", in which the audit finds no damage."
    if not is_sure:
        message += f" {_APPROXIMATE}"
    last = turn or len(thread.turns)
    first = next((n for n in range(1, last + 1) if entry in _came_at(n, thread)), last + 1)
    file, turns = entry.file or thread.file, range(first, last + 1)
    return Finding(
        AuditCode.PROVIDER_ERROR, file, entry.line, message, remedy, thread.id, turns, entry, Impact.RESUME
    )


def standing_refusals(thread: Thread) -> list[LoggedError]:
    """Returns the log's errors that blame the history, and after which nothing was answered."""
    return [error for error in thread.errors if _blames_history(error.text)]


def logged_error(thread: Thread) -> Finding | None:
    """Returns what `locate_error` makes of the error on which the thread is stuck, if it can be placed."""
    for error in standing_refusals(thread)[-1:]:
        with suppress(LapseError):
            return locate_error(error.text, thread)
    return None


def refusal_finding(thread: Thread) -> Finding | None:
    """Returns the damage on which the thread is stuck. Where the audit sees none, it is the refusal."""
    refusals = standing_refusals(thread)
    if not refusals:
        return None
    error, cause = refusals[-1], None
    with suppress(LapseError):
        cause = _cause_of(error.text, thread, None)
    inner = _INNER_MESSAGE.search(error.text)
    words = one_line(inner[1] if inner else error.text, _QUOTED_CHARACTERS)
    code, line, entry = AuditCode.REFUSED_REQUEST, error.place.line, None
    refusal = f'the provider refused the request at line {line}: "{words}"'
    if cause and cause.fault and _explains(cause.fault, error.text, cause.is_sure):
        code, message = cause.fault.code, f"{cause.fault.message}; {refusal}"
    elif thread.refused and codes_named_in(error.text):
        return None  # The request itself is logged, and lacks that damage, as it does after a repair.
    elif cause:
        message = f"{refusal}, {'and names' if cause.is_sure else 'and may mean'} this {cause.entry.kind}"
    else:
        message = f'the provider refused this history, and has answered nothing since: "{words}"'
    file, after = thread.file, len(thread.turns) + 1
    if cause:
        entry, file, line = cause.entry, cause.entry.file or file, cause.entry.line
    return Finding(
        code, file, line, message, REMEDIES[code], thread.id, range(after, after), entry, Impact.RESUME
    )


def _explains(fault: Fault, error: str, is_named: bool) -> bool:
    """Damage that only happens to be near the error's position does not explain it."""
    return fault.code in codes_named_in(error) or (is_named and is_refusable(fault))


def _blames_history(error: str) -> bool:
    if address_in(error):
        return True
    if _ABOUT_SOMETHING_ELSE.search(error):
        return False
    return bool(codes_named_in(error) or _ABOUT_THE_HISTORY.search(error))


def _cause_of(error: str, thread: Thread, turn: int | None) -> _Cause:
    """Tries the error's call id, then its position, then the sort of damage that it names."""
    context, refused = thread.final_context, thread.refused
    if turn is not None:
        context, refused = thread.turn(turn).context, None
    history = refused.history if refused else context.without_preamble()
    codes, named, address = codes_named_in(error), _named_by_id(error, history), address_in(error)
    found = list(faults_in(history, cut_off_entries(thread)))
    if named or refused:  # An agent's own log often has notes between a call and its result, and moves them.
        found += faults_as_sent(history)
    for at, entry in enumerate(history):
        found += invalid_content(entry, at, doubts_images=AuditCode.INVALID_IMAGE in codes)
    # Two prompts in a row are common, and explain only an error about that.
    if codes != (AuditCode.ROLE_ORDER,) and not refused:
        found = [fault for fault in found if not is_minor(fault)]
    faults = {fault.entry: fault for fault in reversed(found)}
    if named:
        entry = next((entry for entry in named if entry in faults), named[0])
        reason = f"The id {entry.call_id} is that of the {entry.kind} at line {entry.line}"
        return _Cause(entry, reason, faults.get(entry) or _parted_by_summary(entry, thread), True)
    of_that_sort = _of_sort(codes, found, history)
    if address is None:
        if of_that_sort is None:
            raise LapseError(
                "the error names no call of this context, no damage that the audit finds in it, and no place "
                "such as messages.14.content.0, messages[3], input[7] or contents[2].parts[0]"
            )
        return of_that_sort
    messages = refused.messages if refused else address.grouped(context)
    if of_that_sort and address.message >= len(messages) + _SLACK:
        return of_that_sort
    there, nearby = _at_address(address, messages)
    is_exact = refused is not None and bool(there)  # The request itself was logged, with its numbering.
    candidates = there if is_exact else there + nearby
    entry = next((entry for entry in candidates if entry in faults), candidates[0])
    if of_that_sort and not is_exact and (entry not in faults or faults[entry].code not in codes):
        return of_that_sort
    reason = (
        f"{address.text} {'is' if entry in there else 'is close to'} the {entry.kind} at line {entry.line}"
    )
    return _Cause(entry, reason, faults.get(entry), is_exact or (entry in there and entry in faults))


def _of_sort(codes: tuple[AuditCode, ...], faults: list[Fault], history: list[Entry]) -> _Cause | None:
    """Finds the latest damage of a sort, since an earlier one may have been accepted."""
    fitting = [fault for fault in faults if fault.code in codes]
    if fitting:
        fault = max(fitting, key=lambda fault: fault.position)
        which = "only" if len(fitting) == 1 else "latest"
        reason = f"The {which} damage of that sort is in the {fault.entry.kind} at line {fault.entry.line}"
        return _Cause(fault.entry, reason, fault, len(fitting) == 1)
    if AuditCode.INVALID_IMAGE in codes:
        for entry in filter(has_image, reversed(history)):
            return _Cause(entry, f"The latest image is in the {entry.kind} at line {entry.line}", None, False)
    return None


def _parted_by_summary(call: Entry, thread: Thread) -> Fault | None:
    """An agent may send a summary where it stands in the file, when a later compaction keeps that stretch."""
    for compaction in thread.compactions:
        is_between = call.result and call.line < compaction.line < call.result.line
        if is_between and compaction.kind is CompactionKind.SUMMARY:
            message = f"the summary at line {compaction.line} stands between this call and its result"
            return Fault(AuditCode.SPLIT_PAIR, call, 0, message)
    return None


def _came_at(turn: int, thread: Thread) -> list[Entry]:
    return thread.context_at(turn).changes_from(thread.context_at(turn - 1))[1]


def _named_by_id(error: str, history: list[Entry]) -> list[Entry]:
    """Returns the entries whose id the error names. An id that is only the tool's name could be any word."""
    words = set(re.findall(r"[\w-]+", error)) | set(re.findall(r"[\w.:-]*\w", error))
    words = {word for word in words if not _PLAIN_WORD.fullmatch(word)}
    # A log may join two ids into one, and send each by itself.
    return [e for e in history if e.call_id != e.name and not words.isdisjoint(e.call_id.split("|"))]


def _at_address(address: Address, messages: Messages) -> tuple[list[Entry], list[Entry]]:
    """Returns the entries at an address, and those around it, the nearest first."""
    index = address.message
    near = [n for n in range(max(0, index - _SLACK), index + _SLACK + 1) if n < len(messages)]
    nearby = [entry for n in sorted(near, key=lambda n: abs(n - index)) for entry in messages[n]]
    if not nearby:
        size = counted(len(messages), "message")
        raise LapseError(f"there is no {address.text} in a request of {size}; try another turn")
    if index >= len(messages):
        return [], nearby
    if address.part is None:
        return messages[index], nearby
    return messages[index][address.part : address.part + 1], nearby
