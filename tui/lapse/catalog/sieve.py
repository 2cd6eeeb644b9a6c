"""Rules out, from its raw bytes, a file that cannot hold a phrase. Most can not, and are never parsed."""

import re
from collections.abc import Iterable
from pathlib import Path

from lapse.transcript.input import Input

# What JSON writers leave as it is. Some escape the slash, and some what is special in HTML.
_NEVER_ESCAPED = re.compile(r"""[^\x00-\x1f"\\/<>&'\x7f-\U0010ffff]+""")
_TELLING_LENGTH = 3
_BLOCK = 256 << 10


def may_hold(files: Iterable[str], phrase: str) -> bool:
    plain = max(_NEVER_ESCAPED.findall(phrase), key=len, default="")
    foreign = next((letter for letter in phrase if not letter.isascii()), "")
    if foreign and len(plain) < _TELLING_LENGTH:
        needles, fold = _spellings(foreign), True
    else:
        needles, fold = {plain.encode()}, phrase == phrase.lower() and plain != plain.upper()
    return any(_holds(Input(Path(file)), needles, fold) for file in files)


def _spellings(letter: str) -> set[bytes]:
    """In either case, as UTF-8 and as the start of an escape."""
    cases = {letter, letter.lower()[0], letter.upper()[0]}
    raw = {case.encode("utf-8", "surrogatepass").lower() for case in cases}
    return raw | {b"\\u" + case.encode("utf-16-be", "surrogatepass")[:2].hex().encode() for case in cases}


def _holds(data: Input, needles: set[bytes], fold: bool) -> bool:
    overlap = max(map(len, needles))
    for offset in range(0, data.size(), _BLOCK):
        block = data.read(offset, _BLOCK + overlap)
        if fold:
            block = block.lower()
        if any(needle in block for needle in needles):
            return True
    return False
