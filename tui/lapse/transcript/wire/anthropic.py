"""Content blocks and usage as Anthropic's Messages API has them."""

from collections.abc import Callable

from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry, result_entry
from lapse.transcript.usage import Usage

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")


def reply_entry(text: str) -> Entry:
    return Entry(Kind.REPLY, text, (), "assistant")


def entries_in_content(content: object, text_entry: Callable[[str], Entry]) -> list[Entry]:
    """One entry for each block. `text_entry` decides who wrote a text."""
    if not isinstance(content, list):
        return [text_entry(fields.content_text(content))]
    entries: list[Entry] = []
    for block in content:
        sort = fields.text(block.get("type")) if isinstance(block, dict) else "text"
        if sort in _CALLS:
            entries.append(
                call_entry(fields.text(block.get("name")), fields.text(block.get("id")), block.get("input"))
            )
        elif sort.endswith("tool_result"):
            call_id, output = fields.text(block.get("tool_use_id")), fields.content_text(block.get("content"))
            entries.append(result_entry(call_id, output, failed=block.get("is_error") is True))
        elif sort == "compaction" and block.get("content"):
            entries.append(Entry(Kind.SUMMARY, fields.content_text(block["content"])))
        elif sort in ("thinking", "redacted_thinking"):
            unsigned = sort == "thinking" and not block.get("signature")
            entries.append(Entry(Kind.REASONING, fields.text(block.get("thinking")), unsigned=unsigned))
        else:
            entries.append(text_entry(fields.part_text(block)))
    return entries or [text_entry("")]


def input_tokens(usage: Record) -> int:
    """Cached tokens are counted apart from the others, so the context is their sum."""
    if "iterations" in usage:  # A response that took several passes is billed for the context each time.
        passes = (each for each in fields.mappings(usage["iterations"]) if each.get("type") == "message")
        usage = next(passes, usage)
    return (
        fields.count(usage.get("input_tokens"))
        + fields.count(usage.get("cache_read_input_tokens"))
        + fields.count(usage.get("cache_creation_input_tokens"))
    )


def usage_in(usage: Record) -> Usage:
    """The top level sums a response's passes, but for a pass that compacted the context."""
    written = fields.count(usage.get("cache_creation_input_tokens"))
    for_an_hour = fields.mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")
    spent = Usage(
        fields.count(usage.get("input_tokens")),
        fields.count(usage.get("cache_read_input_tokens")),
        written,
        fields.count(usage.get("output_tokens")),
        min(written, fields.count(for_an_hour)),
    )
    for each in fields.mappings(usage.get("iterations")):
        if each.get("type") == "compaction":
            spent += usage_in(each | {"iterations": None})
    return spent
