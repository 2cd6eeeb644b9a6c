"""Picks the sentences of a passage that are worth comparing with the rules, and reads each once."""

from itertools import islice

from lapse.rules.judges.cues import OPENERS
from lapse.rules.judges.sentences import Sentence, sentences
from lapse.rules.judges.text.claim import IMPERATIVES, KEEPING, Claim
from lapse.rules.judges.text.thesaurus import meaning, plain_words

_FORCEFUL = OPENERS | IMPERATIVES | KEEPING | {"is", "are"}
# Past these sizes a passage is a pasted log. Its middle is searched only for a rule's very words.
_LONGEST_PROSE = 400_000
_MOST_CLAIMS = 2000
_REACH = 2
"""How many sentences on each side count as a sentence's surroundings."""


class Sieve:
    """Passes the sentences that have a term of the subject, and a word or heading that could give force."""

    def __init__(self, subject: frozenset[str]) -> None:
        self._subject = subject
        # Each distinct token is read once, so that a sentence costs a split and three lookups.
        self._seen: set[str] = set()
        self._on_subject: set[str] = set()
        self._forceful: set[str] = set()

    def claims(self, passage: str) -> list[Claim]:
        if len(passage) > _LONGEST_PROSE:
            passage = f"{passage[: _LONGEST_PROSE // 2]}\n{passage[-_LONGEST_PROSE // 2 :]}"
        found = list(dict.fromkeys(item for sentence in sentences(passage) for item in _items(sentence)))
        passed = islice((n for n, sentence in enumerate(found) if self._passes(sentence)), _MOST_CLAIMS)
        return [
            Claim(found[n], found[max(0, n - _REACH) : n] + found[n + 1 : n + 1 + _REACH]) for n in passed
        ]

    def _passes(self, sentence: Sentence) -> bool:
        tokens = sentence.text.split()
        if not self._seen.issuperset(tokens):
            self._learn(set(tokens) - self._seen)
        has_force = bool(sentence.heading) or not self._forceful.isdisjoint(tokens)
        return has_force and not self._on_subject.isdisjoint(tokens)

    def _learn(self, tokens: set[str]) -> None:
        self._seen |= tokens
        for token in tokens:
            words = plain_words(token)
            if not self._subject.isdisjoint(map(meaning, words)):
                self._on_subject.add(token)
            if not _FORCEFUL.isdisjoint(words):
                self._forceful.add(token)


def _items(sentence: Sentence) -> list[Sentence]:
    if sentence.text.startswith(("#", "├", "└", "│")) or sentence.text.endswith(":"):
        return []  # Headings and the branches of a file tree claim nothing themselves.
    # Two semicolons make a list of rules. What follows a single one may qualify what precedes it.
    if sentence.text.count("; ") < 2:
        return [sentence]
    return [Sentence(item, sentence.heading) for item in sentence.text.split("; ")]
