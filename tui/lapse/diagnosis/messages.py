"""What became of the user's messages at each compaction. It needs no rules."""

import re
import string
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import CompactionKind, Thread

Fate = Literal["kept", "quoted", "reworded", "named", "rewound", "lost", "unknown"]
"""Kept whole; a message that a summary quotes or rewords, or a file that it names; taken back by a rewind;
gone; or perhaps in a summary that cannot be read."""

_MARKS = string.punctuation.encode()
_WITHOUT_MARKS = bytes.maketrans(_MARKS, b" " * len(_MARKS))
_OTHER_MARKS = re.compile("[\u2010-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。！？]")
# An image's placeholder, or a bare command such as /model, says nothing that a summary could keep.
_WORDLESS = re.compile(r"\s*+(?:\[\w+\]|/[\w:-]+)?\s*")
# What was typed in a long message stands before or after what was pasted.
_TYPED_END = 600
# Summaries cut long quotations short, so only a sentence's opening is looked for.
_QUOTED_CHARACTERS = 40
_SHORTEST_QUOTED_SENTENCE = 24
_REWORDED_SHARE = 0.5
_LEAST_REWORDED_WEIGHT = 2.0


class Message(NamedTuple):
    entry: Entry
    fate: Fate


def message_fates(thread: Thread) -> dict[int, list[Message]]:
    """Returns, for each compaction's turn, the messages that the model had before it, and their fates.

    A message that an earlier summary quoted or reworded counts as one that the model had.
    """
    fates: dict[int, list[Message]] = {}
    summaries = _SummaryReader()
    last: list[Message] = []
    for turn in sorted({compaction.turn for compaction in thread.compactions}):
        held = _held(entries_before(thread, turn), last)
        last = fates[turn] = _fates(held, thread, turn - 1, turn, summaries)
    return fates


def fates_between(thread: Thread, earlier: int, later: int) -> list[Message]:
    """Returns the messages that the model had at one turn, and their fates at another."""
    fates = message_fates(thread)
    if later == earlier + 1 and later in fates:
        return fates[later]
    last = fates.get(max((turn for turn in fates if turn <= earlier), default=0), [])
    return _fates(_held(thread.context_at(earlier), last), thread, earlier, later, _SummaryReader())


def lost_messages(messages: Iterable[Message]) -> list[Entry]:
    """Returns those that were lost, with the likeliest rule first."""
    lost = [message.entry for message in messages if message.fate == "lost"]
    if len(lost) < 2:
        return lost
    from lapse.rules.suggest.model import rule_chance  # The app paints before it needs the model.

    chances = {words: rule_chance(words) for words in {entry.words for entry in lost}}
    return sorted(lost, key=lambda entry: -chances[entry.words])


def is_unrecorded(thread: Thread, turn: int) -> bool:
    """Whether the log does not show what the compaction before this turn took."""
    kinds = {compaction.kind for compaction in thread.compactions if compaction.turn == turn}
    return turn == 1 or kinds == {CompactionKind.UNEXPLAINED}


def entries_before(thread: Thread, turn: int) -> list[Entry]:
    """Returns what the compaction before this turn worked on: the last context, and all that joined it."""
    before = thread.context_at(turn - 1)
    if before.history is thread.context_at(turn).history:
        return list(before)
    return [*before.preamble, *before.history]


@lru_cache(maxsize=1024)  # A message that summaries quote is looked for in each.
def _plain(text: str) -> str:
    """Returns the words in lower case, each with one space on either side."""
    # Bytes translate several times faster than a pattern finds each word.
    encoded = _OTHER_MARKS.sub(" ", text).casefold().encode(errors="replace")
    return f" {b' '.join(encoded.translate(_WITHOUT_MARKS).split()).decode()} "


class _SummaryText:
    """Finds messages in the text of a context's summaries."""

    def __init__(self, text: str) -> None:
        self._text, self._plain = text, _plain.__wrapped__(text)
        self._known: dict[str, Fate] = {}

    def fate_of(self, words: str) -> Fate:
        if words not in self._known:
            self._known[words] = self._search(_typed_part(words))
        return self._known[words]

    def _search(self, typed: str) -> Fate:
        if not self._text:
            return "lost"
        if _plain(typed[:_TYPED_END])[:_QUOTED_CHARACTERS] in self._plain:
            return "quoted"
        sentences = _SENTENCE_END.split(typed)
        for sentence in map(_plain, sentences):
            if len(sentence) >= _SHORTEST_QUOTED_SENTENCE and sentence[:_QUOTED_CHARACTERS] in self._plain:
                return "quoted"
        return "reworded" if self._rewords(typed, sentences) else "lost"

    def _rewords(self, typed: str, sentences: Sequence[str]) -> bool:
        """Whether one line holds most of the telling words of the message, or of one of its sentences."""
        from lapse.rules.language.terms import terms, weight  # The app paints before it needs these.

        for wanted in map(terms, (typed, *sentences)):
            needed = max(_LEAST_REWORDED_WEIGHT, _REWORDED_SHARE * weight(wanted))
            if weight(wanted & self._all_terms) < needed:
                continue
            if any(weight(wanted & line) >= needed for line in self._line_terms):
                return True
        return False

    @cached_property
    def _line_terms(self) -> list[frozenset[str]]:
        from lapse.rules.language.terms import terms

        return [terms(line) for line in self._text.split("\n")]

    @cached_property
    def _all_terms(self) -> frozenset[str]:
        return frozenset[str]().union(*self._line_terms)


class _SummaryReader:
    """Reads a summary once, however many compactions it outlasts."""

    def __init__(self) -> None:
        self._digests: list[int] = []
        self._summary = _SummaryText("")

    def of(self, entries: Sequence[Entry]) -> _SummaryText:
        digests = [entry.digest for entry in entries]
        if digests != self._digests:
            self._digests, self._summary = digests, _SummaryText("\n".join(entry.text for entry in entries))
        return self._summary


def _held(context: Iterable[Entry], earlier: Iterable[Message]) -> list[Entry]:
    """Returns the messages that a summary carries, and then those that stand in the context themselves."""
    present = [entry for entry in context if entry.is_human and not _WORDLESS.fullmatch(entry.words)]
    repeated = {entry.words for entry in present}
    carried = [message.entry for message in earlier if message.fate in ("quoted", "reworded")]
    return [entry for entry in carried if entry.words not in repeated] + present


def _fates(
    held: Sequence[Entry], thread: Thread, earlier: int, later: int, read: _SummaryReader
) -> list[Message]:
    after = thread.context_at(later)
    kept = {entry.words for entry in after if entry.is_human}
    summaries = [entry for entry in after if entry.kind is Kind.SUMMARY]
    summary = read.of([entry for entry in summaries if not entry.opaque])
    kinds = {compaction.kind for compaction in thread.compactions if earlier < compaction.turn <= later}
    gone: Fate = "lost"
    if kinds == {CompactionKind.REWIND}:
        gone = "rewound"
    elif any(entry.opaque for entry in summaries) or (CompactionKind.SUMMARY in kinds and not summaries):
        gone = "unknown"
    messages = []
    for entry in held:
        fate = "kept" if entry.words in kept else summary.fate_of(entry.words)
        messages.append(Message(entry, gone if fate == "lost" else fate))
    return messages


def _typed_part(words: str) -> str:
    if len(words) <= 2 * _TYPED_END:
        return words
    return f"{words[:_TYPED_END]}\n{words[-_TYPED_END:]}"
