"""Puts untrusted text into Markdown so that it stays text, in CommonMark and on GitHub."""

import re
from collections.abc import Iterable, Sequence

from lapse.printable import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_OPENER = re.compile(r"^\d{1,9}(?=[.)])|^(?=[-+=])")
# No escape stops GitHub from linking an address or a mention, but a code span does.
_LINKABLE = re.compile(r"(?<![\w.:/@%+=?#~-])[\w.:/@%+=?#~-]++")
_LINK_SIGN = re.compile(r"://|www\.|@\w", re.IGNORECASE)


def escaped(text: str) -> str:
    """Escapes text as one line, fit for a paragraph, a heading or a table's cell."""
    line, pieces, done = printable(" ".join(text.split())), [], 0
    for word in _LINKABLE.finditer(line):
        if _LINK_SIGN.search(word[0]):
            address = word[0].rstrip(".:?")
            pieces += [_MARKUP.sub(r"\\\g<0>", line[done : word.start()]), f"`{address}`"]
            done = word.start() + len(address)
    return _BLOCK_OPENER.sub(r"\g<0>\\", "".join([*pieces, _MARKUP.sub(r"\\\g<0>", line[done:])]))


def code(text: str) -> str:
    """Makes a code span. Not for a table, where a pipe would end it."""
    line = printable(" ".join(text.split()))
    ticks = _backticks_around(line, 1)
    if "`" in line:  # One at either end would merge with the ticks.
        line = f" {line} "
    return f"{ticks}{line}{ticks}" if line else ""


def fenced(text: str, language: str = "text") -> str:
    fence = _backticks_around(text, 3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Makes a table of cells that are already escaped."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def _backticks_around(text: str, least: int) -> str:
    """Returns a run of backticks that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
