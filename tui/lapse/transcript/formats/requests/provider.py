"""What a provider takes out of a request on its own side, though the client goes on sending it."""

from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record

_CLEARED = "(cleared by the provider)"


def from_last_compaction(messages: list[Record]) -> list[Record] | None:
    """Returns the summary in the last `compaction` block, as a message, and all that follows it.

    Anthropic's API ignores what precedes such a block. None if there is no block.
    """
    for position in reversed(range(len(messages))):
        message = messages[position]
        blocks = fields.mappings(message.get("content")) if message.get("role") == "assistant" else []
        # A block without content is a compaction that failed.
        found = [n for n, b in enumerate(blocks) if b.get("type") == "compaction" and b.get("content")]
        if not found:
            continue
        summary = {"type": "compaction", "content": blocks[found[-1]]["content"]}
        kept: list[Record] = [{"role": "user", "content": [summary]}]
        if rest := blocks[found[-1] + 1 :]:
            kept.append(message | {"content": rest})
        return kept + messages[position + 1 :]
    return None


class Clearing:
    """Blanks the oldest tool results, as many as each response says that the provider cleared."""

    def __init__(self) -> None:
        self._stubs: dict[Entry, Entry] = {}

    def applied(self, entries: list[Entry], body: Record, response: Record) -> list[Entry]:
        edits = fields.mappings(fields.mapping(response.get("context_management")).get("applied_edits"))
        count = sum(fields.count(edit.get("cleared_tool_uses")) for edit in edits)
        if not count:
            return entries
        asked = fields.mappings(fields.mapping(body.get("context_management")).get("edits"))
        exempt_tools = {name for edit in asked for name in fields.texts(edit.get("exclude_tools"))}
        exempt = {e.call_id for e in entries if e.kind is Kind.CALL and e.name in exempt_tools}
        results = [e for e in entries if e.kind is Kind.RESULT and e.call_id not in exempt]
        self._stubs = {e: self._stubs.get(e) or e.cleared_to(_CLEARED) for e in results[:count]}
        return [self._stubs.get(entry, entry) for entry in entries]
