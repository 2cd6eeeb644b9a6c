"""Repairs messages in the providers' shapes, as request logs and some agents' sessions hold them."""

from typing import Any

from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import BlockMender, CannotMend, Mender, Slot, words_of
from lapse.transcript.model import Transcript
from lapse.transcript.wire.generate_content import entries_in_parts
from lapse.transcript.wire.responses import PASSED_THROUGH, entries_in_item

_PAIRED_KEYS = ("functionCall", "function_call", "functionResponse", "function_response")


class ItemMender(BlockMender):
    """Repairs items of the Responses API. An item is one entry, so `part` is always 0."""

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
        earlier, later = (fields.mapping(self.message(r).get(PASSED_THROUGH)) for r in (first, second))
        super().merge(first, second)
        if kinds := fields.texts(later.get("content_item_kinds")):  # One for each part.
            later["content_item_kinds"] = fields.texts(earlier.get("content_item_kinds")) + kinds
        return False

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        is_custom = self.item_in(fields.mapping(call.record())).get("type") == "custom_tool_call"
        sort = "custom_tool_call_output" if is_custom else "function_call_output"
        slot.added.append(self.beside(slot, {"type": sort, "call_id": call.call_id, "output": result.text}))

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        """Beside the second, since the first may reach it only as a compaction's copy."""
        content = [{"type": "output_text", "text": text}]
        second.leading = [self.beside(second, {"type": "message", "role": "assistant", "content": content})]

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(entries_in_item(record))

    def item_in(self, record: Record) -> Record:
        """Takes an item out of whatever a log wraps it in."""
        return record

    def beside(self, slot: Slot, item: Record) -> Record:
        """Wraps a new item as its neighbour is wrapped."""
        return item


class PartsMender(Mender):
    """Repairs messages of the generateContent API, which are lists of parts."""

    parts_key = "parts"

    def text_block(self, text: str) -> Record:
        return {"text": text}

    def drop(self, record: Record, part: int) -> bool:
        parts, index = self._locate(record, part)
        del parts[index]
        return bool(parts)

    def close(self, record: Record, part: int, note: str) -> None:
        parts, index = self._locate(record, part)
        parts[index] = {"text": fields.part_text(parts[index]) + note}

    def rename(self, record: Record, part: int, call_id: str) -> None:
        parts, index = self._locate(record, part)
        for key in _PAIRED_KEYS:
            fields.mapping(parts[index].get(key))["id"] = call_id

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        parts, index = self._locate(record, part)
        parts[index] = {"text": text}

    def merge(self, first: Record, second: Record) -> bool:
        earlier, later = self._parts(first), self._parts(second)
        later[:0] = [part for part in earlier if not _is_paired(part)]
        earlier[:] = filter(_is_paired, earlier)
        return bool(earlier)

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        """The API wants all the results of one answer in one message."""
        response = {"name": call.name, "response": {"error" if result.failed else "output": result.text}}
        if call.call_id != call.name:  # A call without an id goes by its name.
            response["id"] = call.call_id
        part = {"functionResponse": response}
        holder = slot.records[-1]
        if self.is_users(holder):
            self._parts(holder).append(part)
            slot.changed |= holder is slot.record
        else:
            slot.added.append(self.new_message(slot, "user", part))

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        """Beside the second, since the first may reach it only as a compaction's copy."""
        second.leading = [self.new_message(second, "model", {"text": text})]

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(self.entries_in(record))

    def is_users(self, record: Record) -> bool:
        return record.get("role") != "model"

    def entries_in(self, record: Record) -> list[Entry]:
        return entries_in_parts(record.get(self.parts_key), "user" if self.is_users(record) else "model")

    def new_message(self, beside: Slot, role: str, part: Record) -> Record:
        return {"role": "user" if role == "user" else "model", "parts": [part]}

    def _parts(self, record: Record) -> list[Any]:
        parts = record.get(self.parts_key)
        if isinstance(parts, str):
            parts = record[self.parts_key] = [{"text": parts}]
        if not isinstance(parts, list):
            raise CannotMend
        return parts

    def _locate(self, record: Record, part: int) -> tuple[list[Any], int]:
        """Declines a message whose entries are not its parts one for one, as a reply in chunks."""
        held = record.get(self.parts_key)
        parts = held if isinstance(held, list) else [held]
        indexes = [n for n, one in enumerate(parts) if entries_in_parts([one], "model")]
        if len(indexes) != len(self.entries_in(record)) or part >= len(indexes):
            raise CannotMend
        return self._parts(record), indexes[part]


def _is_paired(part: object) -> bool:
    return not fields.mapping(part).keys().isdisjoint(_PAIRED_KEYS)
