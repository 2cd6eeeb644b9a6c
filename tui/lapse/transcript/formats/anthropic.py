"""Content blocks and usage as Anthropic's Messages API has them."""

from collections.abc import Callable

from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats import fields
from lapse.transcript.formats.tools import call_entry, result_entry
from lapse.transcript.jsonl import Record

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
        elif sort in ("thinking", "redacted_thinking"):
            unsigned = sort == "thinking" and not block.get("signature")
            entries.append(Entry(Kind.REASONING, fields.text(block.get("thinking")), unsigned=unsigned))
        else:
            entries.append(text_entry(fields.part_text(block)))
    return entries or [text_entry("")]


def input_tokens(usage: Record) -> int:
    """Cached tokens are counted apart from the others, so the context is their sum."""
    return (
        fields.count(usage.get("input_tokens"))
        + fields.count(usage.get("cache_read_input_tokens"))
        + fields.count(usage.get("cache_creation_input_tokens"))
    )
