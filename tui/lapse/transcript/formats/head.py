"""The opening of a file, by which formats recognise their own."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from lapse.printable import one_line
from lapse.transcript.entry import Place
from lapse.transcript.formats.outline import Outline
from lapse.transcript.input import Input
from lapse.transcript.jsonl import JsonLines, Record, decode_object

_HEAD_BYTES = 8192
_OUTLINED_BYTES = 256 << 10
_MOST_OUTLINED_BYTES = 16 << 20
_FIRST_RECORDS = 8
_MOST_RECORDS = 2000
_MOST_FAULTS = 5000
# No one document has this, however it is laid out.
_BETWEEN_SPREAD_RECORDS = re.compile(rb"\n\}\s*\{")


class FileHead:
    """Starts with a few records, since most files show their format at once, and widens on request."""

    def __init__(self, data: Input) -> None:
        self.input = data
        self.head = data.read(0, _HEAD_BYTES)
        self._opening = self.head.removeprefix(BOM_UTF8).lstrip()
        self._faults = 0
        self._stream = self._read()
        self._records: list[Record] | None = None
        self._outlined_bytes = _OUTLINED_BYTES

    @property
    def is_empty(self) -> bool:
        return not self._opening and self.input.size() <= _HEAD_BYTES

    @cached_property
    def document(self) -> Outline | None:
        """The opening fields, if the file is one JSON document. A file of one record counts as that too."""
        if not self._opening.startswith((b"{", b"[")):
            return None
        stands_alone = self._opening.partition(b"\n")[0].strip() in (b"{", b"[")
        if not stands_alone and self._second_line.startswith(b"{") and self._opening.startswith(b"{"):
            return None
        if stands_alone and self._has_spread_records:
            return None
        outline = Outline(self.input.read(0, self._outlined_bytes))
        is_sound = outline.fault is None or outline.fault.cut_off
        return outline if is_sound or stands_alone or not self._second_line else None

    @property
    def is_array(self) -> bool:
        """Whether the file is one JSON list, as `jq -s` makes of JSONL."""
        if not self._opening.startswith(b"[") or not self.document:
            return False
        return self.document.fault is None or self.document.fault.cut_off

    @property
    def keys(self) -> list[str]:
        """The first top-level keys of a document, and none for JSONL."""
        return self.document.keys if self.document else []

    def first_element(self, key: str | None) -> Record:
        """The first object in a document's list, if it lies within what was read. Otherwise it is empty."""
        return next(self._elements(key), {})

    @property
    def records(self) -> list[Record]:
        """The first objects on lines of their own, or in an array. A document's inner lines are neither."""
        if self._records is None and self.is_array:
            self._records = list(islice(self._elements(None), _MOST_RECORDS))
        elif self._records is None:
            # Decoding a huge line is left to `widen`, by when a document's format has had its chance.
            waits = self.document is not None and (self._second_line or self._is_partly_outlined)
            self._records = [] if waits else [record for record, _ in islice(self._stream, _FIRST_RECORDS)]
        return self._records

    def widen(self) -> bool:
        """Looks further into the file, and says whether there was more to see."""
        if self.document and self._is_partly_outlined and self._outlined_bytes < _MOST_OUTLINED_BYTES:
            self._outlined_bytes *= 8
            self._records = None if self.is_array else self._records
            del self.document
            return True
        if self.document and self._second_line:
            return False
        more = [record for record, _ in islice(self._stream, _MOST_RECORDS - len(self.records))]
        self.records.extend(more)
        return bool(more)

    def why_unknown(self) -> str:
        if self.document and self._second_line:
            keys = one_line(", ".join(self.keys), 80)
            if not keys:
                return "a JSON document of no known format"
            return f"a JSON document of no known format (it has the keys {keys})"
        if any(self.records):
            keys = one_line(", ".join(next(filter(None, self.records))), 80)
            return f"JSON of no known format (its first record has the keys {keys})"
        if b"\0" in self.head or self.head.decode("utf-8", "replace").count("\ufffd") * 10 > len(self.head):
            return "a binary file, not a transcript"
        return "not a transcript: no line holds a whole JSON object"

    @property
    def _is_partly_outlined(self) -> bool:
        return self.input.size() > self._outlined_bytes

    @cached_property
    def _has_spread_records(self) -> bool:
        """Whether it is JSONL that went through a formatter."""
        return self.input.find(_BETWEEN_SPREAD_RECORDS, 0, _MOST_OUTLINED_BYTES) is not None

    @cached_property
    def _second_line(self) -> bytes:
        """How the second line that is not blank starts. It is empty if there is none."""
        offset = len(self.head) - len(self._opening)
        for block in self.input.blocks(offset):
            if (end := block.find(b"\n")) >= 0:
                return self.input.read(offset + end, _HEAD_BYTES).strip(b" \t\r\n\0\x1a")[:1]
            offset += len(block)
        return b""

    def _elements(self, key: str | None) -> Iterator[Record]:
        if self.document:
            for start, end in self.document.spans(key):
                yield decode_object(self.document.content[start:end]) or {}

    def _read(self) -> Iterator[tuple[Record, Place]]:
        lines = JsonLines(self.input, None, Record, self._count_fault)
        while not lines.at_end and self._faults < _MOST_FAULTS:
            yield from lines.records()

    def _count_fault(self, _: object) -> None:
        self._faults += 1
