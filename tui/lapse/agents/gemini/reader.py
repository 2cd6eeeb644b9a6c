"""The two ways in which a session is stored. Both hand their records to a `GeminiSession`."""

from collections.abc import Iterator

from lapse.agents.gemini import messages
from lapse.agents.gemini.session import GeminiSession
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Place
from lapse.transcript.formats.base import JsonSource, LineReader, Reader
from lapse.transcript.formats.document import DocumentReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record


class JournalReader(LineReader):
    entries_in = staticmethod(messages.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._session = GeminiSession(self, self.source.take)

    def read(self, record: Record, place: Place) -> None:
        self._session.read(record, place)


class SingleDocumentReader(DocumentReader):
    def steps(self) -> Iterator[Place]:
        document, source = self.document(), JsonSource(self.input, messages.entries_in)
        session = GeminiSession(self, source.take)
        session.set({key: document.field(key) for key in ("sessionId", "summary")}, Place(source, 1))
        for message, place in document.records("messages", source):
            session.read(message, place)
            yield place
        session.send_noted_results()


def recognises(head: FileHead) -> bool:
    return ("sessionId" in head.keys and "projectHash" in head.keys) or any(
        ("sessionId" in record and "projectHash" in record) or record.get("type") == "gemini"
        for record in head.records
    )


def choose_reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    reader = SingleDocumentReader if "messages" in FileHead(data).keys else JournalReader
    return reader(data, transcript, thread)
