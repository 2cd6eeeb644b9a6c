"""Repairs messages made of Gemini's parts: those of a request, and those of a session."""

from typing import Any

from lapse.transcript.entry import Entry
from lapse.transcript.formats import fields
from lapse.transcript.formats.gemini import messages
from lapse.transcript.formats.gemini_parts import entries_in_parts
from lapse.transcript.formats.mending import CannotMend, Mender, Slot, words_of
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Transcript

_PAIRED_KEYS = ("functionCall", "function_call", "functionResponse", "function_response")


class PartsMender(Mender):
    parts_key = "parts"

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
        """Gemini wants all the results of one answer in one message."""
        response = {"name": call.name, "response": {"error" if result.failed else "output": result.text}}
        part = {"functionResponse": response | ({"id": call.call_id} if call.call_id != call.name else {})}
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
        if isinstance(text := record.get(self.parts_key), str):
            record[self.parts_key] = [{"text": text}]
        if not isinstance(parts := record.get(self.parts_key), list):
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
        if len(kept := [message for message in listed if self._stays(message)]) < len(listed):
            changes["messages"], slot.changed = kept, True

    def _stays(self, copy: Record) -> bool:
        """A prompt that was merged stays in a list of all messages, since the merge did not reach that."""
        return fields.text(copy.get("id")) not in self._dropped or bool(words_of(self.entries_in(copy)))


def _is_paired(part: object) -> bool:
    return not fields.mapping(part).keys().isdisjoint(_PAIRED_KEYS)


MENDER = SessionMender
