"""Repairs Responses items, bare or in the envelope that a rollout puts around them."""

from lapse.transcript.entry import Entry
from lapse.transcript.formats import fields
from lapse.transcript.formats.codex import lines
from lapse.transcript.formats.mending import BlockMender, CannotMend, Slot, words_of
from lapse.transcript.formats.responses import entries_in_item
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Transcript

_PASSED_THROUGH = "internal_chat_message_metadata_passthrough"


class ItemMender(BlockMender):
    """An item is one entry, so `part` is always 0."""

    def message(self, record: Record) -> Record:
        if "payload" in record and record.get("type") != "response_item":
            raise CannotMend
        return fields.mapping(record.get("payload", record))

    def text_block(self, text: str) -> Record:
        return {"type": "input_text", "text": text}

    def drop(self, record: Record, part: int) -> bool:
        self.message(record)
        return False

    def close(self, record: Record, part: int, note: str) -> None:
        item = self.message(record)
        item["content"] = [{"type": "output_text", "text": fields.content_text(item.get("content")) + note}]

    def rename(self, record: Record, part: int, call_id: str) -> None:
        self.message(record)["call_id"] = call_id

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        item = self.message(record)
        item.clear()
        item |= {"type": "message", "role": "user", "content": [self.text_block(text)]}

    def merge(self, first: Record, second: Record) -> bool:
        earlier, later = (fields.mapping(self.message(r).get(_PASSED_THROUGH)) for r in (first, second))
        super().merge(first, second)
        if kinds := fields.texts(later.get("content_item_kinds")):  # One for each part.
            later["content_item_kinds"] = fields.texts(earlier.get("content_item_kinds")) + kinds
        return False

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        made = fields.mapping(call.record())
        is_custom = fields.mapping(made.get("payload", made)).get("type") == "custom_tool_call"
        sort = "custom_tool_call_output" if is_custom else "function_call_output"
        slot.added.append(_beside(slot, {"type": sort, "call_id": call.call_id, "output": result.text}))

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        """Beside the second, since the first may reach it only as a compaction's copy."""
        content = [{"type": "output_text", "text": text}]
        second.leading = [_beside(second, {"type": "message", "role": "assistant", "content": content})]

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(lines.entries_in(record)) if record.get("type") != "compacted" else ""


class RolloutMender(ItemMender):
    """A compaction holds copies of the items that it keeps, and those are repaired as well."""

    def __init__(self) -> None:
        self._kept: dict[Slot, list[Slot]] = {}

    def locate(self, slot: Slot, part: int) -> tuple[Slot, int] | None:
        if slot.record.get("type") != "compacted":
            return slot, part
        items = fields.mappings(fields.mapping(slot.record.get("payload")).get("replacement_history"))
        kept = self._kept.setdefault(slot, [Slot(item) for item in items])
        spots = [(item, 0) for item in kept if entries_in_item(item.record)]
        return spots[part] if part < len(spots) else None

    def follow(self, slot: Slot) -> None:
        if any(item.touched for item in self._kept.get(slot, ())):
            items = [record for item in self._kept[slot] for record in item.records]
            slot.record["payload"]["replacement_history"], slot.changed = items, True


def _beside(slot: Slot, item: Record) -> Record:
    """A new line shares its neighbour's ordinal, since other files point into this one by ordinals."""
    envelope = {key: slot.record[key] for key in ("timestamp", "ordinal") if key in slot.record}
    return envelope | {"type": "response_item", "payload": item} if "payload" in slot.record else item


MENDER = RolloutMender
