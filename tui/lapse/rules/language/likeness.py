"""Sets one sentence beside one wording of a rule: the terms that they share, and how they surely differ."""

import re
from functools import cached_property
from itertools import pairwise

from lapse.rules.language.claim import FIRM, OPENS_A_SCOPE, Claim, Clause
from lapse.rules.language.cues import Cue
from lapse.rules.language.terms import CHANGE, COMMON, term, weight

_OPPOSED = (
    (
        r"\bat least|\bmin(?:imum)?\b|\bor (?:more|higher)",
        r"\bat most|\bmax|\bup to|\bcap|\bor (?:less|fewer)",
    ),
    (r"\bbefore\b", r"(?<!only )\bafter\b"),
)
_KEEPING = frozenset({"keep", "keeps", "stay", "stays", "remain", "remains"})
_BOUNDARIES = frozenset({"off", "out", "outside", "leave", "than", "over", "past", "before", "without"})
_TALK_OF_RULES = re.compile(
    r"(?i)\b(?:rule|ban|constraint|restrict|requir|instruct|said|told|need|ha(?:ve|s) to|appl[yi]|forbid)"
)


class Likeness:
    def __init__(self, rule: Claim, claim: Claim) -> None:
        self.rule, self.claim = rule, claim
        shared = rule.terms & claim.terms
        self.held = shared - COMMON
        self.missing = rule.core - claim.terms - COMMON
        self.novel = claim.terms - rule.terms - COMMON
        self.share = 0.0
        """How much of the rule the sentence holds. The terms of the rule's reason count when present."""
        if (shared & rule.core) - COMMON - rule.numbers:
            self.share = weight(shared) / weight(rule.core | shared)

    @cached_property
    def asides(self) -> frozenset[str]:
        """The new terms that stand beside the rule's own, in the same clause."""
        return self.novel & frozenset[str]().union(*(clause.terms for clause in self._clauses_on_the_rule))

    @cached_property
    def _clauses_on_the_rule(self) -> list[Clause]:
        return [clause for clause in self.claim.clauses if clause.terms & self.held]

    @cached_property
    def added(self) -> frozenset[Cue]:
        """The cues that the sentence or its heading has, and the rule does not."""
        inherited = self.claim.heading_cues & {Cue.ENDED, Cue.PERMISSION, Cue.HEDGE}
        return (self.claim.cues | inherited) - self.rule.cues

    @cached_property
    def is_reversed(self) -> bool:
        """Whether one of the two bans what the other asks for."""
        rule, claim = self.rule, self.claim
        if rule.needs_approval and claim.needs_approval:
            return False  # "Ask before pushing" and "never push without asking" agree.
        if self.reverses_approval:
            return True
        if rule.numbers & claim.numbers and Cue.LIMIT in rule.cues | claim.cues:
            return False  # So do "never over 40 MB" and "at most 40 MB".
        if CHANGE in rule.terms - claim.terms and _KEEPING.intersection(claim.words):
            return False  # And "don't change the names" and "the names stay".
        if rule.bans and claim.cues & FIRM and not self.permits and Cue.PLAN not in self.added:
            boundaries = _BOUNDARIES.intersection(rule.words) - {rule.verb}
            crosses = boundaries and _BOUNDARIES.isdisjoint(claim.words) and rule.verb not in claim.words
            if crosses or (Cue.ONLY in self.added and self.missing):
                return False  # And "never send it off the device" and "it stays on the device".
        opposed = {found for found in self.held if not rule.polarities(found) & claim.polarities(found)}
        takes_the_banned_side = bool(opposed and self.missing) and not claim.bans  # Of "use A, not B".
        return takes_the_banned_side or 2 * len(opposed) > len(self.held)

    @property
    def reverses_approval(self) -> bool:
        rule, claim = self.rule, self.claim
        if rule.waives_approval:
            return claim.needs_approval
        return rule.needs_approval and claim.waives_approval

    @property
    def changes_a_number(self) -> bool:
        return self.loses_a_number and bool(self.claim.numbers - self.rule.numbers)

    @property
    def loses_a_number(self) -> bool:
        return bool(self.rule.numbers & self.missing)

    @property
    def swaps_a_detail(self) -> bool:
        """Whether a name, a direction or a term stands in the place of another. It may be a synonym."""
        rule, claim = self.rule, self.claim
        if rule.names - claim.names and claim.names - rule.names:
            return True
        for pair in _OPPOSED:
            sides = {tuple(bool(re.search(p, c.sentence.lower())) for p in pair) for c in (rule, claim)}
            if sides == {(True, False), (False, True)}:
                return True
        if rule.opens_with_a_ban and claim.opens_with_a_ban and self._swaps_the_verb:
            return True
        if len(self.missing) + len(self.novel) > 2 and rule.verb != claim.verb:
            return False  # The sentence is reworded throughout, so a new term is likely a synonym.
        return not self._places(rule, self.missing).isdisjoint(self._places(claim, self.novel))

    @property
    def _swaps_the_verb(self) -> bool:
        asked, said = term(self.rule.verb), term(self.claim.verb)
        return bool(asked and said) and asked not in self.claim.terms and said not in self.rule.terms

    @property
    def narrows(self) -> bool:
        """Whether it adds a scope, as "in production" does, or qualifies what was "every"."""
        if Cue.EVERY in self.claim.cues:
            return False
        is_universal = Cue.EVERY in self.rule.cues
        for clause in self._clauses_on_the_rule:
            found = [term(word) for word in clause.words]
            if self.claim.bans and not clause.banned:
                continue
            for at, word in enumerate(clause.words[1:], 1):
                opens_scope = word in OPENS_A_SCOPE and self.held.intersection(found[:at])
                if opens_scope and self.novel.intersection(found[at + 1 : at + 4]) and not self.missing:
                    return True
                if is_universal and found[at] in self.held and found[at - 1] in self.novel:
                    return True
        return False

    @property
    def permits(self) -> bool:
        """Whether it gives leave that neither the rule's own limit nor an approval bounds."""
        rule, claim = self.rule, self.claim
        if rule.needs_approval and claim.waives_approval:
            return True
        holds_the_limit = bool(rule.numbers) and not self.loses_a_number
        is_bounded = holds_the_limit or Cue.ONLY in claim.cues or claim.needs_approval
        gives_leave = any(Cue.PERMISSION in c.cues and c.terms & self.held for c in claim.clauses)
        is_listed = Cue.PERMISSION in claim.heading_cues
        return Cue.PERMISSION in self.added and (gives_leave or is_listed) and not is_bounded

    @property
    def frees_the_act(self) -> bool:
        """Whether it ends the rule, or permits the very act: "you can add a lock", not "you can see one"."""
        thing = self.rule.thing
        if not thing or not thing <= self.held or self.claim.only_narrates or self.swaps_a_detail:
            return False
        if len(self.novel) > len(self.held) + 1:
            return False
        if Cue.ENDED in self.added:
            return _TALK_OF_RULES.search(self.claim.sentence) is not None
        if not self.permits or Cue.HEDGE in self.added or not (self.rule.bans or self.rule.needs_approval):
            return False
        verbs = (word for modal, word in pairwise(self.claim.words) if modal in ("can", "may"))
        return not any(verb == "see" or term(verb) in self.novel for verb in verbs)

    def _places(self, claim: Claim, terms: frozenset[str]) -> set[tuple[str, str]]:
        """Returns where the terms stand: beside which shared term, and on which side of it."""
        places = set()
        for left, right in pairwise(claim.rare):
            if left in self.held and right in terms:
                places.add(("after", left))
            if right in self.held and left in terms:
                places.add(("before", right))
        return places
