"""Repairs records of a pi session, and keeps the links between them whole."""

from hashlib import sha256

from lapse.agents.pi import records
from lapse.agents.pi.writer import NO_USAGE
from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import BlockMender, CannotMend, Links, Slot, words_of
from lapse.transcript.model import Transcript


class PiMender(BlockMender):
    def __init__(self) -> None:
        self._links = Links("id", "parentId", lambda seed: sha256(ascii(seed).encode()).hexdigest()[:8])
        self._is_linked = False
        self._positions = [0]
        """Where each record now stands. Version 1 refers to records by position."""

    def message(self, record: Record) -> Record:
        if record.get("type") != "message":
            raise CannotMend
        return fields.mapping(record.get("message"))

    def drop(self, record: Record, part: int) -> bool:
        return self._role(record) == "assistant" and super().drop(record, self._index(record, part))

    def close(self, record: Record, part: int, note: str) -> None:
        super().close(record, self._index(record, part), note)
        self.message(record)["stopReason"] = "stop"

    def rename(self, record: Record, part: int, call_id: str) -> None:
        if self._role(record) == "toolResult":
            self.message(record)["toolCallId"] = call_id
        else:
            super().rename(record, self._index(record, part), call_id)

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        time = self.message(record).get("timestamp", 0)
        record["message"] = {"role": "user", "content": [self.text_block(text)], "timestamp": time}

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        about = {"toolCallId": call.call_id, "toolName": call.name, "isError": result.failed}
        self._add(slot, {"role": "toolResult", **about}, result.text)

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        self._add(first, {"role": "assistant", "usage": NO_USAGE, "stopReason": "stop"}, text)

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(records.entries_in(record))

    def follow(self, slot: Slot) -> None:
        record = slot.record
        if record.get("type") == "session":  # The header has an id, but is no link of the chain.
            self._is_linked = fields.count(record.get("version")) > 1
        elif self._is_linked or "parentId" in record:
            self._follow_references(slot)
            self._links.follow(slot)
        elif slot.adrift and "firstKeptEntryIndex" in record:
            record["firstKeptEntryIndex"], slot.changed = self._positions[-1] - 1, True
        elif 0 < (index := fields.count(record.get("firstKeptEntryIndex"))) < len(self._positions):
            slot.changed |= self._positions[index] != index
            record["firstKeptEntryIndex"] = self._positions[index]
        self._positions.append(self._positions[-1] + len(slot.records))

    def _follow_references(self, slot: Slot) -> None:
        record, links = slot.record, self._links
        if record.get("type") == "context_edit":
            target = fields.text(record.get("targetId"))
            slot.dropped |= links.stand_ins.get(target) == [] or (slot.adrift and target not in links)
        elif record.get("type") == "compaction":
            first = fields.text(record.get("firstKeptEntryId"))
            if links.stand_ins.get(first) == [] or (slot.adrift and first not in links):
                record["firstKeptEntryId"], slot.changed = links.successors.get(first, record.get("id")), True
        # A lost record is still named by its child, which is the next that a compaction kept.
        parent = fields.text(record.get("parentId"))
        if slot.adrift and parent not in links:
            links.successors.setdefault(parent, fields.text(record.get("id")))

    def _role(self, record: Record) -> str:
        return fields.text(self.message(record).get("role"))

    def _index(self, record: Record, part: int) -> int:
        """A block of empty text is no entry."""
        return [n for n, block in enumerate(self.blocks(record)) if fields.part_text(block)][part]

    def _add(self, slot: Slot, message: Record, text: str) -> None:
        time = fields.mapping(slot.record.get("message")).get("timestamp", 0)
        message |= {"content": [self.text_block(text)], "timestamp": time}
        slot.added.append({"type": "message", "timestamp": slot.record.get("timestamp"), "message": message})
