"""Reads chat files: messages append, and a marked summary or a context line replaces."""

from collections.abc import Iterator

from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.formats.base import JsonSource, LineReader, Reader
from lapse.transcript.formats.document import DocumentReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.model import AuditCode, CompactionKind, Turn
from lapse.transcript.wire import completions
from lapse.transcript.wire.usage import usage_in

_LOSSES = {loss.value: loss for loss in CompactionKind}


class ChatReader(LineReader):
    entries_in = staticmethod(completions.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._chat = _Chat(self, self.source)

    def read(self, record: Record, place: Place) -> None:
        self._chat.read(record, place)


class ChatDocumentReader(DocumentReader):
    """Reads a list of messages, or an object that holds one: a saved request or conversation."""

    def steps(self) -> Iterator[Place]:
        document, source = self.document(), JsonSource(self.input, completions.entries_in)
        self.thread.title = fields.text(document.field("title"))
        if system := fields.content_text(document.field("system")):
            self.thread.append(Entry(Kind.SYSTEM, system, place=Place(source, 1)))
        chat = _Chat(self, source)
        for record, place in document.records(None if document.is_list else "messages", source):
            chat.read(record, place)
            yield place


class _Chat:
    """What each record does to the context, whichever kind of file it came from."""

    def __init__(self, reader: Reader, source: JsonSource) -> None:
        self.transcript, self.thread, self.report = reader.transcript, reader.thread, reader.report
        self.source = source
        self._by_id: dict[str, list[Entry]] = {}
        self._answer: tuple[str, Turn] | None = None

    def read(self, record: Record, place: Place) -> None:
        if entries := self.source.take(record, place):
            self._read_message(record, entries, place)
        elif "lapse" in record:
            self._read_header(record, place)
        elif "context" in record or "compaction" in record:
            self._read_context(record, place)
        elif "role" in record:
            self.report(
                AuditCode.BAD_RECORD, place.line, "this message has an unknown role, so it was skipped"
            )
        else:
            self.transcript.unknown_records += 1

    def _read_message(self, message: Record, entries: list[Entry], place: Place) -> None:
        message_id = fields.text(message.get("id"))
        if message_id:
            self._by_id.setdefault(message_id, []).extend(entries)
        if message.get("summary") is True:
            self._summarise(entries, fields.count(message.get("keep")), place)
            return
        if entries[0].kind is Kind.SUMMARY and completions.role_of(message) == "assistant" and entries[1:]:
            self._summarise(entries[:1], 0, place)  # The provider compacted, and then answered.
            entries = entries[1:]
        is_turn = entries[0].kind in FROM_MODEL and message.get("turn") is not False
        if not is_turn:
            self._answer = None
        elif not (message_id and self._answer and self._answer[0] == message_id):
            time, model = fields.time(message.get("timestamp")), fields.text(message.get("model"))
            self._answer = (message_id, self.thread.mark_turn(place, time, model))
        turn = self._answer[1] if self._answer else None
        if turn:  # Any one of its messages may be the one that has these.
            usage = fields.mapping(message.get("usage"))
            turn.recorded_tokens = turn.recorded_tokens or completions.input_tokens(usage)
            turn.usage = usage_in(usage) or turn.usage
            turn.stop = fields.first_text(message, ("finish_reason", "stop_reason")) or turn.stop
        for entry in entries:
            self.thread.append(entry, turn)

    def _summarise(self, summary: list[Entry], keep: int, place: Place) -> None:
        history = self.thread.history
        standing = [entry for entry in history if entry.kind is Kind.SYSTEM]
        rest = [entry for entry in history if entry.kind is not Kind.SYSTEM]
        tail = set(list(dict.fromkeys(entry.place for entry in rest))[-keep:] if keep else ())
        self.thread.replace([*standing, *summary, *(entry for entry in rest if entry.place in tail)])
        self.thread.mark_compaction(CompactionKind.SUMMARY, place.line)
        self._answer = None

    def _read_header(self, header: Record, place: Place) -> None:
        if fields.count(header["lapse"]) > completions.VERSION:
            raise LapseError(
                "a newer Lapse wrote this file; upgrade to read it", self.source.name, place.line
            )
        self.transcript.project = fields.text(header.get("project"))
        self.thread.title = fields.text(header.get("title"))
        self.thread.window = fields.count(header.get("window"))

    def _read_context(self, record: Record, place: Place) -> None:
        if isinstance(record.get("context"), list):
            ids = fields.texts(record["context"])
            if missing := [message_id for message_id in ids if message_id not in self._by_id]:
                self.report(AuditCode.BAD_RECORD, place.line, f"no earlier message has the id {missing[0]!r}")
            self.thread.replace(entry for message_id in ids for entry in self._by_id.get(message_id, ()))
        if "compaction" in record:
            kind = _LOSSES.get(fields.text(record["compaction"]), CompactionKind.UNEXPLAINED)
            self.thread.mark_compaction(kind, place.line, fields.text(record.get("trigger")))
        self._answer = None


def _is_message(record: Record) -> bool:
    return "role" in record and ("content" in record or "tool_calls" in record)


def recognises(head: FileHead) -> bool:
    listed = (head.first_element(None), head.first_element("messages"))
    return any(map(_is_message, listed)) or any(map(_is_message, head.records))


def choose_reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    document = FileHead(data).document
    # Only a file of one message is both a document and JSONL.
    is_lines = document is None or not {"role", "lapse"}.isdisjoint(document.keys)
    if is_lines:
        return ChatReader(data, transcript, thread)
    return ChatDocumentReader(data, transcript, thread)
