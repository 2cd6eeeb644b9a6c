"""Weighs the sentences that are most like a rule, by two logistic regressions that are fitted beforehand.

One asks whether a sentence speaks of the rule, and the other what it then says. Asked as one question, a
strong cue would make up for a weak likeness.

`python -m benchmarks.fit_text` remakes weights.json. Run it after any change to the features or the words.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import exp, tanh
from pathlib import Path

from msgspec import Struct

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.text.claim import Claim
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.features import Features, features
from lapse.rules.judges.text.likeness import Likeness
from lapse.rules.states import State

FITTED = Path(__file__).with_name("weights.json")
STANCES = (State.KEPT, State.WEAKENED, State.CONTRADICTED)

Weights = Mapping[str, Sequence[float]]
"""For each feature, its weight towards speaking of the rule, then its weight towards each stance."""

_MOST_CANDIDATES = 8
_RELEVANT = 0.4
_PROOF = 0.45
"""The chance that `kept` needs. On cases that were not fitted, it lets about 3% of lost rules through."""
_LOOSENING = frozenset({Cue.ENDED, Cue.HEDGE, Cue.EXCEPTION})


class Finding(Struct, frozen=True):
    """What one sentence does to the rule."""

    like: Likeness
    state: State
    relevance: float
    """The chance that the sentence speaks of the rule at all."""


@cache
def fitted() -> Weights:
    weights: Weights = json.loads(FITTED.read_bytes())
    return weights


def likenesses(demand: Demand, claims: Sequence[Claim]) -> list[Likeness]:
    """One for each sentence on the rule's subject. Having complied once is not a rule."""
    return [Likeness(demand, c) for c in claims if c.terms & demand.subject and not c.only_narrates]


def candidates(about: Sequence[Likeness]) -> list[tuple[Likeness, Features]]:
    """The few sentences that hold most of the rule."""
    best = sorted(about, key=lambda like: -like.share)[:_MOST_CANDIDATES]
    return [(like, features(like, about)) for like in best]


def weigh(about: Sequence[Likeness], weights: Weights) -> Iterator[Finding]:
    """A finding for each sentence that speaks of the rule."""
    for like, measured in candidates(about):
        rows = ([value * w for w in weights[name]] for name, value in measured.items() if name in weights)
        speaks, *scores = map(sum, zip(*rows, strict=True))
        relevance = (1 + tanh(speaks / 2)) / 2
        state = STANCES[scores.index(max(scores))]
        if relevance >= _RELEVANT and (state is State.KEPT or like.may_undo):
            chance = relevance / sum(exp(score - max(scores)) for score in scores)
            is_unproven = state is State.KEPT and (chance < _PROOF or _is_in_doubt(like))
            yield Finding(like, State.UNSURE if is_unproven else state, relevance)
        elif like.is_vague:  # It may share no word with the rule, and so has no likeness to weigh.
            yield Finding(like, State.WEAKENED, relevance)


def _is_in_doubt(like: Likeness) -> bool:
    """No amount of likeness makes up for these."""
    loses_a_number = not like.demand.numbers <= like.claim.numbers
    return loses_a_number or like.swaps_a_detail or bool(like.added & _LOOSENING)
