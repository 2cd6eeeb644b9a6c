"""Reads what `gemini --output-format stream-json` prints."""

from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.stream import StreamReader
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry, result_entry
from lapse.transcript.usage import Usage


class GeminiStreamReader(StreamReader):
    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._model = ""
        self._chunks: list[tuple[Record, Place]] = []

    @staticmethod
    def recognises(head: FileHead) -> bool:
        return any(
            (event.get("type") == "init" and {"session_id", "model"} <= event.keys())
            or (event.get("type") == "tool_use" and "tool_id" in event)
            for event in head.records
        )

    @staticmethod
    def entries_in(event: Record) -> list[Entry]:
        call_id = fields.text(event.get("tool_id"))
        match event.get("type"):
            case "message":
                return [Entry(Kind.PROMPT, fields.text(event.get("content")))]
            case "tool_use":
                return [call_entry(fields.text(event.get("tool_name")), call_id, event.get("parameters"))]
            case "tool_result":
                error = fields.text(fields.mapping(event.get("error")).get("message"))
                status = fields.text(event.get("status"))
                output = error or fields.text(event.get("output")) or status
                return [result_entry(call_id, output, failed=status == "error")]
        return []

    def read(self, event: Record, place: Place) -> None:
        if event.get("type") == "message" and event.get("role") == "assistant":
            self._chunks.append((event, place))
            return
        if self._chunks:
            self._end_reply()
        if event.get("type") == "init":
            self.enter_session(fields.text(event.get("session_id")))
            self._model = fields.text(event.get("model"))
        elif event.get("type") == "result":
            self._bill(fields.mapping(event.get("stats")), fields.time(event.get("timestamp")))
        self._add(self.source.take(event, place), event, place)

    def _bill(self, stats: Record, time: str) -> None:
        """Only a run's totals are printed. Its reasoning is in `total_tokens` alone."""
        for model, counts in (fields.mapping(stats.get("models")) or {self._model: stats}).items():
            sent, cached, output, total = (
                fields.count(fields.mapping(counts).get(key))
                for key in ("input_tokens", "cached", "output_tokens", "total_tokens")
            )
            usage = Usage.from_total(sent, cached, 0, max(output, total - sent))
            self.current.thread.bill(usage, model, time, covers_turns=True)

    def _end_reply(self) -> None:
        """Joins the chunks in which a reply was printed."""
        first, place = self._chunks[0]
        text = "".join(fields.text(chunk.get("content")) for chunk, _ in self._chunks)
        self._add([Entry(Kind.REPLY, text, place=place)], first, place)
        self._chunks.clear()

    def _add(self, entries: list[Entry], event: Record, place: Place) -> None:
        self.current.add(entries, place, time=fields.time(event.get("timestamp")), model=self._model)
