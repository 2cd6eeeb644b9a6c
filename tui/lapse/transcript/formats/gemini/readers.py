"""The two ways in which a session is stored. Both hand their records to a `Session`."""

from collections.abc import Iterator

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Place
from lapse.transcript.formats.base import JsonSource, LineReader
from lapse.transcript.formats.document import DocumentReader
from lapse.transcript.formats.gemini import messages
from lapse.transcript.formats.gemini.session import Session
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record


class JournalReader(LineReader):
    entries_in = staticmethod(messages.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._session = Session(self, self.source.take)

    def read(self, record: Record, place: Place) -> None:
        self._session.read(record, place)


class SingleDocumentReader(DocumentReader):
    def steps(self) -> Iterator[Place]:
        document, source = self.document(), JsonSource(self.input, messages.entries_in)
        session = Session(self, source.take)
        session.set({key: document.field(key) for key in ("sessionId", "summary")}, Place(source, 1))
        for message, place in document.records("messages", source):
            session.read(message, place)
            yield place
        session.send_noted_results()
