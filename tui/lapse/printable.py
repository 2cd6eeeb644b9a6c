"""Makes untrusted text safe to put on a terminal. All transcript text passes through here."""

import os
import re
import sys
import unicodedata

# C0 but for tab and newline, DEL and C1, bidi controls, line separators, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_ASCII_SIGNS = {
    sign: plain
    for plain, signs in {
        "#": "█■▉▊▋▌▐", "%": "▓", "*": "▒•●◆", "&": "▚", ".": "░·…", "_": "▁▂▃▔", "o": "▄▅▆▇○", "=": "━═",
        "-": "─╍╌−–—", "|": "│┃┊┤▎▏▍", "+": "╭╮╰╯✓┼", "X": "✗", "x": "⊘×", "!": "≠", "^": "▲↑", "v": "↓▼▾",
        ">": "▶❯→↳▸", "<": "←", "@": "↻", "'": "‘’", '"': "“”",
    }.items()
    for sign in signs
}  # fmt: skip


def printable(text: str) -> str:
    """The text, with each character that a terminal would obey replaced by a visible stand-in."""
    return _UNSAFE.sub(_stand_in, text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    """A printable preview of at most `width` characters. Its cost does not grow with the text."""
    # Runs of spaces collapse, so more than `width` characters are needed to fill the line.
    head = text[: width * 8]
    line = printable(" ".join(head.split()))
    if len(line) <= width and len(head) == len(text):
        return line
    return line[: width - 1].rstrip() + "…"


def is_unicode_terminal() -> bool:
    """Whether the locale says that the terminal shows UTF-8."""
    # Where the locale is plain C, Python turns to UTF-8 and sets LC_CTYPE, which then tells nothing.
    names = ["LC_ALL", "LC_CTYPE", "LANG"]
    if sys.flags.utf8_mode:
        names.remove("LC_CTYPE")
    named = next(filter(None, map(os.environ.get, names)), "utf-8")
    return "utf" in named.lower()


def as_ascii(text: str) -> str:
    """Returns the text in ASCII, in as many cells as before, so that columns stay in line."""
    if text.isascii():
        return text
    return _NOT_ASCII.sub(_in_ascii, text)


def _in_ascii(match: re.Match[str]) -> str:
    from rich.cells import cell_len

    plain = _ASCII_SIGNS.get(match[0]) or unicodedata.normalize("NFKD", match[0])[0]
    if not plain.isascii():
        plain = "?"
    return plain * cell_len(match[0])


def _stand_in(match: re.Match[str]) -> str:
    """Returns the visible sign for an unsafe character."""
    code = ord(match[0])
    if code < 0x20:
        return chr(_CONTROL_PICTURES + code)
    return f"<U+{code:04X}>"
