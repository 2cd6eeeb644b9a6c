"""Items as OpenAI's Responses API has them."""

from collections.abc import Callable

from lapse.transcript import fields
from lapse.transcript.entry import TOOL_DEFINITIONS, Entry, Kind, prompt_entry
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.tools import call_entry, reads_as_failure, result_entry

ENCRYPTED_SUMMARY = "(an encrypted summary, which only the provider can read)"
PASSED_THROUGH = "internal_chat_message_metadata_passthrough"
"""The key under which a message says what kind of text each of its parts is."""


def entries_in_item(item: Record, text_entry: Callable[[str], Entry] = prompt_entry) -> list[Entry]:
    """The item's entry, if it has one. `text_entry` decides who wrote a text in the user's role."""
    sort = fields.text(item.get("type")) or "message"
    call_id = fields.text(item.get("call_id") or item.get("id"))
    if sort == "message":
        return [_message(item, text_entry)]
    if sort == "reasoning":
        return [Entry(Kind.REASONING, fields.content_text(item.get("summary") or item.get("content")))]
    if sort in ("function_call", "custom_tool_call"):
        return [call_entry(fields.text(item.get("name")), call_id, item.get("arguments", item.get("input")))]
    if sort == "local_shell_call":
        return [call_entry("local_shell", call_id, item.get("action"))]
    if sort.endswith("_output"):
        output = item.get("output", item.get("tools"))
        if isinstance(output, list):  # Empty parts are logged, but not sent.
            output = [part for part in output if fields.part_text(part)]
        text = fields.content_text(output.get("content") if isinstance(output, dict) else output)
        return [result_entry(call_id, text, failed=reads_as_failure(text))]
    if sort.endswith("_call"):
        # A tool that the provider runs itself has no `call_id`, and no result in the log.
        arguments = item.get("action", item.get("arguments"))
        return [call_entry(sort.removesuffix("_call"), fields.text(item.get("call_id")), arguments)]
    if sort in ("compaction", "compaction_summary"):
        return [encrypted_summary()]
    if sort == "additional_tools":
        return [Entry(Kind.SYSTEM, encode(item.get("tools")), role="developer", name=TOOL_DEFINITIONS)]
    if sort == "agent_message":
        return [Entry(Kind.INJECTED, fields.content_text(item.get("content")), name="agent message")]
    return []


def encrypted_summary() -> Entry:
    return Entry(Kind.SUMMARY, ENCRYPTED_SUMMARY, opaque=True)


def _message(item: Record, text_entry: Callable[[str], Entry]) -> Entry:
    role, text = fields.text(item.get("role")), fields.content_text(item.get("content"))
    if role == "assistant":
        return Entry(Kind.REPLY, text)
    about = fields.mapping(item.get(PASSED_THROUGH))
    sorts = fields.texts(about.get("content_item_kinds"))
    if role in ("system", "developer"):
        is_base = role == "system" or "model.base_instructions" in sorts
        return Entry(Kind.SYSTEM if is_base else Kind.INJECTED, text, role=role, name="" if is_base else role)
    if any(sort.startswith("user.") for sort in sorts):
        return Entry(Kind.PROMPT, text)
    if "compaction.summary" in sorts:
        return Entry(Kind.SUMMARY, text)
    if "agents_md.instructions" in sorts:
        return Entry(Kind.STEERING, text, name="AGENTS.md")
    entry = text_entry(text)
    known = [sort for sort in sorts if sort != "unknown"]
    if known and entry.kind is Kind.PROMPT:
        return Entry(Kind.INJECTED, text, name=known[0])
    return entry
