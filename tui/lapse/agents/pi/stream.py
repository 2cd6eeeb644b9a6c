"""Reads what `pi --mode json` prints."""

from lapse.agents.pi import records
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.stream import StreamReader
from lapse.transcript.jsonl import Record

_KEPT = "(the latest messages, which the run does not name)"


class PiStreamReader(StreamReader):
    @staticmethod
    def recognises(head: FileHead) -> bool:
        opening = [event.get("type") for event in head.records[:2]]
        return opening == ["session", "agent_start"] or any(
            event.get("type") == "message_end" and "message" in event for event in head.records
        )

    @staticmethod
    def entries_in(event: Record) -> list[Entry]:
        if event.get("type") == "message_end":
            return records.entries_in_message(fields.mapping(event.get("message")))
        return records.entries_in(fields.mapping(event.get("result")) | {"type": "compaction"})

    def read(self, event: Record, place: Place) -> None:
        match event.get("type"):
            case "session":
                self.enter_session(fields.text(event.get("id")), fields.text(event.get("cwd")))
            case "message_end":
                self._read_message(
                    fields.mapping(event.get("message")), self.source.take(event, place), place
                )
            case "compaction_end" | "auto_compaction_end" if event.get("result"):
                kept = Entry(Kind.SUMMARY, _KEPT, opaque=True, place=place)
                self.current.compact(self.source.take(event, place)[0], [kept], place)
                for turn in self.current.thread.turns[-1:]:
                    self.current.thread.bill(
                        records.usage_in(fields.mapping(event["result"])), turn.model, turn.time
                    )

    def _read_message(self, message: Record, entries: list[Entry], place: Place) -> None:
        stream, stop = self.current, fields.text(message.get("stopReason"))
        time, model = fields.time(message.get("timestamp")), fields.text(message.get("model"))
        usage = records.usage_in(message)
        if message.get("role") == "system":
            # A later one holds only the sections that changed.
            stream.thread.set_preamble([*stream.thread.context.preamble, *entries])
        elif stop in ("error", "aborted"):  # pi sends neither again, and runs none of their calls.
            stream.thread.bill(usage, model, time)
        else:
            stream.add(entries, place, time=time, model=model)
            if stream.turn:
                stream.turn.stop, stream.turn.recorded_tokens, stream.turn.usage = stop, usage.input, usage
                stream.turn = None
