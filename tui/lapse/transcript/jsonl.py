"""Streams the records of a JSONL file, and saves what it can from damaged lines."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from lapse.errors import LapseError
from lapse.transcript.entry import Place, Source
from lapse.transcript.input import Input
from lapse.transcript.model import Damage

Record = dict[str, Any]

MOST_LINE_BYTES = 256 << 20
# Small enough to stay in the processor's cache, and to be allocated without fresh pages.
_BLOCK = 128 << 10
_PADDING = re.compile(r"[\s\0\ufeff\x1a]*")
_FIRST_KEY = re.compile(r'\{\s*"[^"\\]{1,40}"\s*:')
_MOST_RESTARTS = 20
_CUT_OFF = "the record is cut off or malformed"
_LENIENT = json.JSONDecoder(strict=False)


def decode(data: bytes | str) -> Any:
    """JSON, fast where it is strictly valid, but also with lone surrogates, NaN or invalid UTF-8.

    Raises ValueError for anything else.
    """
    try:
        try:
            return msgspec.json.decode(data)
        except ValueError:
            return _LENIENT.decode(data if isinstance(data, str) else data.decode("utf-8-sig", "replace"))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def decode_object(data: bytes | str) -> Record | None:
    """As `decode`, but None for all that is not one JSON object."""
    try:
        value = decode(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def encode(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"))


def json_lines(records: Iterable[Record]) -> str:
    """A lone surrogate is written as its escape, so that the text can always be saved as UTF-8."""
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return text.encode("utf-8", "backslashreplace").decode()


class JsonLines:
    """Reads on from where it stopped. `shape` is a TypedDict of the keys worth decoding, or `Record`."""

    def __init__(
        self, data: Input, source: Source | None, shape: Any, report: Callable[[Damage], None]
    ) -> None:
        self._input, self._source, self._report = data, source, report
        self._decode = msgspec.json.Decoder(shape).decode
        self._last_good, self._last_good_at = b"", 0
        self._line_is_open = False
        self.offset = len(codecs.BOM_UTF8) if data.read(0, 3) == codecs.BOM_UTF8 else 0
        self.line = 0
        self.at_end = False
        self.unfinished: Damage | None = None
        """A half-written last line. It is not consumed, since its writer may yet finish it."""

    def records(self) -> Iterator[tuple[Record, Place]]:
        """The records of the next block."""
        *lines, rest = self._next_block().split(b"\n")
        self.unfinished, decode_strictly, source = None, self._decode, self._source
        if lines and self._line_is_open:
            self.line -= 1
            self._line_is_open = False
        for line in lines:
            start = self.offset
            self.offset += len(line) + 1
            self.line += 1
            try:
                record = decode_strictly(line)
            except (ValueError, RecursionError):
                yield from self._salvage(line, Place(source, self.line, start), self._report)
            else:
                self._last_good, self._last_good_at = line, start
                yield record, Place(source, self.line, start, len(line))
        if self.at_end and rest.strip():
            yield from self._last_line(rest)

    def still_stands(self) -> bool:
        """A file that was replaced or rewritten no longer has the last record where it was."""
        try:
            end = self._input.read(self._last_good_at, len(self._last_good))
            return end == self._last_good and self._input.size() >= self.offset
        except LapseError:
            return False

    def _next_block(self) -> bytes:
        size = _BLOCK
        while True:
            block = self._input.read(self.offset, size)
            self.at_end = len(block) < size
            if self.at_end or b"\n" in block:
                return block
            if size >= MOST_LINE_BYTES:
                cause = f"the line is longer than the limit of {MOST_LINE_BYTES >> 20} MiB"
                raise LapseError(cause, self._input.name, self.line + 1)
            size *= 4

    def _last_line(self, line: bytes) -> Iterator[tuple[Record, Place]]:
        number = self.line + (not self._line_is_open)
        faults: list[Damage] = []
        found = list(self._salvage(line, Place(self._source, number, self.offset), faults.append))
        if not found:
            self.unfinished = faults[0] if faults else None
            return
        self.offset, self.line, self._line_is_open = self.offset + len(line), number, True
        for fault in faults:
            self._report(fault)
        yield from found

    def _salvage(
        self, line: bytes, at: Place, report: Callable[[Damage], None]
    ) -> Iterator[tuple[Record, Place]]:
        def fault(code: str, message: str) -> None:
            report(Damage(code, self._input.name, at.line, message, message.startswith(_CUT_OFF)))

        text = line.decode("utf-8", "surrogateescape")
        spans, problem = _record_spans(text, self._last_good[:64].decode("utf-8", "replace"))
        if problem:
            fault("torn-line", f"{problem}, so {'part of this line' if spans else 'this line'} was skipped")
        if len(spans) > 1:
            fault("glued-lines", f"{len(spans)} records stand on one line")
        if spans and line.decode("utf-8", "replace") != text:
            fault("invalid-utf8", "bytes that are not UTF-8 were read as \ufffd")
        first = previous_end = 0
        for start, end in spans:
            first += len(text[previous_end:start].encode("utf-8", "surrogateescape"))
            data = text[start:end].encode("utf-8", "surrogateescape")
            yield decode(data), Place(at.source, at.line, at.key + first, len(data))
            first, previous_end = first + len(data), end


def _record_spans(text: str, good_line: str) -> tuple[list[tuple[int, int]], str]:
    """Where the whole records on a line are, and what is wrong with the rest of it."""
    spans: list[tuple[int, int]] = []
    position = _skip_padding(text, 0)
    while position < len(text):
        try:
            value, end = _LENIENT.raw_decode(text, position)
        except RecursionError:
            return spans, "the record is nested too deeply"
        except ValueError:
            problem = _CUT_OFF if text[position] == "{" else "the text is not JSON"
            return spans + _record_after_tear(text, position, good_line), problem
        if not isinstance(value, dict):
            return spans, "the value is not a JSON object"
        spans.append((position, end))
        position = _skip_padding(text, end)
    return spans, ""


def _record_after_tear(text: str, tear: int, good_line: str) -> list[tuple[int, int]]:
    """A writer that died in mid-line leaves the next record glued to the stump. It starts as records do."""
    openings = {match[0] for match in (_FIRST_KEY.match(text, tear), _FIRST_KEY.match(good_line)) if match}
    for opening in sorted(openings):
        start = tear
        for _ in range(_MOST_RESTARTS):
            if (start := text.find(opening, start + 1)) < 0:
                break
            try:
                _, end = _LENIENT.raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
            if _skip_padding(text, end) == len(text):
                return [(start, end)]
    return []


def _skip_padding(text: str, position: int) -> int:
    padding = _PADDING.match(text, position)
    return padding.end() if padding else position
