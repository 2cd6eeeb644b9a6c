"""The entries in one ATIF step."""

from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats import fields
from lapse.transcript.formats.tools import call_entry, reads_as_failure, result_entry
from lapse.transcript.jsonl import Record

SOURCES = ("system", "user", "agent")


def entries_in(step: Record) -> list[Entry]:
    source, message = step.get("source"), fields.content_text(step.get("message"))
    if source == "agent":
        return _answer(step, message)
    observed = [text for result in results_of(step) if (text := fields.content_text(result.get("content")))]
    if management_of(step).get("boundary") == "replace":
        # The message of such a step only describes the event.
        return [Entry(Kind.SUMMARY, text) for text in observed]
    spoken = [Entry(Kind.PROMPT if source == "user" else Kind.SYSTEM, message)] if message else []
    return spoken + [Entry(Kind.INJECTED, text, name="observation") for text in observed]


def results_of(step: Record) -> list[Record]:
    return fields.mappings(fields.mapping(step.get("observation")).get("results"))


def management_of(step: Record) -> Record:
    declared = fields.mapping(step.get("extra")).get("context_management")
    return fields.mapping(declared) if step.get("source") == "system" else {}


def _answer(step: Record, message: str) -> list[Entry]:
    thought = fields.text(step.get("reasoning_content"))
    calls = [
        call_entry(
            fields.text(c.get("function_name")), fields.text(c.get("tool_call_id")), c.get("arguments")
        )
        for c in fields.mappings(step.get("tool_calls"))
    ]
    entries = [Entry(Kind.REASONING, thought)] if thought else []
    if message or not calls:
        entries.append(Entry(Kind.REPLY, message))
    return entries + calls + [_result(result, calls) for result in results_of(step)]


def _result(result: Record, calls: list[Entry]) -> Entry:
    """One that names no call follows the last. With no calls, the harness acted on the reply's own text."""
    output = fields.content_text(result.get("content"))
    call_id = fields.text(result.get("source_call_id")) or (calls[-1].call_id if calls else "")
    if not call_id:
        return Entry(Kind.RESULT, output, role="user", name="observation")
    return result_entry(call_id, output, failed=reads_as_failure(output))
