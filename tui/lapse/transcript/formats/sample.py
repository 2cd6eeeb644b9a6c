"""The opening of a file, by which formats recognise their own."""

from collections.abc import Iterator
from itertools import islice

from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.entry import Place
from lapse.transcript.input import Input
from lapse.transcript.jsonl import JsonLines, Record

_HEAD_BYTES = 8192
_FIRST_RECORDS = 8
_MOST_RECORDS = 2000
_MOST_FAULTS = 5000


class Sample:
    """Starts with a few records, since most files show their format at once, and widens on request."""

    def __init__(self, data: Input) -> None:
        self.input = data
        self.head = data.read(0, _HEAD_BYTES)
        if not self.head.removeprefix(b"\xef\xbb\xbf").strip() and data.size() <= _HEAD_BYTES:
            raise LapseError("the file is empty", data.name)
        self._faults = 0
        self._stream = self._read()
        self._records: list[Record] | None = None

    @property
    def records(self) -> list[Record]:
        """The first JSON objects that stand on lines of their own."""
        if self._records is None:
            self._records = [record for record, _ in islice(self._stream, _FIRST_RECORDS)]
        return self._records

    def widen(self) -> bool:
        """Adds more records, and says whether there were any."""
        more = [record for record, _ in islice(self._stream, _MOST_RECORDS - len(self.records))]
        self.records.extend(more)
        return bool(more)

    def why_unknown(self) -> str:
        if self.records:
            keys = one_line(", ".join(self.records[0]), 80)
            return f"JSON of no known format (its first record has the keys {keys})"
        if b"\0" in self.head or self.head.decode("utf-8", "replace").count("\ufffd") * 10 > len(self.head):
            return "a binary file, not a transcript"
        return "not a transcript: no line holds a whole JSON object"

    def _read(self) -> Iterator[tuple[Record, Place]]:
        lines = JsonLines(self.input, None, Record, self._count_fault)
        while not lines.at_end and self._faults < _MOST_FAULTS:
            yield from lines.records()

    def _count_fault(self, _: object) -> None:
        self._faults += 1
