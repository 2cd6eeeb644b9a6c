"""Reads what `claude -p --output-format stream-json` prints."""

from lapse.agents.claude import rows
from lapse.errors import LapseError
from lapse.transcript import fields, tools
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.stream import StreamReader, StreamThread
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.usage import Usage
from lapse.transcript.wire.anthropic import input_tokens, usage_in

_ONLY_A_RESULT = "holds only the result of a run; --output-format stream-json --verbose prints its turns"


class ClaudeStreamReader(StreamReader):
    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._subagents: dict[str, StreamThread] = {}
        self._printed: dict[str, list[Entry]] = {}
        self._boundaries: dict[StreamThread, tuple[Record, Place]] = {}
        """The compactions whose summary is still to come."""
        self._turns_before_run: dict[StreamThread, int] = {}

    @staticmethod
    def recognises(head: FileHead) -> bool:
        return any(
            "session_id" in event
            and "parentUuid" not in event
            and event.get("type") in ("system", "user", "assistant", "result")
            and ("subtype" in event or "parent_tool_use_id" in event)
            for event in head.records
        )

    @staticmethod
    def entries_in(event: Record) -> list[Entry]:
        return rows.entries_in(event | {"isMeta": event.get("isSynthetic")})

    def read(self, event: Record, place: Place) -> None:
        match event.get("type"), event.get("subtype"):
            case "system", "init":
                self.enter_session(fields.text(event.get("session_id")), fields.text(event.get("cwd")))
                self.transcript.version = fields.text(event.get("claude_code_version"))
            case "system", "compact_boundary":
                metadata = fields.mapping(event.get("compact_metadata"))
                self._boundaries[self._thread_of(event)] = (metadata, place)
            case "user" | "assistant", _:
                self._read_message(event, place)
            case "result", _:
                if not (self._printed or self.transcript.session_id):
                    raise LapseError(_ONLY_A_RESULT, self.input.name, place.line)
                self._bill_unprinted_output(fields.mapping(event.get("usage")))
                self.current.end_exchange()

    def _bill_unprinted_output(self, usage: Record) -> None:
        """A message is printed before its output is counted. The result has the run's total."""
        thread = self.current.thread
        turns = thread.turns[self._turns_before_run.get(self.current, 0) :]
        self._turns_before_run[self.current] = len(thread.turns)
        rest = fields.count(usage.get("output_tokens")) - sum(turn.usage.output for turn in turns)
        if turns and rest > 0:
            thread.bill(Usage(output=rest), turns[-1].model, turns[-1].time, covers_turns=True)

    def _read_message(self, event: Record, place: Place) -> None:
        message, uuid = fields.mapping(event.get("message")), fields.text(event.get("uuid"))
        model = fields.text(message.get("model"))
        # The agent words an API error as a reply, and prints the messages that a compaction keeps again.
        if model == "<synthetic>" or uuid in self._printed:
            return
        stream, entries = self._thread_of(event), self.source.take(event, place)
        if entries and stream in self._boundaries:
            entries = self._compact(stream, entries)
        if uuid:
            self._printed[uuid] = entries
        stream.add(entries, place, fields.text(message.get("id")), fields.time(event.get("timestamp")), model)
        if stream.turn and event["type"] == "assistant":
            stream.turn.stop = fields.text(message.get("stop_reason"))
            usage = fields.mapping(message.get("usage"))
            stream.turn.recorded_tokens, stream.turn.usage = input_tokens(usage), usage_in(usage)
            stream.turn.response_id = fields.text(message.get("id"))

    def _compact(self, stream: StreamThread, entries: list[Entry]) -> list[Entry]:
        """Takes the summary from the first message after a boundary, and returns the rest of that."""
        metadata, place = self._boundaries.pop(stream)
        summary, first = None, entries[0]
        if first.role == "user":
            summary, entries = Entry(Kind.SUMMARY, first.text, place=first.place), entries[1:]
        trigger = rows.trigger_in(metadata)
        stream.compact(summary, self._kept(metadata, stream.thread.history), place, trigger)
        return entries

    def _kept(self, metadata: Record, history: list[Entry]) -> list[Entry]:
        uuids = fields.texts(fields.mapping(metadata.get("preserved_messages")).get("uuids"))
        if uuids:
            return [entry for uuid in uuids for entry in self._printed.get(uuid, ())]
        head = fields.text(fields.mapping(metadata.get("preserved_segment")).get("head_uuid"))
        for entry in self._printed.get(head, ()):
            if entry in history:
                return history[history.index(entry) :]
        return []

    def _thread_of(self, event: Record) -> StreamThread:
        call_id = fields.text(event.get("parent_tool_use_id"))
        if not call_id:
            return self.current
        if call_id not in self._subagents:
            thread = self.transcript.add_thread(
                fields.text(event.get("agent_id")) or call_id, self.input.name
            )
            thread.spawned_by = call_id
            for parent in self.transcript.threads.values():
                if call_id in parent.calls:
                    arguments = tools.arguments_of(parent.calls[call_id].text)
                    thread.parent, thread.title = parent.id, fields.text(arguments.get("description"))
                    break
            self._subagents[call_id] = StreamThread(thread)
        return self._subagents[call_id]
