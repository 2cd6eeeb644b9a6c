"""Repairs events of a Copilot CLI log."""

from uuid import NAMESPACE_OID, UUID, uuid5

from lapse.agents.copilot import events
from lapse.agents.copilot.writer import result_data
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import CannotMend, Links, Mender, Slot, words_of
from lapse.transcript.model import Transcript

_TEXT_KEYS = {Kind.REASONING: "reasoningText", Kind.REPLY: "content"}


def _derived_id(seed: str) -> str:
    """Has the form of a random id, which is all that the CLI's own ids are."""
    return str(UUID(bytes=uuid5(NAMESPACE_OID, ascii(seed)).bytes, version=4))


class CopilotMender(Mender):
    def __init__(self) -> None:
        self._links = Links("id", "parentId", _derived_id)

    def drop(self, record: Record, part: int) -> bool:
        if record.get("type") != "assistant.message":
            return False
        data, entry = _data(record), events.entries_in(record)[part]
        if entry.kind is Kind.CALL:
            data["toolRequests"].remove(_call(record, part))
        else:
            data[_TEXT_KEYS[entry.kind]] = ""
        return bool(events.entries_in(record))

    def close(self, record: Record, part: int, note: str) -> None:
        _data(record)["content"] = fields.text(_data(record).get("content")) + note

    def rename(self, record: Record, part: int, call_id: str) -> None:
        if record.get("type") == "assistant.message":
            _call(record, part)["toolCallId"] = call_id
        else:
            _data(record)["toolCallId"] = call_id

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        record |= {"type": "user.message", "data": {"content": text}}

    def merge(self, first: Record, second: Record) -> bool:
        if first.get("type") != "user.message" or _data(first).get("attachments"):
            raise CannotMend
        earlier, later = _data(first), _data(second)
        typed = fields.text(later.get("content"))
        later["content"] = f"{fields.text(earlier.get('content'))}\n\n{typed}"
        if sent := fields.text(later.get("transformedContent")):
            before, found, after = sent.rpartition(typed)
            later["transformedContent"] = before + later["content"] + after if found else later["content"]
        return False

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        _add(slot, "tool.execution_complete", result_data(call.call_id, result))

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        message_id = _derived_id(f"reply to {first.record.get('id')}")
        _add(first, "assistant.message", {"messageId": message_id, "content": text})

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(events.entries_in(record))

    def restore(self, slot: Slot) -> None:
        """An event's id and time follow its data, so a tear takes them. The CLI needs both."""
        super().restore(slot)
        slot.record.setdefault("timestamp", "1970-01-01T00:00:00.000Z")

    def follow(self, slot: Slot) -> None:
        self._links.follow(slot)


def _data(record: Record) -> Record:
    return fields.mapping(record.get("data"))


def _call(record: Record, part: int) -> Record:
    """The calls are the last entries of an answer."""
    calls = fields.mappings(_data(record).get("toolRequests"))
    return calls[part - len(events.entries_in(record))]


def _add(slot: Slot, event_type: str, data: Record) -> None:
    """Adds an event to the same thread as the slot's."""
    if parent_call := _data(slot.record).get("parentToolCallId"):
        data["parentToolCallId"] = parent_call
    envelope: Record = {key: slot.record[key] for key in ("agentId", "timestamp") if key in slot.record}
    slot.added.append({"type": event_type, "data": data, **envelope})
