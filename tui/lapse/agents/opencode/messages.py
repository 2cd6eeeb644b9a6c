"""The entries in one opencode message, `{info, parts}`, with the text that opencode sends for each part."""

from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry, result_entry
from lapse.transcript.usage import Usage

CLEARED = "[Old tool result content cleared]"
_INTERRUPTED = "[Tool execution was interrupted]"
_STAND_INS = {
    "compaction": "What did we do so far?",
    "subtask": "The following tool was executed by the user",
}
# opencode expands these into synthetic text parts of the same message.
_INLINED_FILES = ("text/plain", "application/x-directory")
_DENIED_BY_RULE = "The user has specified a rule"


def entries_in(message: Record) -> list[Entry]:
    info, parts = fields.mapping(message.get("info")), fields.mappings(message.get("parts"))
    if info.get("role") == "user":
        return [entry for part in parts if (entry := _from_user(part))]
    if info.get("role") != "assistant":
        return []
    answer = [entry for part in parts if (entry := _from_model(part))]
    # On a user message the same key holds statistics, so only `true` itself counts.
    if info.get("summary") is True:
        texts = [entry.text for entry in answer if entry.kind is Kind.REPLY]
        return [Entry(Kind.SUMMARY, text, role="assistant") for text in texts]
    return answer + [_result(part) for part in parts_of(message, "tool")]


def parts_of(message: Record, sort: str) -> list[Record]:
    return [part for part in fields.mappings(message.get("parts")) if part.get("type") == sort]


def usage_in(info: Record) -> Usage:
    tokens = fields.mapping(info.get("tokens"))
    cache = fields.mapping(tokens.get("cache"))
    return Usage(
        fields.count(tokens.get("input")),
        fields.count(cache.get("read")),
        fields.count(cache.get("write")),
        fields.count(tokens.get("output")) + fields.count(tokens.get("reasoning")),
    )


def moment(holder: Record, event: str) -> float:
    """When something happened to a message or a tool call, in milliseconds since 1970, or 0."""
    value = fields.mapping(holder.get("time")).get(event)
    return value if isinstance(value, (int, float)) and value > 0 else 0


def _from_user(part: Record) -> Entry | None:
    sort, text = fields.text(part.get("type")), fields.text(part.get("text"))
    if sort == "text" and text and not part.get("ignored"):
        if part.get("synthetic"):
            return Entry(Kind.INJECTED, text, name="synthetic")
        return Entry(Kind.PROMPT, text)
    if sort in _STAND_INS:
        return Entry(Kind.INJECTED, _STAND_INS[sort], name=sort)
    if sort == "file" and part.get("mime") not in _INLINED_FILES:
        label = fields.first_text(part, ("filename", "mime")) or "file"
        return Entry(Kind.INJECTED, f"[{label}]", name="attachment")
    return None


def _from_model(part: Record) -> Entry | None:
    sort, text = part.get("type"), fields.text(part.get("text"))
    if sort == "tool":
        arguments = fields.mapping(part.get("state")).get("input")
        return call_entry(fields.text(part.get("tool")), fields.text(part.get("callID")), arguments)
    if sort in ("text", "reasoning") and text:
        return Entry(Kind.REPLY if sort == "text" else Kind.REASONING, text)
    return None


def _result(part: Record) -> Entry:
    call_id, state = fields.text(part.get("callID")), fields.mapping(part.get("state"))
    about = fields.mapping(state.get("metadata"))
    if state.get("status") == "completed":
        entry = result_entry(call_id, fields.text(state.get("output")))
        entry.failed = bool(about.get("exit"))
        if part.get("tool") == "question":
            answers = map(fields.texts, fields.items(about.get("answers")))
            entry.said = "\n".join(", ".join(answer) for answer in answers if answer)
        return entry
    partial_output = fields.text(about.get("output")) if about.get("interrupted") else ""
    entry = result_entry(
        call_id, partial_output or fields.text(state.get("error")) or _INTERRUPTED, failed=True
    )
    entry.refused = entry.refused or entry.text.startswith(_DENIED_BY_RULE)
    return entry
