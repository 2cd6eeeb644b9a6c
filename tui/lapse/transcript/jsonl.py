"""Streams the records of a JSONL file, and saves what it can from damaged lines.

A record may also be spread over many lines, as a JSON formatter leaves it.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from typing import Any

import msgspec

from lapse.errors import LapseError
from lapse.transcript.entry import Place, Source
from lapse.transcript.input import Input
from lapse.transcript.model import AuditCode, Damage

Record = dict[str, Any]

MOST_LINE_BYTES = 256 << 20
# Small enough to stay in the processor's cache, and to be allocated without fresh pages.
_BLOCK = 128 << 10
_PADDING = re.compile(r"[\s\0\ufeff\x1a]*")
_FIRST_KEY = re.compile(r'\{\s*"[^"\\]{1,40}"\s*:')
_NEWLINE = re.compile(rb"\n")
_SPREAD_OPENING = re.compile(rb"(?:[ \t\r]*\n)*(\{)[ \t\r]*\n")
_SPREAD_OPENING_BYTES = 256
# A formatter indents all but the outer braces. An opening one means that the record before it was cut off.
_SPREAD_END = re.compile(rb"\n[{}]")
_STRING_OR_COMMENT = r'(?s)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/'  # Only settings need it compiled.
_MOST_RESTARTS = 20
_CUT_OFF = "the record is cut off or malformed"
_LENIENT = json.JSONDecoder(strict=False)


def decode(data: bytes | str) -> Any:
    """Decodes JSON: fast where it is strictly valid, but also with lone surrogates, NaN or invalid UTF-8.

    Raises ValueError for anything else.
    """
    try:
        try:
            return msgspec.json.decode(data)
        except ValueError:
            if not isinstance(data, str):
                data = data.decode("utf-8-sig", "replace")
            return _LENIENT.decode(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def decode_object(data: bytes | str) -> Record | None:
    """As `decode`, but None for all that is not one JSON object."""
    try:
        value = decode(data)
    except ValueError:
        return None
    if not isinstance(value, dict):
        return None
    return value


def without_comments(text: str) -> str:
    """Returns JSON with spaces for its comments, so that positions stay the same."""
    return re.sub(_STRING_OR_COMMENT, lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


def encode(value: object) -> str:
    """Returns compact JSON. The standard library steps in for a lone surrogate, which msgspec refuses."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"))


def json_lines(records: Iterable[Record]) -> str:
    """Returns the records as the text of a JSONL file."""
    # A lone surrogate is written as its escape, so that the text can always be saved as UTF-8.
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return text.encode("utf-8", "backslashreplace").decode()


class JsonLines:
    """Reads records on from where it stopped. `shape` is a TypedDict of the keys to decode, or `Record`."""

    def __init__(
        self, data: Input, source: Source | None, shape: Any, report: Callable[[Damage], None]
    ) -> None:
        self._input, self._source, self._report = data, source, report
        self._decode = msgspec.json.Decoder(shape).decode
        self._last_good, self._last_good_at = b"", 0
        self._line_is_open = False
        self.offset = 0
        if data.read(0, 3) == codecs.BOM_UTF8:
            self.offset = len(codecs.BOM_UTF8)
        self.line = 0
        self.at_end = False
        self.unfinished: Damage | None = None
        """A half-written last line. It is not consumed, since its writer may yet finish it."""

    def records(self) -> Iterator[tuple[Record, Place]]:
        """The records of the next block."""
        lines = BytesIO(self._next_block()).readlines()  # Several times as fast as `split`.
        rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        self.unfinished, decode_strictly, source = None, self._decode, self._source
        # The last line was counted before its newline came.
        if lines and self._line_is_open:
            self.line -= 1
            self._line_is_open = False
        for line in lines:
            start = self.offset
            self.offset += len(line)
            self.line += 1
            try:
                record = decode_strictly(line)
            except (ValueError, RecursionError):
                if line.startswith(b"{") and self._spread_opening(start):
                    self.offset, self.line = start, self.line - 1
                    yield from self._spread_records()
                    return
                yield from self._salvage(line[:-1], Place(source, self.line, start), self._report)
            else:
                self._last_good, self._last_good_at = line, start
                yield record, Place(source, self.line, start, len(line) - 1)
        if self.at_end and rest.strip():
            yield from self._last_line(rest)

    def still_stands(self) -> bool:
        """Whether the file has at most grown. One that was rewritten lacks the last record where it was."""
        try:
            end = self._input.read(self._last_good_at, len(self._last_good))
            return end == self._last_good and self._input.size() >= self.offset
        except LapseError:
            return False

    def _next_block(self) -> bytes:
        """Returns the next bytes: enough to hold a whole line, or all that are left."""
        block = self._input.read(self.offset, _BLOCK)
        self.at_end = len(block) < _BLOCK
        if self.at_end or b"\n" in block:
            return block
        size = self._distance_to(_NEWLINE, "line") + 1
        block = self._input.read(self.offset, size)
        self.at_end = len(block) < size
        return block

    def _distance_to(self, ending: re.Pattern[bytes], what: str) -> int:
        """Measures a line or a record before it is read, so that one past the limit takes no memory."""
        size = self._input.size()
        end = self._input.find(ending, self.offset, self.offset + MOST_LINE_BYTES + 1)
        distance = max(0, (size if end is None else end) - self.offset)
        if distance > MOST_LINE_BYTES:
            cause = f"the {what} is longer than the limit of {MOST_LINE_BYTES >> 20} MiB"
            raise LapseError(cause, self._input.name, self.line + 1)
        return distance

    def _spread_opening(self, offset: int) -> re.Match[bytes] | None:
        return _SPREAD_OPENING.match(self._input.read(offset, _SPREAD_OPENING_BYTES))

    def _spread_records(self) -> Iterator[tuple[Record, Place]]:
        """Yields about a block of the records that are spread over many lines."""
        self.at_end, stop = False, self.offset + _BLOCK
        while self.offset < stop and (opening := self._spread_opening(self.offset)):
            self.offset += opening.start(1)
            self.line += opening[0].count(b"\n") - 1
            size = self._distance_to(_SPREAD_END, "record") + len(b"\n}")
            data = self._input.read(self.offset, size)
            if len(data) < size:
                self.at_end = True
                message = f"{_CUT_OFF}, so it was skipped"
                self.unfinished = Damage(AuditCode.TORN_LINE, self._input.name, self.line + 1, message, True)
                return
            data = data.removesuffix(b"{")
            place = Place(self._source, self.line + 1, self.offset, len(data))
            self.offset += len(data)
            self.line += data.count(b"\n")
            try:
                record = self._decode(data)
            except (ValueError, RecursionError):
                yield from self._salvage(data, place, self._report)
            else:
                self._last_good, self._last_good_at = data, place.key
                yield record, place

    def _last_line(self, line: bytes) -> Iterator[tuple[Record, Place]]:
        """Yields the records of a line that has no newline yet. If it has none, it is left for later."""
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
        """Yields the whole records on a damaged line, and reports what is wrong with it."""

        def fault(code: AuditCode, message: str) -> None:
            report(Damage(code, self._input.name, at.line, message, message.startswith(_CUT_OFF)))

        text = line.decode("utf-8", "surrogateescape")
        spans, problem = _record_spans(text, self._last_good[:64].decode("utf-8", "replace"))
        if problem:
            skipped = "part of this line" if spans else "this line"
            fault(AuditCode.TORN_LINE, f"{problem}, so {skipped} was skipped")
        elif "\0" in text and text.count("\0") > sum(text.count("\0", *span) for span in spans):
            fault(AuditCode.ZERO_BYTES, "this line holds zero bytes, as a crash leaves them")
        if len(spans) > 1:
            fault(AuditCode.GLUED_LINES, f"{len(spans)} records stand on one line")
        if spans and line.decode("utf-8", "replace") != text:
            fault(AuditCode.INVALID_UTF8, "bytes that are not UTF-8 were read as \ufffd")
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
    """Finds a whole record that ends a torn line."""
    # A writer that died in mid-line leaves the next record glued to the stump. It starts as records do.
    openings = {match[0] for match in (_FIRST_KEY.match(text, tear), _FIRST_KEY.match(good_line)) if match}
    for opening in sorted(openings):
        start = tear
        for _ in range(_MOST_RESTARTS):
            start = text.find(opening, start + 1)
            if start < 0:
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
    if padding:
        return padding.end()
    return position
