"""Puts together the corrections of many sessions that say the same thing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import log, sqrt
from typing import NamedTuple

from lapse.catalog.summary import NotedCorrection, Summary
from lapse.rules.language.terms import COMMON, terms
from lapse.units import counted

_BAN = re.compile(r"(?i)^(?:\w+ )?(?:do not|don['’]?t|never|stop) \w")
_LEAST_LIKENESS = 0.6
_BELONGS_IN_THE_LEDGER = 3


class Said(NamedTuple):
    correction: NotedCorrection
    session: Summary


class Theme(NamedTuple):
    """Corrections on one subject, the likeliest first."""

    said: list[Said]

    @property
    def text(self) -> str:
        return self.said[0].correction.text

    @property
    def sentence(self) -> str:
        """Says how often it recurs. Empty if it does not."""
        if len(self.said) == 1:
            return ""
        sessions = counted(len({each.session.path for each in self.said}), "session")
        advice = ", so it may belong in the ledger" if len(self.said) >= _BELONGS_IN_THE_LEDGER else ""
        return f"said {len(self.said)} times in {sessions}{advice}"


def themes_in(summaries: Iterable[Summary]) -> list[Theme]:
    """Returns those that recur most first, and then the likeliest to be corrections."""
    # A fork repeats its parent's messages, and the user said each just once.
    unique = {(c.time or s.path, c.text): Said(c, s) for s in summaries for c in s.corrections}
    everything = sorted(unique.values(), key=lambda said: -said.correction.score)
    bans = [_ban_in(said.correction.text) for said in everything]
    subjects = [
        terms(ban or said.correction.text) - COMMON for ban, said in zip(bans, everything, strict=True)
    ]
    uses = Counter(term for subject in subjects for term in subject)
    rarity = {term: log(1 + len(everything) / count) for term, count in uses.items()}
    themes: dict[int, Theme] = {}
    # Each is compared with the first of a theme alone, so that a chain of likenesses cannot drift.
    firsts_with: defaultdict[str, list[int]] = defaultdict(list)
    for number, (said, subject) in enumerate(zip(everything, subjects, strict=True)):
        near = sorted({first for term in subject for first in firsts_with[term]})
        likeness = {
            first: _likeness(subject, subjects[first], rarity, bool(bans[number] and bans[first]))
            for first in near
        }
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is not None and likeness[best] >= _LEAST_LIKENESS:
            themes[best].said.append(said)
            continue
        themes[number] = Theme([said])
        # People repeat much that is no correction, such as "go on", so a weak guess draws no others.
        if said.correction.is_likely or bans[number]:
            for term in subject:
                firsts_with[term].append(number)
    return sorted(themes.values(), key=lambda theme: -len(theme.said))


def _ban_in(text: str) -> str:
    """Returns the clause that forbids something, if there is one. The rest only gives reasons."""
    return next((clause for clause in re.split(r"[,;.!] | - ", text) if _BAN.search(clause)), "")


def _likeness(one: frozenset[str], other: frozenset[str], rarity: dict[str, float], both_ban: bool) -> float:
    shared = one & other
    # One word in common is chance, unless it is all that one of two bans names.
    if len(shared) == 1:
        return float(min(len(one), len(other)) == 1 and both_ban)
    size = sqrt(sum(rarity[term] for term in one) * sum(rarity[term] for term in other))
    return sum(rarity[term] for term in shared) / size
