"""Finds the sessions and turns that hold a phrase or some words, or that edited a file."""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from threading import Event

from msgspec import Struct

from lapse.catalog.finding import Session
from lapse.catalog.foreign import is_foreign
from lapse.catalog.passages import Match, Speaker, find_phrase, find_words
from lapse.catalog.summary import Summary
from lapse.catalog.titles import title_of
from lapse.catalog.words import Word, lowered, words_in
from lapse.errors import LapseError
from lapse.transcript.formats import choose_format
from lapse.transcript.input import Input
from lapse.transcript.loading import load

# What JSON writers leave as it is. Some escape the slash, and some what is special in HTML.
_NEVER_ESCAPED = re.compile(r"""[^\x00-\x1f"\\/<>&'\x7f-\U0010ffff]+""")
_TELLING_LENGTH = 3
_LONG_NEEDLE = 5
_BLOCK_BYTES = 256 << 10


class SearchTerms(Struct, frozen=True, dict=True):
    """What to search for: whole words in any order, or an exact phrase."""

    text: str
    is_phrase: bool = False
    by: frozenset[Speaker] = frozenset()
    """Whose text to search, if the user chose."""

    def __post_init__(self) -> None:
        if self.is_phrase and not self.text.strip():
            raise LapseError("give a phrase to search for")
        if not (self.is_phrase or self.words):
            raise LapseError("give some words to search for")

    @cached_property
    def words(self) -> list[Word]:
        return words_in(self.text)

    @property
    def speakers(self) -> frozenset[Speaker]:
        if self.by or self.is_phrase:
            return self.by or frozenset(Speaker)
        # An agent's instructions hold most everyday words, and are the same in all its sessions.
        return frozenset(Speaker) - {Speaker.SYSTEM}

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Returns where it stands in a snippet, in order."""
        if not self.is_phrase:
            return sorted(span for word in self.words for span in word.spans(text, lowered(text)))
        flags = re.IGNORECASE if self.text == self.text.lower() else 0
        return [hit.span() for hit in re.finditer(re.escape(" ".join(self.text.split())), text, flags)]

    def phrase_in(self, snippet: str) -> str:
        """Returns the phrase, or else the longest of the words as a snippet spells it, in lower case."""
        if self.is_phrase:
            return self.text
        return max((snippet[start:end].lower() for start, end in self.spans(snippet)), key=len, default="")


class Found(Struct, frozen=True):
    """A session that holds what was searched for."""

    path: Path
    title: str
    matches: list[Match]
    """For a phrase, all of them in order. For words, the best few, best first."""
    score: float = 0
    """Higher is better. It ranks the sessions of one search by words, and means nothing else."""


def search(
    sessions: Sequence[Session],
    terms: SearchTerms,
    stop: Event | None = None,
    on_unreadable: Callable[[Path, str], None] = lambda _path, _reason: None,
    on_foreign: Callable[[Path], None] = lambda _path: None,
) -> Generator[Found, None, None]:
    """Yields the sessions that fit, as they are found."""
    from lapse.catalog.workers import Failure, in_parallel  # A warm scan starts no process.

    # A file that was named alone is read in any case, so that the user learns if it cannot be.
    work = partial(_search_one, terms=terms, may_skip=len(sessions) > 1)
    with closing(in_parallel(work, sessions, stop)) as results:
        for session, result in results:
            if isinstance(result, Failure):
                on_unreadable(session.path, result.reason)
            elif result is None:
                on_foreign(session.path)
            elif result.matches:
                yield result


def edited(summary: Summary, glob: str) -> list[int]:
    """Returns the turns that changed a file which matches the glob, as in a .gitignore in the project."""
    from lapse.rules.patterns import Globs

    globs, turns = Globs([glob]), set[int]()
    for name, numbers in summary.edited.items():
        absolute = name if name.startswith("/") else f"{summary.project}/{name}"
        if globs.match([name], absolute):
            turns.update(numbers)
    return sorted(turns)


def _search_one(session: Session, terms: SearchTerms, may_skip: bool) -> Found | None:
    """Returns None for JSON that is no transcript."""
    try:
        if may_skip and session.files and _is_ruled_out(session, terms):
            return Found(session.path, "", [])
        transcript = load(session.path)
    except LapseError:
        if may_skip and is_foreign(session.path):
            return None
        raise
    if terms.is_phrase:
        score, matches = 0.0, find_phrase(transcript, terms.text, terms.speakers)
    else:
        score, matches = find_words(transcript, terms.words, terms.speakers)
    return Found(session.path, title_of(transcript.main), matches, score)


def _is_ruled_out(session: Session, terms: SearchTerms) -> bool:
    """Whether the session's raw bytes lack the phrase, or one of the words."""
    # A longer word is likelier to be missing, and quicker to look for.
    needed = sorted((word.stem for word in terms.words), key=len, reverse=True)
    if terms.is_phrase:
        needed = [terms.text]
    own = Input(session.path)
    for text in needed:
        subagents = (Input(Path(file)) for file in session.files[1:])
        if not may_hold(chain([own], subagents), text):
            if not session.agent:  # So that what is passed over does not depend on the terms.
                choose_format(own)
            return True
    return False


def may_hold(files: Iterable[Input], phrase: str) -> bool:
    """Whether the raw bytes could hold the phrase. Most files cannot, and so are never parsed."""
    plain = max(_NEVER_ESCAPED.findall(phrase), key=len, default="")
    non_ascii = next((letter for letter in phrase if not letter.isascii()), "")
    if non_ascii and len(plain) < _TELLING_LENGTH:
        needles, fold = _spellings(non_ascii), True
    else:
        needles, fold = {plain.encode()}, phrase == phrase.lower() and plain != plain.upper()
    return any(_holds(file, needle, fold) for file in files for needle in needles)


def _spellings(letter: str) -> set[bytes]:
    """Returns the letter in either case, as UTF-8 and as the start of an escape."""
    cases = {letter, letter.lower()[0], letter.upper()[0]}
    raw = {case.encode("utf-8", "surrogatepass").lower() for case in cases}
    return raw | {b"\\u" + case.encode("utf-16-be", "surrogatepass")[:2].hex().encode() for case in cases}


def _holds(data: Input, needle: bytes, fold: bool) -> bool:
    offsets = range(0, data.size(), _BLOCK_BYTES)
    blocks = (data.read(offset, _BLOCK_BYTES + len(needle)) for offset in offsets)  # It may straddle two.
    if not fold:
        return any(needle in block for block in blocks)
    if len(needle) < _LONG_NEEDLE:
        return any(needle in block.lower() for block in blocks)
    import regex

    # This skips ahead by the needle's length, which for a long one beats lowering every byte.
    return any(map(regex.compile(regex.escape(needle), regex.IGNORECASE).search, blocks))
