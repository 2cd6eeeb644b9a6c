"""The log that `lapse record` writes: a heading, and for each request one line when sent and one when ended.

A request is written before its answer is known, so that it survives a recorder that is killed.
"""

from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.entry import Place
from lapse.transcript.jsonl import Record

MARK, VERSION = "lapse_record", 1
SENT, ENDED = "sent", "ended"


class Pairs:
    """Holds each request until its ending comes, however many other lines stand between the two."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Record, Place]] = {}

    def complete(self, record: Record, place: Place) -> tuple[Record, Place] | None:
        """For an ending, its request and itself as one record, and the place of the request."""
        if fields.count(record[MARK]) > VERSION:
            cause = "was recorded by a newer Lapse; upgrade to read it"
            raise LapseError(cause, place.source.name if place.source else None, place.line)
        if name := fields.text(record.get(SENT)):
            self._waiting[name] = (record, place)
        elif waiting := self._waiting.pop(fields.text(record.get(ENDED)), None):
            request, origin = waiting
            return (record | request, origin) if "body" in request else None
        return None
