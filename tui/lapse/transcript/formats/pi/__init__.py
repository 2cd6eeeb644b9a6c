"""pi's session files, versions 1 to 3."""

from lapse.transcript.formats.base import Format, writer_in
from lapse.transcript.formats.pi.reader import PiReader
from lapse.transcript.formats.sample import Sample


def _recognises(sample: Sample) -> bool:
    return any(
        (record.get("type") == "session" and "cwd" in record)
        or (record.get("type") == "message" and "message" in record and "timestamp" in record)
        for record in sample.records
    )


FORMAT = Format("pi", "pi", _recognises, PiReader, writer_in(__name__))
