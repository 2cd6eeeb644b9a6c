"""Request logs: one request body a line, as an agent sent it to its model."""

from lapse.transcript.formats.base import Format
from lapse.transcript.formats.requests.reader import RequestReader
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.formats.sample import Sample


def _recognises(sample: Sample) -> bool:
    return any(Request(record).is_api_request for record in sample.records)


FORMAT = Format("requests", "Request log", _recognises, RequestReader)
