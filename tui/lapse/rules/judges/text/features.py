"""The numbers by which the scale knows a rule and a sentence. Each has a name, and is of the order of 1."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import sqrt

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.text.claim import FIRM, IMPERATIVES, Claim
from lapse.rules.judges.text.likeness import SAME, Likeness
from lapse.rules.judges.text.thesaurus import HARMS, meaning

Features = dict[str, float]

BIAS = "bias"
_OF_HEADINGS = (Cue.OBLIGATION, Cue.ATTRIBUTION, Cue.NARRATION, Cue.PLAN)
_ACTS = HARMS | frozenset(map(meaning, IMPERATIVES))
_SMALL_WORD = 0.7


def features(like: Likeness, rivals: Sequence[Likeness]) -> Features:
    """The rivals are all the passage's sentences on the rule's subject, this one among them."""
    measured = _overlap(like) | _standing(like, rivals) | _form(like) | _polarity(like) | _scope(like)
    return {BIAS: 1.0} | measured | dict.fromkeys(_cues(like), 1.0) | _small_words(like.claim)


def _overlap(like: Likeness) -> Features:
    demand, rule, claim = like.demand, like.rule, like.claim
    asked, said = _trigrams(rule.words), _trigrams(claim.words)
    beside = {found for clause in claim.clauses if clause.terms & like.held for found in clause.terms}
    acts, done = demand.core & _ACTS, claim.terms & _ACTS
    return {
        "share": 2 * like.share,
        "share, up to half": 4 * min(like.share, 0.5),
        "holds no term": not like.held,
        "holds only an act": bool(like.held) and like.held <= _ACTS,
        "holds two terms": len(like.held) > 1,
        "holds the very words": sqrt(sum(meaning(word) in like.held for word in rule.words & claim.words)),
        "holds the thing": demand.thing in claim.terms,
        "holds the object": len(demand.object & claim.terms) / max(1, len(demand.object)),
        "holds a pair": not set(rule.neighbours).isdisjoint(claim.neighbours),
        "holds the act": bool(acts & done),
        "has another act": bool(acts - done and done - acts),
        "names the topic": bool(like.novel & demand.topics),
        "opens on the rule": bool(like.held.intersection(claim.clauses[0].items[:2])),
        "lacks nothing": not like.missing,
        "lacks terms": sqrt(len(like.missing)),
        "adds terms": sqrt(len(like.novel)),
        "adds terms beside the rule's": sqrt(len(like.novel & beside)),
        "trades terms": min(len(like.missing), len(like.novel), 3) / 2,
        "coincidence": like.is_coincidence,
        "letters of the rule": 3 * len(asked & said) / max(1, len(asked)),
        "letters of the sentence": 3 * len(asked & said) / max(1, len(said)),
    }


def _standing(like: Likeness, rivals: Sequence[Likeness]) -> Features:
    """A term that is all over the passage is its theme, and rules tend to be listed together."""
    best = max(rival.share for rival in rivals)
    return {
        "best": like.share == best,
        "behind the best": 2 * (best - like.share),
        "holds rare terms": sqrt(sum(1 / sum(found in r.held for r in rivals) for found in like.held)),
        "lacks what others hold": any(like.missing & rival.held for rival in rivals),
        "among directives": 2 * like.claim.among_directives,
    }


def _form(like: Likeness) -> Features:
    claim = like.claim
    return {
        "commands": claim.commands,
        "directs": claim.directs,
        "imperative": claim.clauses[0].opener in IMPERATIVES,
        "firm": bool(claim.cues & FIRM),
        "no cue": not claim.cues,
        "fragment": not claim.sentence.endswith("."),
        "several clauses": len(claim.clauses) > 1,
        "rule has several clauses": len(like.rule.clauses) > 1,
        "softens": bool(like.added & {Cue.HEDGE, Cue.PARTIAL, Cue.EXCEPTION}),
        "permits": like.permits,
    }


def _polarity(like: Likeness) -> Features:
    demand, rule, claim = like.demand, like.rule, like.claim
    both_ask = rule.needs_approval and claim.needs_approval
    # A limit, an "only" or a need for approval can be worded with a negation or without.
    is_either_way = demand.numbers or like.implied or Cue.ONLY in claim.cues or both_ask
    is_comparable = not is_either_way and rule.bans_twice == claim.bans_twice
    telling = [found for found in like.held if is_comparable and len(rule.polarities(found)) == 1]
    opposed = sum(rule.polarities(t).isdisjoint(claim.polarities(t)) for t in telling) / max(1, len(telling))
    banned = {found for clause in claim.clauses if clause.banned for found in clause.terms}
    return {
        "rule only bans": demand.only_bans,
        "both ban": rule.bans and claim.bans,
        "neither bans": not (rule.bans or claim.bans),
        "bans something else": bool(banned) and banned.isdisjoint(rule.terms),
        "loses the ban": demand.only_bans and not claim.bans and is_comparable,
        "reverses a ban": opposed * rule.bans,
        "reverses a demand": opposed * (not rule.bans),
        "reverses it all": opposed == 1 and like.share >= SAME,
        "orders the reverse": opposed * (claim.clauses[0].opener in IMPERATIVES | rule.words),
        "names the opposite": like.names_the_opposite,
        "denies the opposite": bool(like.implied),
    }


def _scope(like: Likeness) -> Features:
    demand, rule, claim = like.demand, like.rule, like.claim
    about = [clause for clause in claim.clauses if clause.terms & demand.core and not clause.is_reason]
    has_new_scope = any(not scope & rule.terms for clause in about for scope in clause.scopes())
    qualified = like.qualified
    quantified = {after for before, after in rule.neighbours if before is Cue.EVERY}
    lost, others = demand.numbers - claim.numbers, claim.numbers - rule.numbers
    return {
        "new scope": has_new_scope,
        "new scope on the whole rule": has_new_scope and not like.missing,
        "new qualifier": bool(qualified),
        "new qualifier on the whole rule": bool(qualified) and not like.missing,
        "narrows every": Cue.EVERY not in claim.cues and bool(quantified & (qualified | like.missing)),
        "swaps a term": like.swaps_a_term,
        "swaps a detail": like.swaps_a_detail,
        "numbers kept": bool(demand.numbers) and not lost,
        "numbers changed": bool(lost and others),
        "numbers lost": bool(lost) and not others,
        "numbers added": bool(others) and not demand.numbers,
    }


def _cues(like: Likeness) -> Iterator[str]:
    asked, said = like.rule.cues, like.claim.cues
    under = like.claim.heading_cues.intersection(_OF_HEADINGS)
    for how, found in {
        "adds": like.added,
        "keeps": asked & said,
        "loses": asked - said,
        "under": under,
    }.items():
        yield from (f"{how} {cue.name.lower()}" for cue in found)


def _small_words(claim: Claim) -> Features:
    """The words that are no terms show its grammar: "is to be" binds, and "does not" only describes."""
    return {f"word: {word}": _SMALL_WORD for word in claim.words if meaning(word) not in claim.terms}


@lru_cache(maxsize=256)
def _trigrams(words: frozenset[str]) -> frozenset[str]:
    """Words that the stemmer keeps apart, such as "eval" and "evaluation", still share these."""
    padded = [f" {word} " for word in words if meaning(word)]
    return frozenset(word[n : n + 3] for word in padded for n in range(len(word) - 2))
