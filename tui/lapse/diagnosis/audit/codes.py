"""For each sort of damage: what to do about it, how much it matters, and how providers word it."""

import re

from lapse.diagnosis.audit.checks import Fault
from lapse.diagnosis.result import Impact
from lapse.transcript.entry import Kind
from lapse.transcript.model import AuditCode

REMEDIES: dict[AuditCode, str] = {
    AuditCode.EMPTY_MESSAGE: "Leave it out of the history.",
    AuditCode.FRAGMENT: "Leave the reply out, or tell the model that it was cut off.",
    AuditCode.ROLE_ORDER: "Merge prompts that stand in a row, and keep each result right after its call.",
    AuditCode.DUPLICATE_MESSAGE: "Send it once: a retry must not append the message again.",
    AuditCode.ORPHAN_RESULT: "Keep or drop a call and its result together.",
    AuditCode.UNANSWERED_CALL: "Give the call a result that says it was interrupted.",
    AuditCode.DUPLICATE_CALL_ID: "Give each call an id of its own, and one result.",
    AuditCode.UNSIGNED_THINKING: "Leave the thinking block out.",
    AuditCode.LONE_SURROGATE: "Replace it with U+FFFD, and cut text only between characters.",
    AuditCode.SPLIT_PAIR: "Put the result right after its call, and the other text after that.",
    AuditCode.INVALID_IMAGE: "Put a note in the image's place.",
    AuditCode.INVALID_CALL: "Go back to before the call.",
    AuditCode.FAILED_SUMMARY: "Go back to before the compaction, and compact again.",
    AuditCode.REFUSED_REQUEST: "Go back to before it, or compact the session.",
    AuditCode.BROKEN_CHAIN: "Link the record to the one before it.",
    AuditCode.TORN_LINE: "Remove the half-written record, once nothing is writing to the file.",
    AuditCode.GLUED_LINES: "Put each record on a line of its own.",
    AuditCode.ZERO_BYTES: "Remove the zero bytes.",
    AuditCode.INVALID_UTF8: "Save the file as UTF-8.",
    AuditCode.BAD_RECORD: "Correct the record, or remove it.",
    AuditCode.MISSING_HISTORY: "Log the conversation from its first request.",
    AuditCode.UNREADABLE_FILE: "Restore the file, or check that you may read it.",
}

_PAIRING = (AuditCode.ORPHAN_RESULT, AuditCode.UNANSWERED_CALL, AuditCode.SPLIT_PAIR, AuditCode.ROLE_ORDER)
_WORDINGS = (
    (r"image|media.type|base64", (AuditCode.INVALID_IMAGE,)),
    (r"non-empty|non-whitespace|empty (?:content|text|message)|(?:be|is) (?:empty|blank)",
     (AuditCode.EMPTY_MESSAGE,)),
    (r"surrogate", (AuditCode.LONE_SURROGATE,)),
    (r"signature", (AuditCode.UNSIGNED_THINKING,)),
    (r"must be unique|duplicate|single result|multiple .?tool", (AuditCode.DUPLICATE_CALL_ID,)),
    (r"must alternate|consecutive", (AuditCode.ROLE_ORDER,)),
    (r"property name|\barguments\b|(?:function|tool_use)\.name", (AuditCode.INVALID_CALL,)),
    (r"(?:tool|function)[ _]?(?:use|call|result|response|output)", _PAIRING),
)  # fmt: skip


def codes_named_in(error: str) -> tuple[AuditCode, ...]:
    """Returns the sorts of damage that a provider's error can mean."""
    return next((codes for wording, codes in _WORDINGS if re.search(wording, error, re.IGNORECASE)), ())


def impact_of(fault: Fault, turns: range) -> Impact:
    """`turns` are those that received the fault, and so show that the provider accepts it."""
    if is_minor(fault):
        return Impact.MINOR
    if is_refusable(fault) and not turns:
        return Impact.RESUME
    return Impact.CONTEXT


def is_minor(fault: Fault) -> bool:
    """Whether it is only a message that is repeated, or that follows one of its own role."""
    codes = (AuditCode.ROLE_ORDER, AuditCode.DUPLICATE_MESSAGE)
    return fault.code in codes and fault.entry.kind is not Kind.RESULT


def is_refusable(fault: Fault) -> bool:
    return not is_minor(fault) and fault.code not in (AuditCode.FRAGMENT, AuditCode.FAILED_SUMMARY)
