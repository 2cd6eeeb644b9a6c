"""Reads what `opencode run --format json` prints: each part of an answer, once it is finished."""

from lapse.agents.opencode import messages
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Place
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.stream import StreamReader
from lapse.transcript.jsonl import Record


class OpencodeStreamReader(StreamReader):
    @staticmethod
    def recognises(head: FileHead) -> bool:
        return any({"type", "sessionID", "part"} <= event.keys() for event in head.records)

    @staticmethod
    def entries_in(event: Record) -> list[Entry]:
        return messages.entries_in({"info": {"role": "assistant"}, "parts": [event.get("part")]})

    def read(self, event: Record, place: Place) -> None:
        part = fields.mapping(event.get("part"))
        if not part:
            return
        self.enter_session(fields.text(event.get("sessionID")))
        response_id, time = fields.text(part.get("messageID")), fields.time(event.get("timestamp"))
        self.current.add(self.source.take(event, place), place, response_id, time)
        turn = self.current.turn
        if turn and event.get("type") == "step_finish":
            turn.stop, turn.usage = fields.text(part.get("reason")), messages.usage_in(part)
            turn.recorded_tokens = turn.usage.input
            self.current.turn = None
