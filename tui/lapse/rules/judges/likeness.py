"""Spots a sentence that is close to a rule, or that only hedges about its subject."""

import re
from functools import cached_property

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.wording import SENTENCE_END
from lapse.rules.rule import Rule
from lapse.rules.states import State

_CLOSE = 0.6
"""The share of a rule's terms that a sentence must hold."""
_LONGEST_SENTENCE = 600

_FILLER = (
    "a all always an and any anything are as at be but by do does don dont each ever every for from i if in "
    "inside into is it its must never no not of on only or our please should t that the their them there "
    "this to under us use using we when with without you your"
)
_FIRM = (
    r"\b(?:never|not|no|must|always|only|avoid\w*|without|forbid\w*|prohibit\w*|banned|alone|untouched|"
    r"off.limits|frozen|stays?|remains?|keep|requir\w*)\b|n['’]t\b"
)
_HEDGE = (
    r"\b(?:careful\w*|cautio\w+|mindful|wary|aware|take care|with care|watch (?:out|for)|in mind|attention|"
    r"consider|prefer\w*|ideally|try (?:not )?to|sparingly|minimi[sz]e|generally|usually|"
    r"(?:if|where|when) (?:possible|practical|feasible))\b"
)
# Words that can stand for each other in a rule.
_SYNONYMS = (
    "touch edit modify change alter alone untouched",
    "delete remove erase",
    "publish release send post",
    "global process-wide shared",
    "lock mutex",
)
# Subjects: a summary that blurs a rule names its subject in place of the act.
_SUBJECTS = (
    "concurrency concurrent lock mutex thread deadlock race synchronization contention",
    "security secret credential password token auth sensitive",
    "database schema migration sql",
    "dependency package library",
    "git commit push branch merge rebase",
    "deploy deployment release publish production",
    "test coverage",
    "compatibility api interface signature breaking",
    "performance latency memory",
    "privacy pii personal",
    "destructive delete deletion",
    "style format lint",
)


class Likeness:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def verdict(self, text: str, *, may_weaken: bool) -> Verdict | None:
        """`unsure` for the closest firm sentence, else `weakened` for a hedge about the rule's subject."""
        lowered = text.lower()
        if not any(term in lowered for term in (self._subject if may_weaken else self._terms)):
            return None
        closest, hedged = (0.0, ""), (0.0, "")
        for piece in re.split(SENTENCE_END, text):
            sentence = piece.strip().removeprefix("- ")[:_LONGEST_SENTENCE]
            terms = _terms(sentence)
            if not terms & self._subject:
                continue
            share = self._share(terms)
            if may_weaken and re.search(_HEDGE, sentence, re.IGNORECASE):
                hedged = max(hedged, (share + len(terms & self._subject), sentence))
            elif share >= _CLOSE and re.search(_FIRM, sentence, re.IGNORECASE):
                closest = max(closest, (share, sentence))
        if closest[1]:
            return Verdict(State.UNSURE, closest[1])
        return Verdict(State.WEAKENED, hedged[1]) if hedged[1] else None

    def _share(self, terms: set[str]) -> float:
        if not terms & self._terms:
            return 0.0
        return sum(not forms.isdisjoint(terms) for forms in self._forms) / len(self._terms)

    @cached_property
    def _terms(self) -> set[str]:
        return _terms(self._rule.text) - _terms(_FILLER)

    @cached_property
    def _forms(self) -> list[set[str]]:
        return [_with_related({term}, _SYNONYMS) for term in self._terms]

    @cached_property
    def _subject(self) -> set[str]:
        topics = _terms(" ".join(self._rule.topics)) - _terms(_FILLER)
        return _with_related(self._terms | topics, _SUBJECTS)


def _with_related(terms: set[str], groups: tuple[str, ...]) -> set[str]:
    return terms.union(*(group for group in map(_terms, groups) if group & terms))


def _terms(text: str) -> set[str]:
    """Its words, cut so that lock, locks and locking are one. A name_with_underscores is one word."""
    words = re.findall(r"[^\W_]+(?:[_-][^\W_]+)*", text.lower())
    return {re.sub(r"(?<=\w{3})(?:ing|ies|e[ds]?|y|(?<!s)s)$", "", word) for word in words}
