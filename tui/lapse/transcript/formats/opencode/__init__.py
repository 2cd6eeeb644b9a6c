"""opencode: the export of one session, or the SQLite database of all."""

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.formats.base import Format, Reader
from lapse.transcript.formats.opencode.reader import DatabaseReader, ExportReader
from lapse.transcript.formats.sample import Sample
from lapse.transcript.input import Input


def _recognises(sample: Sample) -> bool:
    first = sample.first_element("messages")
    is_export = {"info", "parts"} <= first.keys() if first else sample.keys == ["info", "messages"]
    return is_export or sample.input.is_database


def _reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    return (DatabaseReader if data.is_database else ExportReader)(data, transcript, thread)


FORMAT = Format("opencode", "opencode", _recognises, _reader)
