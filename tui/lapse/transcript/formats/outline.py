"""Finds where the fields and elements of a JSON document are, without decoding them."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from lapse.transcript.jsonl import decode

_BLANK = re.compile(rb"(?:\xef\xbb\xbf)?[\s\0\x1a]*")
_STUMP = re.compile(rb"[\w.+\\-]{0,10}[\s\0]*")
_FIRST_TRAILING_BYTE = re.compile(r"trailing characters \(byte (\d+)\)")
_SKIP = msgspec.json.Decoder(msgspec.Raw).decode
_LENIENT = json.JSONDecoder(strict=False)


class SyntaxFault(Exception):
    def __init__(self, cause: str, offset: int, *, cut_off: bool) -> None:
        super().__init__(cause)
        self.cause, self.offset, self.cut_off = cause, offset, cut_off


class Outline:
    """The top level of one JSON object or list, as far as its first fault."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._start = self._after_blanks(0)
        self.is_list = content.startswith(b"[", self._start)
        self.fault: SyntaxFault | None = None
        self._starts: dict[str, int] = {}
        self._ends: dict[str, int] = {}
        try:
            end = self._after_blanks(self._end_of(self._start) if self.is_list else self._find_fields())
            if end < len(content):
                raise SyntaxFault("more follows the end of the document", end, cut_off=False)
        except SyntaxFault as fault:
            self.fault = fault.with_traceback(None)

    @property
    def keys(self) -> list[str]:
        """Includes the key whose value holds the fault."""
        return list(self._starts)

    def field(self, key: str) -> Any:
        """The decoded value, or None if it is not there whole. Meant for small ones."""
        try:
            return decode(self.content[self._starts[key] : self._ends[key]])
        except (KeyError, ValueError):
            return None

    def has_list(self, key: str | None) -> bool:
        """The key None stands for a document that is itself a list."""
        if key is None:
            return self.is_list
        return key in self._starts and self.content.startswith(b"[", self._starts[key])

    def spans(self, key: str | None) -> Iterator[tuple[int, int]]:
        """Where each whole element of a list starts and ends."""
        if not self.has_list(key):
            return
        position = self._start if key is None else self._starts[key]
        while self.content.startswith((b"[", b","), position):
            start = self._after_blanks(position + 1)
            if self.content.startswith(b"]", start):
                return
            try:
                end = self._end_of(start)
            except SyntaxFault:
                return
            yield start, end
            position = self._after_blanks(end)

    def _find_fields(self) -> int:
        position = self._after(b"{", self._start)
        while not self.content.startswith(b"}", position):
            self._after(b'"', position)
            key_end = self._end_of(position)
            key = decode(self.content[position:key_end])
            self._starts[key] = self._after(b":", key_end)
            self._ends[key] = self._end_of(self._starts[key])
            position = self._after_blanks(self._ends[key])
            if not self.content.startswith(b"}", position):
                position = self._after(b",", position)
        return position + 1

    def _after(self, sign: bytes, position: int) -> int:
        position = self._after_blanks(position)
        if not self.content.startswith(sign, position):
            raise SyntaxFault(f"expecting {sign.decode()!r}", position, cut_off=self._is_stump(position))
        return self._after_blanks(position + 1)

    def _after_blanks(self, position: int) -> int:
        blanks = _BLANK.match(self.content, position)
        return blanks.end() if blanks else position

    def _is_stump(self, position: int) -> bool:
        return _STUMP.fullmatch(self.content, position) is not None

    def _end_of(self, start: int) -> int:
        # msgspec skips a value many times faster than anything else, but tells its end only by complaining.
        rest = memoryview(self.content)[start:]
        try:
            return start + len(_SKIP(rest))
        except (ValueError, RecursionError) as error:
            if not (trailing := _FIRST_TRAILING_BYTE.search(str(error))):
                return self._lenient_end_of(start)
        end = start + int(trailing[1]) - 1
        while self.content[end - 1] in b" \t\r\n":
            end -= 1
        return end

    def _lenient_end_of(self, start: int) -> int:
        """For NaN and lone surrogates, and to name a fault."""
        try:
            return _LENIENT.raw_decode(self._one_character_a_byte, start)[1]
        except json.JSONDecodeError as error:
            cut_off = error.msg.startswith("Unterminated") or self._is_stump(error.pos)
            cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
            raise SyntaxFault(cause, error.pos, cut_off=cut_off) from None
        except RecursionError:
            raise SyntaxFault("nested too deeply", start, cut_off=False) from None
        except ValueError:
            raise SyntaxFault("a number is too long", start, cut_off=False) from None

    @cached_property
    def _one_character_a_byte(self) -> str:
        return self.content.decode("latin-1")
