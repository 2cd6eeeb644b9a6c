"""Reads a text as a terminal or a JSON parser would show it, and leads back from there to the text."""

import re
from bisect import bisect_right

_COLOUR = r"\[[\d;]{0,32}+[mK]"
# The backslash after `C:\Users` is a separator, whatever name follows it.
_ESCAPE = re.compile(
    rf"\x1b{_COLOUR}|\\(?<!\\\\)(?<![Uu]sers\\)(?<!home\\)\\*+(?:(?:u001[bB]|x1[bB]|033){_COLOUR}|(?P<letter>[nrt]))"
)
_MEANING = {"n": "\n", "r": "\r", "t": "\t", None: ""}


class Unescaped:
    r"""The text without colour codes, and with `\n`, `\r` and `\t` decoded, however deeply escaped."""

    def __init__(self, original: str) -> None:
        pieces, done, length = [], 0, 0
        # Where each stretch that has no escape begins, here and in the original.
        self._starts, self._original_starts = [0], [0]
        if "\\" in original or "\x1b" in original:
            for escape in _ESCAPE.finditer(original):
                pieces.append(original[done : escape.start()] + _MEANING[escape["letter"]])
                done, length = escape.end(), length + len(pieces[-1])
                self._starts.append(length)
                self._original_starts.append(done)
        self.text = "".join([*pieces, original[done:]])

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        return self._original(start), self._original(end - 1) + 1

    def _original(self, position: int) -> int:
        stretch = bisect_right(self._starts, position) - 1
        return self._original_starts[stretch] + position - self._starts[stretch]
