"""Names a session by what it is about."""

import re
from collections.abc import Iterator

from lapse.catalog.words import UNSPACED
from lapse.printable import one_line
from lapse.transcript.entry import Kind
from lapse.transcript.model import Thread

TITLE_CHARACTERS = 120

# A pasted plan has its subject in a heading, maybe after one line that introduces it.
_HEADING = re.compile(r"\s*(?:[^\n]{1,60}:\s*\n)?# +([^\n]+)")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W\d_]+")
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")
_LEAST_BYTES = 8


def title_of(thread: Thread) -> str:
    """Returns the logged title, or else the first thing said that tells more than "hi", "14" or "go on"."""
    if thread.title:
        return one_line(thread.title, TITLE_CHARACTERS)
    first = ""
    for text in _candidates(thread):
        heading = _HEADING.match(text)
        if heading and _tells_something(heading[1]):
            text = heading[1]
        if _tells_something(text):
            return one_line(text, TITLE_CHARACTERS)
        first = first or text
    return one_line(first, TITLE_CHARACTERS)


def is_bare_command(text: str) -> bool:
    """Whether a prompt is only a command such as /model."""
    return bool(_BARE_COMMAND.fullmatch(text))


def _candidates(thread: Thread) -> Iterator[str]:
    yield from (entry.words for _, entry in thread.entries() if entry.is_human)
    yield from (entry.text for _, entry in thread.entries() if entry.kind is Kind.REPLY)


def _tells_something(text: str) -> bool:
    words = _WORD.findall(text[:TITLE_CHARACTERS])
    # Bytes, since a character of Chinese says as much as three letters.
    return len(words) > 1 and len("".join(words).encode()) >= _LEAST_BYTES and not is_bare_command(text)
