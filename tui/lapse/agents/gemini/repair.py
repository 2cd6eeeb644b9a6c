"""Repairs the messages of a Gemini CLI session."""

from lapse.agents.gemini import messages
from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import Slot, words_of
from lapse.transcript.wire.repair import PartsMender


class SessionMender(PartsMender):
    """A journal writes a message again, under the same id, to replace it. Every copy goes or stays alike."""

    parts_key = "content"

    def __init__(self) -> None:
        self._dropped: set[str] = set()

    def is_users(self, record: Record) -> bool:
        return record.get("type") == "user"

    def entries_in(self, record: Record) -> list[Entry]:
        return messages.entries_in(record)

    def new_message(self, beside: Slot, role: str, part: Record) -> Record:
        message_id = f"{fields.text(beside.record.get('id'))}-repair-{len(beside.added) + 1}"
        sort = "user" if role == "user" else "gemini"
        return {
            "id": message_id,
            "timestamp": beside.record.get("timestamp"),
            "type": sort,
            "content": [part],
        }

    def follow(self, slot: Slot) -> None:
        if message_id := fields.text(slot.record.get("id")):
            slot.dropped |= message_id in self._dropped
            if slot.dropped:
                self._dropped.add(message_id)
        changes = fields.mapping(slot.record.get("$set"))
        listed = fields.mappings(changes.get("messages"))
        kept = [message for message in listed if self._stays(message)]
        if len(kept) < len(listed):
            changes["messages"], slot.changed = kept, True

    def _stays(self, copy: Record) -> bool:
        """A prompt that was merged stays in a list of all messages, since the merge did not reach that."""
        return fields.text(copy.get("id")) not in self._dropped or bool(words_of(self.entries_in(copy)))
