"""Finds a phrase in a thread, and the turns at which it was in the context."""

import re
from collections.abc import Iterator

from msgspec import Struct

from lapse.transcript.context import EMPTY
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import encode
from lapse.transcript.model import Thread

_AROUND = 70


class Hits(Struct, frozen=True, eq=False):
    phrase: str
    pattern: re.Pattern[str]
    by_turn: dict[int, list[Entry]]
    """The entries that hold it, under the turn that first received or wrote each."""
    in_context: frozenset[int]

    def snippets(self, entry: Entry) -> Iterator[tuple[str, str, str]]:
        """Yields the text before, at and after each hit, within its line."""
        text = entry.text
        for hit in self.pattern.finditer(text):
            before = text[max(0, hit.start() - _AROUND) : hit.start()]
            after = text[hit.end() : hit.end() + _AROUND]
            yield before.rpartition("\n")[2].lstrip(), hit[0], after.partition("\n")[0]


def find_phrase(thread: Thread, phrase: str) -> Hits:
    """Finds the phrase, also as a call's JSON spells it. Case counts only if it has a capital."""
    spellings = dict.fromkeys((phrase, encode(phrase)[1:-1]))
    flags = re.IGNORECASE if phrase == phrase.lower() else 0
    pattern = re.compile("|".join(map(re.escape, spellings)), flags)
    by_turn: dict[int, list[Entry]] = {}
    for turn, entry in thread.entries():
        if pattern.search(entry.text) or (entry.kind is Kind.CALL and pattern.search(entry.name)):
            by_turn.setdefault(max(1, min(turn, len(thread.turns))), []).append(entry)
    holders = {entry for entries in by_turn.values() for entry in entries}
    in_context, held, before = [], 0, EMPTY
    for each in thread.turns:
        left, came = each.context.changes_from(before)
        held += len(holders.intersection(came)) - len(holders.intersection(left))
        if held > 0:
            in_context.append(each.number)
        before = each.context
    return Hits(phrase, pattern, by_turn, frozenset(in_context))
