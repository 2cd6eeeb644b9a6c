"""Gemini CLI's sessions: one JSON document up to 0.38, and a journal since."""

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.formats.base import Format, Reader, writer_in
from lapse.transcript.formats.gemini.readers import JournalReader, SingleDocumentReader
from lapse.transcript.formats.sample import Sample
from lapse.transcript.input import Input


def _recognises(sample: Sample) -> bool:
    return ("sessionId" in sample.keys and "projectHash" in sample.keys) or any(
        ("sessionId" in record and "projectHash" in record) or record.get("type") == "gemini"
        for record in sample.records
    )


def _reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    reader = SingleDocumentReader if "messages" in Sample(data).keys else JournalReader
    return reader(data, transcript, thread)


FORMAT = Format("gemini", "Gemini CLI", _recognises, _reader, writer_in(__name__))
