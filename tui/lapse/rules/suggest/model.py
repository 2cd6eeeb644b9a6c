"""Says how likely a sentence is to state a rule, by a logistic regression that is fitted beforehand.

`python -m benchmarks.fit_suggestions` remakes weights.json. Run it after any change to the features.
"""

import json
from collections.abc import Mapping
from functools import cache
from math import tanh
from pathlib import Path

from lapse.rules.suggest.features import Features, of_sentence, of_setting
from lapse.rules.typed import TypedMessage, TypedSentence, typed_in

FITTED = Path(__file__).with_name("weights.json")
LIKELY = 0.63
"""The score at which a sentence is suggested. Rules count extra in the fit, so this is no true chance."""

Weights = Mapping[str, float]


@cache
def fitted() -> Weights:
    weights: Weights = json.loads(FITTED.read_bytes())
    return weights


def chance_of(sentence: TypedSentence, message: TypedMessage, weights: Weights) -> float:
    return _logistic(_sum(of_sentence(sentence), weights) + _sum(of_setting(message), weights))


def rule_chance(text: str) -> float:
    """Returns the score of the likeliest sentence of a typed text, between 0 and 1."""
    scores = (_logistic(_sum(of_sentence(sentence), fitted())) for sentence in typed_in(text))
    return max(scores, default=0.0)


def _sum(features: Features, weights: Weights) -> float:
    return sum(value * weights[name] for name, value in features.items() if name in weights)


def _logistic(score: float) -> float:
    return (1 + tanh(score / 2)) / 2
