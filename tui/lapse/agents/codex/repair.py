"""Repairs a rollout: Responses items, bare or in an envelope."""

from lapse.agents.codex import lines
from lapse.transcript import fields
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import CannotMend, Slot, words_of
from lapse.transcript.model import Transcript
from lapse.transcript.wire.repair import ItemMender
from lapse.transcript.wire.responses import entries_in_item


class RolloutMender(ItemMender):
    """A compaction holds copies of the items that it keeps, and those are repaired as well."""

    def __init__(self) -> None:
        self._kept: dict[Slot, list[Slot]] = {}

    def message(self, record: Record) -> Record:
        if "payload" in record and record.get("type") != "response_item":
            raise CannotMend
        return self.item_in(record)

    def item_in(self, record: Record) -> Record:
        return fields.mapping(record.get("payload", record))

    def beside(self, slot: Slot, item: Record) -> Record:
        """A new line shares its neighbour's ordinal, since other files point into this one by ordinals."""
        if "payload" not in slot.record:
            return item
        envelope = {key: slot.record[key] for key in ("timestamp", "ordinal") if key in slot.record}
        return envelope | {"type": "response_item", "payload": item}

    def words_in(self, record: Record, transcript: Transcript) -> str:
        if record.get("type") == "compacted":
            return ""
        return words_of(lines.entries_in(record))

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
