"""Sets one sentence beside one rule: what it holds, lacks and adds, and the differences that are certain."""

import re

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.text.claim import Claim
from lapse.rules.judges.text.converse import implied_terms
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.terms import LIGHT, UNITS
from lapse.rules.judges.text.thesaurus import RIVALS, antonyms

SAME = 0.6
"""The share of a rule that a sentence must hold to be plainly about it."""
CLOSE = 0.4

_MOST_ASIDES = 3
_TALK_OF_RULES = (
    r"(?i)\b(?:rule|ban|constraint|restrict|requir|instruct|said|told|need|ha(?:ve|s) to|appl[yi]|forbid|"
    r"off.limits|frozen|lifted|revoked|waived)"
)
_UNDOING = frozenset({Cue.PLAN, Cue.LASTING, Cue.ENDED, Cue.PARTIAL, Cue.EXCEPTION})
_LOOKING = frozenset({"read", "review", "inspect", "look", "examine", "study"})
_NO_TERMS = ("", "in", "or", Cue.LASTING)
_AT_LEAST = r"(?i)\bat least|\bmin(?:imum)?\b(?! *\.?$)|\bor (?:more|higher|above|later|newer)"
_AT_MOST = r"(?i)\bat most|\bmax|\bup to|\bcap|\bor (?:less|fewer|lower|below)"


class Likeness:
    def __init__(self, demand: Demand, claim: Claim) -> None:
        self.demand, self.rule, self.claim = demand, demand.claim, claim
        self.held = (self.rule.terms & claim.terms) - LIGHT
        self.implied = implied_terms(demand, claim) if self.held else frozenset()
        self.missing = demand.core - claim.terms - self.implied - LIGHT
        self.novel = claim.terms - self.rule.terms - LIGHT
        self.share = demand.share(claim.terms | self.implied)
        stated = (
            c.cues for n, c in enumerate(claim.clauses) if not (n and c.is_reason) or c.terms & demand.core
        )
        inherited = claim.heading_cues & {Cue.ENDED, Cue.PERMISSION, Cue.HEDGE}
        self.added = inherited.union(*stated) - self.rule.cues
        """The cues that the rule does not have."""

    @property
    def is_coincidence(self) -> bool:
        """A long sentence or a note on code shares a word with many a rule."""
        if self.share >= SAME and len(self.held) > 1:
            return False
        if self.share < SAME and "`" in self.claim.sentence:
            return len(self.held) < 2 and bool(self.novel)
        return len(self.claim.terms_near(self.held) & self.novel) > _MOST_ASIDES + len(self.held)

    @property
    def may_undo(self) -> bool:
        """A fact about the code neither softens nor opposes a rule, and nor does a plan to look at it."""
        claim = self.claim
        if claim.clauses[0].opener in _LOOKING - self.rule.words:
            return False
        has_a_cue = (claim.cues | claim.heading_cues) & _UNDOING
        opens_with_the_act = not self.rule.terms.isdisjoint(claim.clauses[0].items[:1])
        return claim.directs or bool(has_a_cue or opens_with_the_act or self.demand.numbers)

    @property
    def is_vague(self) -> bool:
        """Whether it is a bare hedge on the rule's subject, such as "be careful with concurrency"."""
        return Cue.HEDGE in self.added and len(self.novel - self.demand.topics) <= 1

    @property
    def permits(self) -> bool:
        """Whether it gives leave that neither the rule's own limit nor an approval bounds."""
        if self.rule.needs_approval and self.claim.waives_approval:
            return self.share >= CLOSE
        holds_the_limit = self.demand.numbers and self.demand.numbers <= self.claim.numbers
        is_bounded = holds_the_limit or Cue.ONLY in self.claim.cues or self.claim.needs_approval
        return Cue.PERMISSION in self.added and not is_bounded

    @property
    def frees_the_act(self) -> bool:
        """Whether it ends the rule, or permits the very act: "you can add a lock", not "you can see one"."""
        claim, thing = self.claim, self.demand.object
        if not (thing and thing <= claim.terms) or claim.only_narrates or self.is_coincidence:
            return False
        if Cue.ENDED in self.added and self.share >= CLOSE:
            return re.search(_TALK_OF_RULES, claim.sentence) is not None
        is_an_exception = claim.bans and self.added & {Cue.EXCEPTION, Cue.PARTIAL}
        if not self.permits or Cue.HEDGE in self.added or is_an_exception:
            return False
        items = [item for clause in claim.clauses for item in clause.items if item not in _NO_TERMS]
        if Cue.PERMISSION not in items:
            return claim.waives_approval
        after = items[items.index(Cue.PERMISSION) + 1 :]
        return not after or after[0] in self.rule.terms | LIGHT or isinstance(after[0], Cue)

    @property
    def swaps_a_detail(self) -> bool:
        """Whether a name, a unit, a direction or a kind of thing stands in the place of another."""
        rule, claim = self.rule, self.claim
        # Where more than one word differs the sentence is reworded, and the new word is likely a synonym.
        is_one_word = len(self.missing) == len(self.novel) == 1
        is_another_thing = is_one_word and self.demand.thing in self.qualified | self.missing
        return (
            bool(rule.names - claim.names and claim.names - rule.names)
            or any(self.missing & kind and self.novel & kind for kind in (UNITS, RIVALS))
            or self.names_the_opposite
            or (is_another_thing and self.swaps_a_term)
            or self._swaps(_AT_LEAST, _AT_MOST)
            or (self._swaps(r"\bbefore\b", r"\bafter\b") and Cue.ONLY not in claim.cues)
        )

    @property
    def names_the_opposite(self) -> bool:
        return any(antonyms(found) & self.novel for found in self.missing)

    @property
    def qualified(self) -> frozenset[str]:
        """The rule's terms that follow a new one, as "endpoints" does in "public endpoints"."""
        return self.held.intersection(
            after for before, after in self.claim.neighbours if before in self.novel
        )

    @property
    def swaps_a_term(self) -> bool:
        """As when "the main branch" becomes "the release branch". The new word may also be a synonym."""
        gaps = _places(self.rule, self.missing, self.demand.core)
        return not gaps.isdisjoint(_places(self.claim, self.novel, self.demand.core))

    def _swaps(self, one: str, other: str) -> bool:
        sides = {
            (bool(re.search(one, c.sentence)), bool(re.search(other, c.sentence)))
            for c in (self.rule, self.claim)
        }
        return sides == {(True, False), (False, True)}


def _places(claim: Claim, terms: frozenset[str], landmarks: frozenset[str]) -> set[tuple[Cue | str, int]]:
    """Where the terms stand: next to which landmark, and on which side of it."""
    pairs = ((pair, side) for pair in claim.neighbours for side in (0, 1))
    return {(pair[side], side) for pair, side in pairs if pair[side] in landmarks and pair[1 - side] in terms}
