"""Finds recognised values wherever they occur, in a time that does not grow with their number."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import compress, count
from urllib.parse import quote, unquote

from lapse.redact.found import Category, Found, Private
from lapse.redact.looks import is_random

_HEAD = 3
_PIECE, _LONGEST = 16, 128
_SHORTEST_WORD, _SHORTEST_INSIDE_A_WORD = 6, 8
# To replace one of these everywhere would garble code and prose: roles, and given names that are words too.
_ALSO_A_WORD = re.compile(
    r"(?:dev|developer|app|test|tester|build|builder|deploy|runner|worker|agent|assistant|sandbox|demo|work|data"
    r"|web|api|code|coder|server|service|project|workspace|local|home|node|python|ubuntu|debian|vscode|jenkins"
    r"|browser|claude|codex|gemini|owner|will|mark|max|min|bill|grant|art|pat|rob|may|page|chase|frank|ray|drew|guy|hope"
    r"|sum|tan|len|val|lib|src|tmp|sam|ada|ruby|julia|rust|jack|miles|robin|chip|sky|brand|major|king|long)(?:user)?",
    re.IGNORECASE,
)
_AFTER_AN_ESCAPE = re.compile(r"(?:%[0-9A-F]{2}|\\[nrt]|\\u[0-9a-f]{4}|\s-[a-zA-Z])$")
_GOES_ON = re.compile(r"s?[a-z]{2}|[a-rt-z]")
_LONG_RUN = re.compile(rf"[A-Za-z0-9]{{{_PIECE},}}")
_PEOPLE = (Category.ACCOUNT, Category.PERSON)


class KnownValues:
    """The values recognised so far, with each spelling filed under its first characters and its length."""

    def __init__(self) -> None:
        self._spellings: dict[str, Private] = {}
        self._lengths: dict[tuple[str, ...], set[int]] = {}

    def add(self, private: Private) -> None:
        for spelling in _spellings(private):
            if _HEAD <= len(spelling) <= _LONGEST:
                self._spellings.setdefault(spelling, private)
                self._lengths.setdefault(tuple(spelling[:_HEAD]), set()).add(len(spelling))

    def find(self, text: str) -> Iterator[Found]:
        if not self._spellings:
            return
        # These iterators test every position of the text without a loop in Python.
        heads = zip(text, text[1:], text[2:], strict=False)
        for start in compress(count(), map(self._lengths.__contains__, heads)):
            for length in self._lengths[tuple(text[start : start + _HEAD])]:
                spelling = text[start : start + length]
                private = self._spellings.get(spelling)
                if private and _counts_here(private, text, start, start + len(spelling)):
                    yield Found(start, start + len(spelling), private)


def _spellings(private: Private) -> Iterator[str]:
    """Yields the forms in which a value may turn up: quoted, encoded, in another case or in part."""
    category, value = private
    if category in _PEOPLE:
        if not _ALSO_A_WORD.fullmatch(value):
            for name in (value, quote(value, errors="replace"), re.sub(r"[\W_]", "-", value)):
                yield from (name, name.lower(), name.title())
                if len(name) >= _SHORTEST_WORD:
                    yield name.upper()
    elif category is Category.EMAIL:
        yield from _in_a_ledger(value)
    elif len(value) >= _SHORTEST_WORD and not _ALSO_A_WORD.fullmatch(value):
        escaped = json.dumps(value)[1:-1]
        encoded = b64encode(value.encode(errors="replace")).decode()
        for spelling in {value, escaped, quote(value, safe="", errors="replace"), unquote(value), encoded}:
            yield from _pieces(spelling)
        yield from _in_a_ledger(value)
        yield from _decoded(value)


def _in_a_ledger(value: str) -> Iterator[str]:
    """Yields a value as a ledger would hold it: as a pattern, and as a part of a rule's id."""
    yield re.escape(value)
    in_an_id = "-".join(re.findall(r"[^\W_]+", value.lower()))
    if len(in_an_id) >= _SHORTEST_INSIDE_A_WORD and not in_an_id.isalpha():
        yield in_an_id


def _pieces(spelling: str) -> Iterator[str]:
    """Yields overlapping pieces of a spelling, so that a key is also found cut short or wrapped."""
    yield spelling
    yield spelling.rstrip("=")
    if len(spelling) > _LONGEST or (len(spelling) > _PIECE and is_random(spelling)):
        for start in range(0, len(spelling) - _PIECE, _PIECE // 4):
            piece = spelling[start : start + _PIECE]
            if piece.isalnum() or is_random(piece):  # A prefix in words may be found in other text.
                yield piece
        yield spelling[-_PIECE:]
        yield from _LONG_RUN.findall(spelling)  # A token without its issuer's prefix.


def _decoded(value: str) -> Iterator[str]:
    """The password inside a value in base64, such as a header's `user:password`."""
    try:
        password = b64decode(value, validate=True).decode("ascii").rpartition(":")[2].strip()
    except ValueError:
        return
    if len(password) >= _SHORTEST_INSIDE_A_WORD and password.isprintable() and not password.isalpha():
        yield password


def _counts_here(private: Private, text: str, start: int, end: int) -> bool:
    """Whether a spelling means the value here. A name or a short value must be a word of its own."""
    spelling = text[start:end]
    is_a_word = private.category in _PEOPLE or spelling.isalpha() or spelling.isdigit()
    if len(spelling) >= (_PIECE if is_a_word else _SHORTEST_INSIDE_A_WORD):
        return True
    before, after = text[max(0, start - 6) : start], text[end : end + 3]
    if private.category in _PEOPLE and len(spelling) >= _SHORTEST_WORD:
        # As in `NamesLaptop` or `name2`. A shorter name would be met by chance in encoded data.
        follows_a_letter = before[-1:].isalpha() and not (before[-1].islower() and spelling[0].isupper())
        goes_on = bool(_GOES_ON.match(after))
    else:
        follows_a_letter, goes_on = before[-1:].isalnum(), after[:1].isalnum()
    return not goes_on and (not follows_a_letter or bool(_AFTER_AN_ESCAPE.search(before)))
