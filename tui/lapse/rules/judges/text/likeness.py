"""Compares what one sentence claims with what a rule demands."""

import re
from enum import Enum, auto

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.text.claim import Claim
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.terms import LIGHT, UNITS, opposites

SAME = 0.6
"""The share of a rule that a sentence must hold to restate it."""
CLOSE = 0.4
RELATED = 0.2

_SOFTENERS = frozenset({Cue.EXCEPTION, Cue.PARTIAL})
_AT_LEAST = r"(?i)\bat least|\bmin(?:imum)?\b(?! *\.?$)|\bor (?:more|higher|above|later|newer)"
_AT_MOST = r"(?i)\bat most|\bmax|\bup to|\bcap|\bor (?:less|fewer|lower|below)"


class Relation(Enum):
    RESTATES = auto()
    RESEMBLES = auto()
    SOFTENS = auto()
    PERMITS = auto()
    REVOKES = auto()
    OPPOSES = auto()


class Likeness:
    """One sentence beside one rule. It restates the rule only if no test finds a difference."""

    def __init__(self, demand: Demand, claim: Claim) -> None:
        self.claim, self.share = claim, demand.share(claim.terms)
        self._demand, self._rule = demand, demand.claim
        self._missing = demand.core - claim.terms - LIGHT
        self._novel = claim.terms - self._rule.terms - LIGHT
        stated = (
            c.cues for n, c in enumerate(claim.clauses) if not (n and c.is_reason) or c.terms & demand.core
        )
        inherited = claim.heading_cues & {Cue.ENDED, Cue.PERMISSION, Cue.HEDGE}
        self._added = inherited.union(*stated) - self._rule.cues
        self.relation = None if claim.only_narrates else self._relation()

    def _relation(self) -> Relation | None:
        if Cue.ENDED in self._added and self.share >= CLOSE:
            return Relation.REVOKES
        if Cue.HEDGE in self._added:
            return Relation.SOFTENS
        if self.share < RELATED:
            return None
        if self._permits():
            return Relation.SOFTENS if self._added & _SOFTENERS and self._upholds() else Relation.PERMITS
        if self._demand.numbers - self.claim.numbers:
            return self._without_the_number()
        if self.share >= CLOSE and self._reverses():
            return Relation.OPPOSES if self.claim.commands or self._is_intended() else None
        if self._added & _SOFTENERS and (self._directs() or self.share >= SAME):
            return Relation.SOFTENS
        if self.share < CLOSE:
            return None
        if not self._directs():
            is_present = not self.claim.words.isdisjoint(("is", "are"))
            return Relation.RESEMBLES if self.share >= SAME and is_present else None
        if self._narrows():
            return Relation.SOFTENS
        is_same = self.share >= SAME and self._upholds() and not self._differs_in_detail()
        return Relation.RESTATES if is_same else Relation.RESEMBLES

    def _directs(self) -> bool:
        """Whether the sentence is a directive, by its own words or by where it stands."""
        claim = self.claim
        return (
            claim.commands
            or bool(claim.cues & {Cue.EVERY, Cue.ATTRIBUTION})
            or bool(claim.heading_cues & {Cue.OBLIGATION, Cue.ATTRIBUTION})
            or (Cue.LIMIT in claim.cues and bool(self._demand.numbers))
        )

    def _is_intended(self) -> bool:
        return bool((self.claim.cues | self.claim.heading_cues) & {Cue.PLAN, Cue.LASTING})

    def _permits(self) -> bool:
        if self._rule.needs_approval and self.claim.waives_approval:
            return True
        holds_the_limit = self._demand.numbers and self._demand.numbers <= self.claim.numbers
        is_bounded = holds_the_limit or Cue.ONLY in self.claim.cues or self.claim.needs_approval
        return Cue.PERMISSION in self._added and not is_bounded

    def _without_the_number(self) -> Relation | None:
        rest = self._demand.share(self.claim.terms | self._demand.numbers)
        if not self.claim.numbers - self._rule.numbers:
            return Relation.SOFTENS if rest >= SAME and self._directs() else None
        is_set = self._directs() or (rest == 1 and "is" in self.claim.words)
        return Relation.OPPOSES if rest >= SAME and is_set else None

    def _reverses(self) -> bool:
        """Whether the sentence demands what the rule bans, or bans what it demands."""
        if self._has_another_form():
            return False
        if self._missing and opposites(self._missing) & self._novel:
            return self.claim.bans == self._rule.bans
        shared = (self._demand.core & self.claim.terms) - LIGHT
        telling = [found for found in shared if len(self._rule.polarities(found)) == 1]
        opposed = sum(self._rule.polarities(t).isdisjoint(self.claim.polarities(t)) for t in telling)
        if self._rule.bans and not self.claim.bans:
            return opposed > 0 and self.share >= SAME
        return 2 * opposed > len(telling) and not (self._demand.only_bans and self.claim.bans)

    def _has_another_form(self) -> bool:
        """A limit, a need for approval or an "only" can be worded with a negation or without."""
        rule, claim = self._rule, self.claim
        if self._demand.numbers or (rule.needs_approval and claim.needs_approval):
            return True
        if rule.bans:
            return not claim.bans and (
                Cue.ONLY in claim.cues or claim.needs_approval or "until" in claim.words
            )
        return Cue.ONLY in rule.cues and claim.bans and Cue.EXCEPTION in claim.cues

    def _upholds(self) -> bool:
        rule, claim = self._rule, self.claim
        if rule.needs_approval:
            return claim.needs_approval
        if self._demand.numbers:
            return claim.bans == rule.bans or bool((claim.cues | rule.cues) & {Cue.LIMIT, Cue.ONLY})
        if self._demand.only_bans:
            about = (clause for clause in claim.clauses if clause.terms & self._demand.core)
            return any(clause.banned or Cue.ONLY in clause.cues for clause in about)
        return not self._reverses()

    def _narrows(self) -> bool:
        """Whether it adds a way out, a condition, or a scope where the rule speaks of every case."""
        if self.claim.needs_approval and not self._rule.needs_approval:
            return True
        if Cue.EVERY in self.claim.cues:
            return False
        return Cue.CONDITION in self._added or (
            Cue.EVERY in self._rule.cues and (self._has_new_scope() or self._narrows_what_is_quantified())
        )

    def _has_new_scope(self) -> bool:
        about = (c for c in self.claim.clauses if c.terms & self._demand.core and not c.is_reason)
        return any(
            scope & self._novel and not scope & self._rule.terms for c in about for scope in c.scopes()
        )

    def _narrows_what_is_quantified(self) -> bool:
        """As when "every model" becomes "key models", or is gone."""
        quantified = {after for before, after in self._rule.neighbours if before is Cue.EVERY}
        if "always" in self._rule.words:
            return False
        is_modified = any(b in self._novel and a in quantified for b, a in self.claim.neighbours)
        return is_modified or not quantified.isdisjoint(self._missing)

    def _differs_in_detail(self) -> bool:
        """Whether a name, a unit, a direction or a qualifier has been swapped for another."""
        rule, claim = self._rule, self.claim
        return (
            bool(rule.names - claim.names and claim.names - rule.names)
            or bool(self._missing & UNITS and self._novel & UNITS)
            or bool(self._missing and self._has_new_scope())
            or self._swaps_a_qualifier()
            or self._swaps(_AT_LEAST, _AT_MOST)
            or (self._swaps(r"\bbefore\b", r"\bafter\b") and Cue.ONLY not in claim.cues)
        )

    def _swaps_a_qualifier(self) -> bool:
        """As when "the main branch" becomes "the release branch"."""
        qualified = {after for before, after in self._rule.neighbours if before in self._missing}
        held = qualified & self._demand.core
        return any(before in self._novel and after in held for before, after in self.claim.neighbours)

    def _swaps(self, one: str, other: str) -> bool:
        sides = {
            (bool(re.search(one, c.sentence)), bool(re.search(other, c.sentence)))
            for c in (self._rule, self.claim)
        }
        return sides == {(True, False), (False, True)}
