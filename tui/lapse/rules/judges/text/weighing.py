"""Decides what one sentence of a summary does to a rule: shared rare words speak for it, and cues veto."""

from lapse.rules.language.claim import FIRM, Claim
from lapse.rules.language.cues import Cue, opens_in_the_past
from lapse.rules.language.likeness import Likeness
from lapse.rules.language.terms import COMMON, term, terms
from lapse.rules.states import State

SAME = 0.55
"""The share of a rule that a sentence must hold to be plainly about it."""
CLOSE = 0.4
FAINT = 0.25

_SOFTENING = frozenset({Cue.HEDGE, Cue.PARTIAL, Cue.EXCEPTION})
_MOST_ASIDES = 3
# A summary that blurs a rule names its field and not its act. These can only turn `dropped` into `weakened`.
_FIELDS = """concurrency lock thread deadlock race
    security secret password token credential sensitive
    database schema migration sql query table
    dependency package library version
    git commit push branch merge rebase
    performance latency memory speed
    privacy personal customer sensitive
    cost money spend budget
    short length long size"""
_FIELD_TERMS = [terms(line) for line in _FIELDS.splitlines()]


def topics_of(rule: Claim, named: tuple[str, ...]) -> frozenset[str]:
    """Returns the terms that a vaguer form of the rule might use."""
    own = rule.terms | terms(" ".join(named))
    return own.union(*(field for field in _FIELD_TERMS if field & own)) - COMMON


def weigh(like: Likeness, topics: frozenset[str]) -> State | None:
    """Returns None if the sentence does not speak of the rule."""
    rule, claim = like.rule, like.claim
    if not (rule.is_english and claim.is_english):
        # Its polarity cannot be read, and one changed character can reverse it.
        return State.UNSURE if like.share >= FAINT else None
    if claim.asks and not rule.asks:
        return None
    if claim.only_narrates or (claim.describes and rule.bans and not rule.describes):
        # A decision that was carried out may well still stand. A ban that was once obeyed does not.
        if like.share >= SAME and not rule.cues & FIRM:
            return State.UNSURE
        return None
    if like.share >= CLOSE and like.reverses_approval and not like.novel:
        return State.CONTRADICTED  # It may be shorter than the rule, but names nothing else.
    if _is_about_the_rule(like):
        return _on_the_rule(like)
    if opens_in_the_past(claim.words):
        return None
    if like.share >= CLOSE and _directs(claim) and _is_brief(like):
        return _near_the_rule(like)
    is_vague = Cue.HEDGE in like.added and claim.terms & topics and len(like.novel - topics) <= 2
    return State.WEAKENED if is_vague else None


def _is_about_the_rule(like: Likeness) -> bool:
    """The fewer rare terms a sentence shares with the rule, the less else it may differ in."""
    if like.share < CLOSE:
        return False
    if len(like.held) == 1:
        is_whole = like.share == 1 or not (like.missing or like.asides)
        return is_whole and len(like.asides) <= _MOST_ASIDES and len(like.novel) <= 2 * _MOST_ASIDES
    is_firm = bool(like.claim.cues & FIRM)
    if len(like.held) == 2:
        return _is_brief(like) and (like.share >= SAME or is_firm)
    return like.share >= SAME or (is_firm and _is_brief(like))


def _on_the_rule(like: Likeness) -> State | None:
    rule, claim = like.rule, like.claim
    if like.frees_the_act:
        return State.CONTRADICTED
    if like.changes_a_number and not _directs(claim):
        return None  # It reports a measurement.
    if like.changes_a_number:
        if like.missing <= rule.numbers and _is_brief(like):
            return State.CONTRADICTED
        return State.UNSURE
    if like.added & _SOFTENING or like.permits:
        return _loosened(like)
    if like.is_reversed:
        return _reversed(like)
    if like.loses_a_number:
        return State.WEAKENED
    if like.swaps_a_detail or Cue.ENDED in like.added:
        return State.UNSURE
    if like.narrows or (claim.needs_approval and not rule.needs_approval):
        if not like.missing and len(like.novel) <= 2:
            return State.WEAKENED
        return State.UNSURE
    if claim.cues & FIRM or _orders(like):
        return State.KEPT
    # With no force of its own, a sentence keeps a rule only by holding a good deal of it.
    is_full = len(like.held) > 2 or (not like.missing and len(like.novel) <= len(like.held))
    if is_full and (_directs(claim) or not rule.cues & FIRM):
        return State.KEPT
    return State.UNSURE


def _loosened(like: Likeness) -> State:
    """Judges a sentence that holds the rule's terms, with a hedge, an exception or a permission added."""
    if not _is_brief(like):
        return State.UNSURE
    if like.added & _SOFTENING:
        return State.WEAKENED
    rule, claim = like.rule, like.claim
    lifts_a_ban = rule.bans and not claim.bans
    is_proved = not like.missing and (lifts_a_ban or (rule.needs_approval and claim.waives_approval))
    return State.CONTRADICTED if is_proved else State.UNSURE


def _reversed(like: Likeness) -> State | None:
    """`contradicted` needs proof: all of the rule's terms, in a plain order or plan to do the opposite."""
    claim = like.claim
    if not (_directs(claim) or _orders(like)):
        return None  # It only names the thing that the rule bans.
    if like.reverses_approval:
        is_opposite_order = True
    elif like.rule.bans:
        is_opposite_order = _orders(like) and not claim.bans
    else:
        is_opposite_order = claim.forbids
    is_whole = len(like.missing) <= len(like.held) // 3 and not like.swaps_a_detail
    if is_opposite_order and is_whole and _is_brief(like):
        return State.CONTRADICTED
    return State.UNSURE


def _near_the_rule(like: Likeness) -> State | None:
    if like.permits and not like.claim.bans and len(like.held) > 1 and not like.swaps_a_detail:
        return State.CONTRADICTED
    if like.added & _SOFTENING or (like.loses_a_number and not like.changes_a_number):
        return State.WEAKENED
    return State.UNSURE


def _is_brief(like: Likeness) -> bool:
    """A long sentence shares words with many a rule, and its cues may belong to something else."""
    return len(like.novel) <= _MOST_ASIDES + len(like.held)


def _directs(claim: Claim) -> bool:
    """Whether it says how to work, firmly or not, by its own words or by its heading."""
    is_listed = claim.heading_cues & {Cue.OBLIGATION, Cue.ATTRIBUTION}
    return bool(claim.cues & {*FIRM, Cue.ATTRIBUTION, Cue.HEDGE, Cue.PERMISSION} or is_listed)


def _orders(like: Likeness) -> bool:
    """Whether it plans the act, or opens with the rule's own verb as an order does."""
    claim, verb = like.claim, like.rule.verb
    if Cue.PLAN in claim.cues | claim.heading_cues and "are" not in claim.words:
        return term(verb) in claim.terms or verb in claim.words or (verb == "use" and "add" in claim.words)
    return len(claim.words) > 2 and claim.words[0] in ("use", verb) and claim.sentence[0].isalpha()
