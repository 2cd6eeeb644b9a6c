"""Recognises a rule that is stated from the other side: "paths are relative" for "no absolute paths"."""

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.text.claim import KEEPING, Claim
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.thesaurus import HARMS, antonyms


def implied_terms(demand: Demand, claim: Claim) -> frozenset[str]:
    """The rule's terms that the sentence upholds without using them."""
    missing = demand.core - claim.terms
    denied = frozenset(found for found in missing if _denies_the_opposite(demand.claim, claim, found))
    return denied | _harms_ruled_out(demand, claim)


def _denies_the_opposite(rule: Claim, claim: Claim, found: str) -> bool:
    """Whether one of the two bans the term, or its opposite, and the other demands what is left."""
    others = antonyms(found) & claim.terms - rule.terms
    return any(rule.polarities(found).isdisjoint(claim.polarities(other)) for other in others)


def _harms_ruled_out(demand: Demand, claim: Claim) -> frozenset[str]:
    """As "columns keep their order" rules out what "never reorder columns" bans."""
    banned = {found for found in demand.core & HARMS if demand.claim.polarities(found) == {True}}
    keeps = banned and any(
        demand.thing in clause.terms
        and (Cue.UNCHANGED in clause.cues or not (clause.banned or KEEPING.isdisjoint(clause.words)))
        for clause in claim.clauses
    )
    return frozenset(banned) - claim.terms if keeps else frozenset()
