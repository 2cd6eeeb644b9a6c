"""Makes untrusted text safe to put on a terminal. All transcript text passes through here."""

import re

# C0 but for tab and newline, DEL and C1, bidi controls, line separators, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400


def printable(text: str) -> str:
    """The text, with each character that a terminal would obey replaced by a visible stand-in."""
    return _UNSAFE.sub(_stand_in, text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    """A printable preview of at most `width` characters. Its cost does not grow with the text."""
    head = text[: width * 8]
    line = printable(" ".join(head.split()))
    return line if len(line) <= width and len(head) == len(text) else line[: width - 1].rstrip() + "…"


def _stand_in(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else f"<U+{code:04X}>"
