"""Plain chat: OpenAI- or Anthropic-style messages, one a line or in a list. It is also what Lapse exports."""

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.formats.base import Format, Reader
from lapse.transcript.formats.chat.reader import ChatDocumentReader, ChatReader
from lapse.transcript.formats.sample import Sample
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record


def _is_message(record: Record) -> bool:
    return "role" in record and ("content" in record or "tool_calls" in record)


def _recognises(sample: Sample) -> bool:
    listed = (sample.first_element(None), sample.first_element("messages"))
    return any(map(_is_message, listed)) or any(map(_is_message, sample.records))


def _reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    document = Sample(data).document
    # Only a file of one message is both a document and JSONL.
    is_lines = document is None or not {"role", "lapse"}.isdisjoint(document.keys)
    return (ChatReader if is_lines else ChatDocumentReader)(data, transcript, thread)


FORMAT = Format("chat", "Chat", _recognises, _reader)
