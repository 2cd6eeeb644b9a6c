"""opencode: the export of one session, or the SQLite database of all."""

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.formats.base import Format, Reader
from lapse.transcript.formats.opencode.reader import DatabaseReader, ExportReader
from lapse.transcript.formats.sample import Sample
from lapse.transcript.input import Input

_SQLITE = b"SQLite format 3\0"


def _recognises(sample: Sample) -> bool:
    first = sample.first_element("messages")
    is_export = {"info", "parts"} <= first.keys() if first else sample.keys == ["info", "messages"]
    return is_export or sample.head.startswith(_SQLITE)


def _reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    is_database = data.read(0, len(_SQLITE)) == _SQLITE
    return (DatabaseReader if is_database else ExportReader)(data, transcript, thread)


FORMAT = Format("opencode", "opencode", _recognises, _reader)
