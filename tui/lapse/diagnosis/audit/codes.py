"""The codes of findings, which scripts depend on, and the remedy for each."""

from enum import StrEnum


class Code(StrEnum):
    EMPTY_MESSAGE = "empty-message"
    FRAGMENT = "fragment"
    ROLE_ORDER = "role-order"
    DUPLICATE_MESSAGE = "duplicate-message"
    ORPHAN_RESULT = "orphan-result"
    UNANSWERED_CALL = "unanswered-call"
    DUPLICATE_CALL_ID = "duplicate-call-id"
    UNSIGNED_THINKING = "unsigned-thinking"
    LONE_SURROGATE = "lone-surrogate"
    BROKEN_CHAIN = "broken-chain"
    TORN_LINE = "torn-line"
    GLUED_LINES = "glued-lines"
    INVALID_UTF8 = "invalid-utf8"
    BAD_RECORD = "bad-record"
    MISSING_HISTORY = "missing-history"
    UNREADABLE_FILE = "unreadable-file"


REMEDIES: dict[str, str] = {
    Code.EMPTY_MESSAGE: "Leave it out of the history.",
    Code.FRAGMENT: "Leave the reply out, or tell the model that it was cut off.",
    Code.ROLE_ORDER: "Merge prompts that stand in a row, and keep each result right after its call.",
    Code.DUPLICATE_MESSAGE: "Send it once: a retry must not append the message again.",
    Code.ORPHAN_RESULT: "Keep or drop a call and its result together.",
    Code.UNANSWERED_CALL: "Give the call a result that says it was interrupted.",
    Code.DUPLICATE_CALL_ID: "Give each call an id of its own, and one result.",
    Code.UNSIGNED_THINKING: "Leave the thinking block out.",
    Code.LONE_SURROGATE: "Replace it with U+FFFD, and cut text only between characters.",
    Code.BROKEN_CHAIN: "Link the record to the one before it.",
    Code.TORN_LINE: "Remove the half-written record, once nothing is writing to the file.",
    Code.GLUED_LINES: "Put each record on a line of its own.",
    Code.INVALID_UTF8: "Save the file as UTF-8.",
    Code.BAD_RECORD: "Correct the record, or remove it.",
    Code.MISSING_HISTORY: "Log the conversation from its first request.",
    Code.UNREADABLE_FILE: "Restore the file, or check that you may read it.",
}
