"""The one way by which text enters a report: redacted first, and only then cut and escaped."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from lapse.export import markdown
from lapse.printable import one_line
from lapse.redact import Redactor
from lapse.transcript.entry import Entry

MOST_LISTED = 12
_QUOTED_CHARACTERS = 900
_QUOTE_WIDTH = 96
_EXCERPT_LINES = 24
_LINES_BEFORE_THE_POINT = 8
_LONGEST_LINE = 240
# No pattern knows half a key, so a word that a sentence cut short is left out.
_CUT_WORD = re.compile(r"""(?<!\S)(["`]?)[^\s…]++…""")


class RedactingWriter:
    def __init__(self, redactor: Redactor | None, transcript_file: str) -> None:
        self.redactor, self._file = redactor, transcript_file

    def plain(self, text: str) -> str:
        return self.redactor.text(text) if self.redactor else text

    def sentence(self, text: str) -> str:
        """Redacts a sentence of Lapse's, which may quote text that it has cut."""
        return self.plain(_CUT_WORD.sub(r"\1…", text) if self.redactor else text)

    def text(self, text: str) -> str:
        return markdown.escaped(self.sentence(text))

    def gist(self, text: str, width: int = 160) -> str:
        return markdown.escaped(one_line(self.plain(text), width))

    def code(self, text: str, width: int = _LONGEST_LINE) -> str:
        return markdown.code(one_line(self.plain(text), width))

    def advice(self, text: str) -> str:
        """Writes a sentence of Lapse's, keeping the backticks that set off its commands."""
        parts = self.sentence(text).split("`")
        spelled = (
            markdown.code(part) if n % 2 else part.replace(part.strip(), markdown.escaped(part), 1)
            for n, part in enumerate(parts)
        )
        return " ".join("".join(spelled).split())

    def quote(self, text: str, most: int = _QUOTED_CHARACTERS) -> str:
        line = one_line(self.plain(text), most)
        return markdown.fenced(
            textwrap.fill(line, _QUOTE_WIDTH, break_long_words=False, break_on_hyphens=False)
        )

    def excerpt(self, text: str, language: str = "text", point: str = "") -> str:
        """Writes a code block of the lines around the first that holds `point`, or else the opening ones."""
        lines = self.plain(text).strip("\n").split("\n")
        sought = self.redactor.uncounted().text(point) if self.redactor else point
        at = next((n for n, line in enumerate(lines) if sought in line), 0)
        first = max(0, min(at - _LINES_BEFORE_THE_POINT, len(lines) - _EXCERPT_LINES))
        shown = [_clipped(line, sought) for line in lines[first : first + _EXCERPT_LINES]]
        block = markdown.fenced("\n".join(shown), language)
        if len(shown) == len(lines):
            return block
        return f"{block}\n\nThese are lines {first + 1:,} to {first + len(shown):,} of {len(lines):,}."

    def line(self, entry: Entry) -> str:
        return self.place(entry.file, entry.line)

    def place(self, file: str, line: int) -> str:
        if file in ("", self._file):  # The report names the transcript's own file just once.
            return f"line {line}"
        return f"line {line} of {self.text(PurePath(file).name)}"


def bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def and_more(count: int) -> Iterator[str]:
    if count > MOST_LISTED:
        yield f"This leaves out {count - MOST_LISTED:,} more, which `lapse report --json` lists."


def _clipped(line: str, point: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    start = max(0, line.find(point) - _LONGEST_LINE // 4)
    shown = line[start : start + _LONGEST_LINE]
    if start + _LONGEST_LINE < len(line):
        shown += "…"
    return f"…{shown}" if start else shown
