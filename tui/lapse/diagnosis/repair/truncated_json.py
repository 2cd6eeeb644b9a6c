"""Reads as much as was written of a JSON value that is cut off."""

import re
from contextlib import suppress

from lapse.transcript.jsonl import Record, decode

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+(?P<closed>")?|[][{},]', re.DOTALL)
_CLOSERS = {b"{": b"}", b"[": b"]"}
# Half of a sentence is worth having. Half of an id or a role would mislead.
_PROSE_KEYS = (b'"text"', b'"content"', b'"prompt"', b'"message"', b'"input"', b'"body"')
_HALF_AN_ESCAPE = re.compile(rb"\\u[0-9a-fA-F]{0,3}$")


def completed(truncated: bytes) -> bytes | None:
    """Closes the longest start of the text that can be made JSON, and returns it."""
    truncated = truncated.rstrip(b"\0\r\n\x1a").decode("utf-8", "ignore").encode()
    closers, previous = b"", b""
    last_string: list[bytes] = []
    cut_at, closers_there = 0, b""
    for token in _TOKEN.finditer(truncated):
        text = token[0]
        if text in _CLOSERS:
            closers = _CLOSERS[text] + closers
            cut_at, closers_there = token.end(), closers
        elif text in (b"}", b"]"):
            closers = closers[1:]
            cut_at, closers_there = token.end(), closers
        elif text == b",":
            cut_at, closers_there = token.start(), closers
        elif not token["closed"] and previous in _PROSE_KEYS:
            written = truncated[: token.end()]
            last_string = [written + b'"', _HALF_AN_ESCAPE.sub(b"", written) + b'"']
        previous = text
    cut_back = truncated[:cut_at] + closers_there
    for candidate in [*(start + closers for start in (truncated, *last_string)), cut_back]:
        with suppress(ValueError):
            decode(candidate)
            return candidate
    return None


def record_in(truncated: bytes) -> Record:
    """Returns as much of the record as can be read, which may be nothing."""
    value = decode(completed(truncated) or b"{}")
    return value if isinstance(value, dict) else {}
