"""Reduces text to terms, so that "locks" and "locking" meet, and says how much each term tells."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lapse.rules.language.cues import CUE_WORDS, UNSPACED, words

_FILLER = """a about after again all also always am an and any anything are as at be been before being both
    but by can could did do does doing down each else etc ever every for from get gets go goes going had has
    have he her here him his how i if im in inside instead into is it its just let like ll m make may me mine
    more much must my need needs never no not of off ok okay on once one only onto or other our ours out over
    own per please pls put rather re really s same she should so stuff such t than that the their them then
    there these they thing things this those through to under until up us use used user uses using ve very via
    want wants was way we were what whatever when where which who why will with without would yes yet you
    your"""
_COMMON = """add apply bring call change code create directly end feel file finish first follow free give
    handle happen include leave look new now part place run say see set still take tell think time work
    write"""
# Verbs that people swap freely. They count as one term, and never stand in for a rule's subject.
_SAME_ACT = {"change": "touch edit modify alter", "delete": "remove erase"}
_NUMBERS = "two three four five six seven eight nine ten eleven twelve"
_COMMON_WEIGHT = 0.3

_ENDING = re.compile(
    r"(?<=\w{3})(?:(?:at)?ions?|ments?|ings?|ie[sd]|e[ds]|ly)$|(?<=\w{4})ers?$|(?<=\w[^s])s$"
)
_TAIL = re.compile(r"(?<=\w{2})(?:(?<=(\w))\1|(?<=\w{3})(?:ate?|[ey]))$")


def stem(word: str) -> str:
    if not word.isalpha():
        return word
    return _TAIL.sub("", _ENDING.sub("", word.replace("isation", "ization")))


# The stem of an adverb is another word: "mainly" says little, but "main" may be the point.
_IGNORED = frozenset(_FILLER.split()) | {word for word in CUE_WORDS if word.endswith("ly")}
_ALIASES = {stem(verb): stem(act) for act, verbs in _SAME_ACT.items() for verb in verbs.split()}
_ALIASES |= {stem(word): str(value) for value, word in enumerate(_NUMBERS.split(), start=2)}


@lru_cache(maxsize=1 << 15)
def term(word: str) -> str:
    """Returns the term of a lower-case word, or "" for a word that says nothing."""
    if word in _IGNORED:
        return ""
    if word[0].isdigit():
        return word.replace(",", "").removesuffix(":00").removesuffix(".00").lstrip("0") or "0"
    cut = stem(word)
    return _ALIASES.get(cut, cut)


CHANGE = term("change")
COMMON = frozenset(map(term, [*_COMMON.split(), *CUE_WORDS])) | {""}
"""Terms that fit any subject, and so prove little."""


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    return frozenset[str]().union(*map(_terms_of_token, text.split()))


@lru_cache(maxsize=1 << 15)
def _terms_of_token(token: str) -> frozenset[str]:
    return frozenset(map(term, words(token))) - {""}


def weight(found: Iterable[str]) -> float:
    """Returns how much these terms tell, in rare words."""
    return sum(map(_weight_of, found))


@lru_cache(maxsize=1 << 15)
def _weight_of(found: str) -> float:
    if found in COMMON:
        return _COMMON_WEIGHT
    # A word of Chinese or Japanese makes about two pairs of characters.
    return 0.5 if UNSPACED.match(found) else 1.0
