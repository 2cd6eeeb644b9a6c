"""Repairs a request log: a damaged message is mended in every request that sends it."""

from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.formats.chat.repair import MessageMender
from lapse.transcript.formats.requests.conversation import entries_sent
from lapse.transcript.formats.requests.messages import entries_in
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.mender import Mend, Mender, Slot, SnapshotMender, words_of
from lapse.transcript.model import Transcript
from lapse.transcript.tools import arguments_of
from lapse.transcript.wire.repair import ItemMender, PartsMender

_MENDERS: dict[str, Mender] = {"messages": MessageMender(), "input": ItemMender(), "contents": PartsMender()}


class RequestMender(SnapshotMender):
    def words_in(self, record: Record, transcript: Transcript) -> str:
        """A request repeats earlier prompts, so only one that no other request holds is at stake."""
        known = [e.text for thread in transcript.threads for _, e in thread.entries() if e.role == "user"]
        sent = entries_sent(Request(record))
        return words_of([e for e in sent if not any(text.startswith(e.text) for text in known)])

    def restore(self, slot: Slot) -> None:
        """What follows the last prompt may be half of an answer, so the request ends there."""
        body = Request(slot.record).body
        for messages in (fields.items(body.get(key)) for key in _MENDERS):
            while messages and not words_of(entries_in(fields.mapping(messages[-1]))):
                messages.pop()

    def edit(self, record: Record, history: list[Entry], edit: Mend) -> bool:
        """A body can lie inside wrappers, and be a string of JSON."""
        for key in ("body", "request"):
            inner = record.get(key)
            if isinstance(inner, dict) and inner:
                return self.edit(inner, history, edit)
            body = arguments_of(inner)  # Decodes it, if it is a string.
            if body.keys() & _MENDERS.keys():
                changed = self.edit(body, history, edit)
                record[key] = encode(body)
                return changed
        return _edit_body(record, history, edit)


def _edit_body(body: Record, received: list[Entry], edit: Mend) -> bool:
    key = next((key for key in _MENDERS if isinstance(body.get(key), list)), None)
    slots = [Slot(message) for message in Request(body).messages]
    spots = [(slot, part) for slot in slots for part in range(len(entries_in(slot.record)))]
    if key is None or not 0 < len(spots) <= len(received):
        return False
    # A request that continues a stored response sends only the end of its context.
    located: dict[Entry, tuple[Slot, int]] = dict(zip(received[-len(spots) :], spots, strict=True))
    edit(_MENDERS[key], located.get)
    instructions = fields.mappings(body[key])[: -len(slots)]
    body[key] = instructions + [message for slot in slots for message in slot.records]
    return any(slot.touched for slot in slots)
