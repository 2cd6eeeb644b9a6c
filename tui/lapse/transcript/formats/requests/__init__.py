"""Request logs: one request body a line, as an agent sent it to its model."""

from lapse.transcript.formats.base import Format
from lapse.transcript.formats.requests.reader import RequestReader
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.formats.sample import Sample


def _recognises(sample: Sample) -> bool:
    return any(Request(record).is_api_request for record in sample.records) and not _is_a_chat(sample)


def _is_a_chat(sample: Sample) -> bool:
    """One bare body is a saved conversation. As a request, its answers would be history and not turns."""
    return "messages" in sample.keys and any(
        message.get("role") == "assistant" for message in Request(sample.records[0]).messages
    )


FORMAT = Format("requests", "Request log", _recognises, RequestReader)
