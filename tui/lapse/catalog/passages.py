"""Finds a phrase or some words in one transcript, and scores how well the transcript fits."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from heapq import nlargest
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from lapse.catalog.words import Word, lowered
from lapse.printable import one_line
from lapse.transcript.actions import Command, Edit
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.jsonl import decode
from lapse.transcript.model import MAIN, Thread, Transcript


class Speaker(StrEnum):
    USER = "user"
    AGENT = "agent"
    TOOL = "tool"
    SYSTEM = "system"
    """System prompts, steering files and injected text."""


_WEIGHTS = {Speaker.USER: 1.0, Speaker.AGENT: 0.4, Speaker.TOOL: 0.15, Speaker.SYSTEM: 0.05}
_BEFORE_CHARACTERS = 40
_AFTER_CHARACTERS = 120
_NEAR_CHARACTERS = 160
_MOST_PASSAGES = 20
_MOST_HITS_IN_AN_ENTRY = 50


class Match(Struct, frozen=True):
    """An entry that holds the phrase, or some of the words."""

    path: Path
    thread: str
    turn: int
    """The turn that first received or wrote it."""
    line: int
    kind: Kind
    snippet: str
    file: str = ""
    """The file that the line is in, which for a subagent may be its own."""


class _Passage(NamedTuple):
    thread: Thread
    turn: int
    entry: Entry
    speaker: Speaker
    text: str

    def as_match(self, path: Path, snippet: str) -> Match:
        turn = min(self.turn, len(self.thread.turns))  # An entry can follow the last turn.
        kind = Kind.PROMPT if self.speaker is Speaker.USER else self.entry.kind  # As in a note on a refusal.
        return Match(path, self.thread.id, turn, self.entry.line, kind, snippet, self.entry.file)


def find_phrase(transcript: Transcript, phrase: str, speakers: frozenset[Speaker]) -> list[Match]:
    """Returns the first hit in each entry, in order. Case counts only if the phrase has a capital."""
    matches: dict[tuple[Thread, Entry], Match] = {}
    for passage in _passages(transcript, speakers):
        for text in _spellings(passage):
            at = (lowered(text) if phrase == phrase.lower() else text).find(phrase)
            if at >= 0:
                match = passage.as_match(transcript.path, _snippet(text, at, at + len(phrase)))
                matches.setdefault((passage.thread, passage.entry), match)
                break
    return list(matches.values())


def find_words(
    transcript: Transcript, words: Sequence[Word], speakers: frozenset[Speaker]
) -> tuple[float, list[Match]]:
    """Returns a score and the best passages, best first. There are none unless each word is somewhere.

    The score adds up who said each word, how well the best passage fits, and how often the words recur.
    """
    weights: dict[Word, list[float]] = {word: [] for word in words}
    candidates = []
    for passage in _passages(transcript, speakers):
        text, weight = _plain_text(passage), _WEIGHTS[passage.speaker]
        lower = lowered(text)
        held = [word for word in words if any(word.spans(text, lower))]
        for word in held:
            weights[word].append(weight)
        if held:
            candidates.append((weight * len(held) ** 2, passage))
    if not all(weights.values()):
        return 0, []
    likeliest = nlargest(_MOST_PASSAGES, candidates, key=lambda candidate: candidate[0])
    fitted = [_fit(passage, words, transcript.path) for _, passage in likeliest]
    fitted.sort(key=lambda each: -each[0])
    authority = sum(map(max, weights.values())) / len(words)
    # Recurrence levels off, so that no amount of tool output outweighs a prompt.
    recurrence = sum(max(each) * sum(each) / (sum(each) + 2) for each in weights.values()) / len(words)
    return authority + fitted[0][0] + recurrence / 2, [match for _, match in fitted]


def _fit(passage: _Passage, words: Sequence[Word], path: Path) -> tuple[float, Match]:
    """Scores a passage by the words that it holds, and by the most that stand near each other."""
    text = _plain_text(passage)
    lower = lowered(text)
    hits = sorted(
        (*span, number)
        for number, word in enumerate(words)
        for span in islice(word.spans(text, lower), _MOST_HITS_IN_AN_ENTRY)
    )
    stretches = []
    for first, (start, _, _) in enumerate(hits):
        ends: dict[int, int] = {}
        for later_start, end, number in hits[first:]:
            if later_start - start > _NEAR_CHARACTERS:
                break
            ends.setdefault(number, end)
        stretches.append((len(ends), start, max(ends.values())))
    near, start, end = max(stretches, key=lambda each: (each[0], each[1] - each[2]), default=(0, 0, 0))
    share = (near + len({number for _, _, number in hits})) / (2 * len(words))
    return _WEIGHTS[passage.speaker] * share**2, passage.as_match(path, _snippet(text, start, end))


def _passages(transcript: Transcript, speakers: frozenset[Speaker]) -> Iterator[_Passage]:
    """Yields what each speaker wrote. An entry can have two, as a refusal with the user's note has."""
    for thread in transcript.threads:
        for turn, entry in thread.entries():
            speaker = _speaker_of(entry, thread)
            if speaker in speakers:
                yield _Passage(thread, turn, entry, speaker, entry.text)
            if entry.said and Speaker.USER in speakers:
                yield _Passage(thread, turn, entry, Speaker.USER, entry.said)


def _speaker_of(entry: Entry, thread: Thread) -> Speaker:
    if entry.kind in FROM_MODEL or entry.kind is Kind.SUMMARY:
        return Speaker.AGENT
    if entry.kind is Kind.RESULT:
        return Speaker.TOOL
    if entry.kind is not Kind.PROMPT or entry.said:
        return Speaker.SYSTEM
    if thread.id != MAIN and thread.parent:  # A subagent's task is in its parent's words.
        return Speaker.AGENT
    return Speaker.USER


def _spellings(passage: _Passage) -> Iterator[str]:
    """Yields the texts to search. A call's own is escaped JSON, so its actions' plain ones come first."""
    for action in passage.entry.actions:
        if isinstance(action, Command):
            yield action.text
        elif isinstance(action, Edit):
            yield from (text for hunk in action.hunks for text in (hunk.new, hunk.old))
    yield passage.text


def _plain_text(passage: _Passage) -> str:
    """Returns the text. For a call, that is its tool and its arguments, without JSON's keys and escapes."""
    if passage.entry.kind is not Kind.CALL:
        return passage.text
    try:
        values = list(_values(decode(passage.text)))
    except (ValueError, RecursionError):  # A free-form tool takes no JSON.
        values = [passage.text]
    return " ".join([passage.entry.name, *values])


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _values(item)
    else:
        yield str(value)


def _snippet(text: str, start: int, end: int) -> str:
    if start <= _BEFORE_CHARACTERS:
        return one_line(text, end + _AFTER_CHARACTERS)
    start -= _BEFORE_CHARACTERS
    return "…" + one_line(text[start:], end - start + _AFTER_CHARACTERS)
