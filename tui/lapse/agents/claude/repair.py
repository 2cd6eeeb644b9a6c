"""Repairs rows of a Claude Code file, and keeps the chain of parent links whole."""

from uuid import NAMESPACE_OID, uuid5

from lapse.agents.claude import rows
from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import BlockMender, CannotMend, Links, Slot, result_block, words_of
from lapse.transcript.model import Transcript

_SHARED_KEYS = ("isSidechain", "agentId", "userType", "cwd", "sessionId", "version", "timestamp")


class ClaudeMender(BlockMender):
    def __init__(self) -> None:
        self._links = Links("uuid", "parentUuid", _uuid)
        self._previous: Record = {}

    def message(self, record: Record) -> Record:
        if not isinstance(record.get("message"), dict):
            raise CannotMend
        return fields.mapping(record["message"])

    def close(self, record: Record, part: int, note: str) -> None:
        super().close(record, part, note)
        self.message(record)["stop_reason"] = "end_turn"

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        super().turn_into_text(record, part, text)
        record.pop("toolUseResult", None)

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        slot.added.append(_row(slot.record, {"role": "user", "content": [result_block(call, result)]}))

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        """Marked as Claude Code marks the replies that it makes up itself."""
        message = {
            "role": "assistant",
            "content": [self.text_block(text)],
            "id": _uuid(fields.text(first.record.get("uuid"))),
            "model": "<synthetic>",
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
        first.added.append(_row(first.record, message))

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(rows.entries_in(_typed(record)))

    def restore(self, slot: Slot) -> None:
        slot.record = _shared(self._previous) | _typed(slot.record)
        slot.adrift = slot.record["type"] != "queue-operation"

    def follow(self, slot: Slot) -> None:
        row, links = slot.record, self._links
        links.follow(slot, (bool(row.get("isSidechain")), fields.text(row.get("agentId"))))
        links.redirect(slot, row, "logicalParentUuid")
        links.redirect(slot, row, "leafUuid")
        if "uuid" in row:
            self._previous = row
        if metadata := fields.mapping(row.get("compactMetadata")):
            self._follow_preserved(slot, metadata)

    def _follow_preserved(self, slot: Slot, metadata: Record) -> None:
        listed, segment = (
            fields.mapping(metadata.get(key)) for key in ("preservedMessages", "preservedSegment")
        )
        uuids, stand_ins = fields.texts(listed.get("uuids")), self._links.stand_ins
        if not stand_ins.keys().isdisjoint(uuids):
            listed["uuids"] = uuids = [kept for uuid in uuids for kept in stand_ins.get(uuid, [uuid])]
            slot.changed = True
        head = fields.text(segment.get("headUuid"))
        if stand_ins.get(head) == []:
            segment["headUuid"], slot.changed = self._links.successors.get(head), True
        self._links.redirect(slot, segment, "tailUuid")


def _uuid(seed: str) -> str:
    return str(uuid5(NAMESPACE_OID, ascii(seed)))


def _typed(row: Record) -> Record:
    return {"type": fields.mapping(row.get("message")).get("role")} | row


def _shared(row: Record) -> Record:
    return {key: row[key] for key in _SHARED_KEYS if key in row}


def _row(beside: Record, message: Record) -> Record:
    return {"parentUuid": None, **_shared(beside), "type": message["role"], "message": message}
