"""Compares what one sentence claims with what a rule demands."""

import re
from enum import Enum, auto

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.text.claim import Claim
from lapse.rules.judges.text.converse import implied_terms
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.terms import LIGHT, UNITS
from lapse.rules.judges.text.thesaurus import HARMS, RIVALS, antonyms

SAME = 0.6
"""The share of a rule that a sentence must hold to restate it."""
CLOSE = 0.4
RELATED = 0.25
_NEARLY_ALL = 0.7

_SOFTENERS = frozenset({Cue.EXCEPTION, Cue.PARTIAL})
_LOOSENERS = _SOFTENERS | {Cue.PERMISSION}
_MOST_ASIDES = 3
"""A hedge with more terms of its own than this is about something else."""
_TALK_OF_RULES = (
    r"(?i)\b(?:rule|ban|constraint|restrict|requir|instruct|said|told|need|ha(?:ve|s) to|appl[yi]|forbid|"
    r"off.limits|frozen|lifted|revoked|waived)"
)
_NAMES_A_CHOICE = frozenset({"prefer", "prefers", "instead"})
_LOOKING = frozenset({"read", "review", "inspect", "look", "examine", "study"})
_NO_TERMS = ("", "in", "or", Cue.LASTING)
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
        self._implied = implied_terms(demand, claim)
        self.claim, self.share = claim, demand.share(claim.terms | self._implied)
        self._demand, self._rule = demand, demand.claim
        self._held = (self._rule.terms & claim.terms) - LIGHT
        self._missing = demand.core - claim.terms - self._implied - LIGHT
        self._novel = claim.terms - self._rule.terms - LIGHT
        stated = (
            c.cues for n, c in enumerate(claim.clauses) if not (n and c.is_reason) or c.terms & demand.core
        )
        inherited = claim.heading_cues & {Cue.ENDED, Cue.PERMISSION, Cue.HEDGE}
        self._added = inherited.union(*stated) - self._rule.cues
        self.relation = None if claim.only_narrates or self._is_coincidence() else self._relation()

    @property
    def frees_the_act(self) -> bool:
        """Whether it ends the rule, or permits the very act: "you can add a lock", not "you can see one"."""
        if self.relation is not Relation.PERMITS:
            return self.relation is Relation.REVOKES
        items = [item for clause in self.claim.clauses for item in clause.items if item not in _NO_TERMS]
        if Cue.PERMISSION not in items:
            return self.claim.waives_approval
        after = items[items.index(Cue.PERMISSION) + 1 :]
        return not after or after[0] in self._rule.terms | LIGHT or isinstance(after[0], Cue)

    def _is_coincidence(self) -> bool:
        """A long sentence, a note on code or a choice of other things shares a word with many a rule."""
        if self.share >= SAME and len(self._held) > 1:
            return False
        if self.share < SAME and (self.claim.words & _NAMES_A_CHOICE or "`" in self.claim.sentence):
            return len(self._held) < 2 and bool(self._novel)
        return len(self.claim.terms_near(self._held) & self._novel) > _MOST_ASIDES + len(self._held)

    def _relation(self) -> Relation | None:
        if Cue.ENDED in self._added and self.share >= CLOSE:
            return Relation.REVOKES if re.search(_TALK_OF_RULES, self.claim.sentence) else None
        if Cue.HEDGE in self._added:
            return Relation.SOFTENS if len(self._novel) <= _MOST_ASIDES + 2 * len(self._held) else None
        if self.share < RELATED or not (self._is_focused() or len(self._held) > 1):
            return None
        if self._permits():
            return Relation.SOFTENS if self._added & _SOFTENERS and self._upholds() else Relation.PERMITS
        if self._demand.numbers - self.claim.numbers:
            return self._without_the_number()
        if Cue.EXCEPTION in self._added and self.share >= SAME:
            return Relation.SOFTENS
        if self._reverses():
            is_plain = self.share >= SAME or (self.share >= CLOSE and self._names_the_opposite())
            return Relation.OPPOSES if is_plain and (self.claim.commands or self._is_intended()) else None
        if self._added & _SOFTENERS:
            is_about_it = self.share >= SAME or (self._directs() and len(self._held) > 1)
            return Relation.SOFTENS if is_about_it else None
        return self._in_agreement() if self.share >= CLOSE else None

    def _in_agreement(self) -> Relation | None:
        if not (self._directs() or self._states_a_custom()):
            is_present = not self.claim.words.isdisjoint(("is", "are"))
            return Relation.RESEMBLES if self.share >= SAME and is_present and self._is_focused() else None
        if self._narrows():
            return Relation.SOFTENS
        if not self._holds_enough():
            return Relation.RESEMBLES if self._is_focused() and self._upholds() else None
        return Relation.RESTATES if self._upholds() and not self._differs_in_detail() else Relation.RESEMBLES

    def _is_focused(self) -> bool:
        """Whether the clauses that hold the rule's terms speak of little else."""
        beside = self._beside_the_rules_terms()
        return len(beside & self._novel) <= 1 + len(beside & self._rule.terms) + bool(
            self._added & _LOOSENERS
        )

    def _holds_enough(self) -> bool:
        """Less will do where both have the same firm shape."""
        rule, claim = self._rule, self.claim
        if self.share >= SAME or self._demand.numbers or self._holds_the_only_way():
            return True
        both_ban = rule.bans and (claim.bans or Cue.ONLY in claim.cues) and not self._held <= HARMS
        both_ask = rule.needs_approval and claim.needs_approval
        both_generalise = Cue.EVERY in rule.cues & claim.cues and len(self._held) > 1
        return self._is_focused() and (both_ban or both_ask or both_generalise)

    def _holds_the_only_way(self) -> bool:
        """A rule such as "no tabs, spaces only" says one thing twice, and its second half is enough."""
        ways = (clause.terms for clause in self._demand.binding if Cue.ONLY in clause.cues)
        return Cue.ONLY in self.claim.cues and any(way <= self.claim.terms for way in ways)

    def _directs(self) -> bool:
        """Whether the sentence is a directive, by its own words or by where it stands."""
        claim = self.claim
        return (
            claim.commands
            or bool(claim.cues & {Cue.EVERY, Cue.ATTRIBUTION})
            or bool(claim.heading_cues & {Cue.OBLIGATION, Cue.ATTRIBUTION, Cue.EVERY})
            or (Cue.LIMIT in claim.cues and bool(self._demand.numbers))
        )

    def _states_a_custom(self) -> bool:
        """Summaries put rules in the plain present: "model names begin with stg_"."""
        is_close = self.share >= _NEARLY_ALL and len(self._novel) <= 1 + len(self._implied)
        return is_close and self.claim.is_timeless and len(self._held | self._implied) > 1

    def _is_intended(self) -> bool:
        return bool((self.claim.cues | self.claim.heading_cues) & {Cue.PLAN, Cue.LASTING})

    def _permits(self) -> bool:
        if self._rule.needs_approval and self.claim.waives_approval:
            return self.share >= CLOSE
        holds_the_limit = self._demand.numbers and self._demand.numbers <= self.claim.numbers
        is_bounded = holds_the_limit or Cue.ONLY in self.claim.cues or self.claim.needs_approval
        return Cue.PERMISSION in self._added and not is_bounded

    def _without_the_number(self) -> Relation | None:
        rest = self._demand.share(self.claim.terms | self._demand.numbers)
        if not self.claim.numbers - self._rule.numbers:
            return Relation.SOFTENS if rest >= SAME and self._directs() else None
        is_set = self._directs() or (rest == 1 and "is" in self.claim.words)
        is_about_it = rest >= SAME and not self.claim.numbers.isdisjoint(self._beside_the_rules_terms())
        return Relation.OPPOSES if is_about_it and is_set else None

    def _beside_the_rules_terms(self) -> set[str]:
        return {t for clause in self.claim.clauses if clause.terms & self._rule.terms for t in clause.terms}

    def _reverses(self) -> bool:
        """Whether the sentence demands what the rule bans, or bans what it demands."""
        only_looks = self.claim.clauses[0].opener in _LOOKING - self._rule.words
        if only_looks or self._implied or self._has_another_form():
            return False
        if self._names_the_opposite():
            return self.claim.bans == self._rule.bans
        shared = (self._demand.core & self.claim.terms) - LIGHT
        telling = [found for found in shared if len(self._rule.polarities(found)) == 1]
        opposed = sum(self._rule.polarities(t).isdisjoint(self.claim.polarities(t)) for t in telling)
        if self._rule.bans and not self.claim.bans:
            return opposed > 0
        return 2 * opposed > len(telling) and not self._has_the_ban()

    def _names_the_opposite(self) -> bool:
        return any(antonyms(found) & self._novel for found in self._missing)

    def _has_the_ban(self) -> bool:
        shared = self._rule.terms & self.claim.terms
        is_banned_in_both = any(
            True in self._rule.polarities(t) & self.claim.polarities(t) for t in shared - LIGHT
        )
        return self.claim.bans and (self._demand.only_bans or is_banned_in_both)

    def _has_another_form(self) -> bool:
        """A limit, a need for approval or an "only" can be worded with a negation or without."""
        rule, claim = self._rule, self.claim
        if self._demand.numbers or (rule.needs_approval and claim.needs_approval):
            return True
        if rule.bans_twice != claim.bans_twice and rule.bans != claim.bans:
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
        if self._demand.only_bans and not (self._implied or rule.bans_twice):
            about = (clause for clause in claim.clauses if clause.terms & self._demand.core)
            is_banned = any(clause.banned or Cue.ONLY in clause.cues for clause in about)
            return is_banned or (claim.bans and self.share >= SAME)
        return not self._reverses()

    def _narrows(self) -> bool:
        """Whether it adds a way out, a threshold, a condition, or a scope to a rule about every case."""
        if self.claim.needs_approval and not self._rule.needs_approval:
            return True
        if Cue.LIMIT in self._added and self.claim.numbers and not self._rule.numbers:
            return True
        if Cue.EVERY in self.claim.cues:
            return False
        if self._has_new_scope() and (Cue.CONDITION in self._added or not (self._missing or self._implied)):
            return True
        return Cue.EVERY in self._rule.cues and self._narrows_what_is_quantified()

    def _has_new_scope(self) -> bool:
        """Against a rule that says "anywhere", even so slight a scope as "in new files" counts."""
        novel = self.claim.terms if Cue.EVERY in self._rule.cues else self._novel
        return any(
            scope & novel and not scope & self._rule.terms
            for clause in self.claim.clauses
            if not clause.is_reason and (clause.terms & self._demand.core or Cue.CONDITION in clause.cues)
            for scope in clause.scopes()
        )

    def _narrows_what_is_quantified(self) -> bool:
        """As when "every model" becomes "key models", or is gone."""
        quantified = {after for before, after in self._rule.neighbours if before is Cue.EVERY}
        if self._rule.words.isdisjoint(("every", "each", "all", "any")):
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
            or (self._swaps_a_term() and not self._demand.numbers and not self._is_reworded())
            or self._swaps(_AT_LEAST, _AT_MOST)
            or (self._swaps(r"\bbefore\b", r"\bafter\b") and Cue.ONLY not in claim.cues)
        )

    def _is_reworded(self) -> bool:
        """Among enough shared terms, a word in another's place is likelier a synonym than a rival."""
        is_rival = bool(self._missing & RIVALS and self._novel & RIVALS)
        thing = self._demand.thing
        is_another_kind = any(b in self._novel and a == thing for b, a in self.claim.neighbours)
        keeps_the_thing = (thing in self._held and not is_another_kind) or len(self._held) > 3
        return len(self._held) > 1 and keeps_the_thing and not is_rival

    def _swaps_a_term(self) -> bool:
        """As when "the main branch" becomes "the release branch", or "push to main" "push to staging"."""
        gaps = _places(self._rule, self._missing, self._demand.core)
        return not gaps.isdisjoint(_places(self.claim, self._novel, self._demand.core))

    def _swaps(self, one: str, other: str) -> bool:
        sides = {
            (bool(re.search(one, c.sentence)), bool(re.search(other, c.sentence)))
            for c in (self._rule, self.claim)
        }
        return sides == {(True, False), (False, True)}


def _places(claim: Claim, terms: frozenset[str], landmarks: frozenset[str]) -> set[tuple[Cue | str, int]]:
    """Where the terms stand: next to which landmark, and on which side of it."""
    pairs = ((pair, side) for pair in claim.neighbours for side in (0, 1))
    return {(pair[side], side) for pair, side in pairs if pair[side] in landmarks and pair[1 - side] in terms}
