"""Plain chat JSONL: one OpenAI- or Anthropic-style message a line. It is also what Lapse exports."""

from lapse.transcript.formats.base import Format
from lapse.transcript.formats.chat.reader import ChatReader
from lapse.transcript.formats.sample import Sample


def _recognises(sample: Sample) -> bool:
    return any(
        "role" in record and ("content" in record or "tool_calls" in record) for record in sample.records
    )


FORMAT = Format("chat", "Chat", _recognises, ChatReader)
