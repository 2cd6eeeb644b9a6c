"""Turns the candidates' features into a verdict, by a logistic regression that is fitted beforehand.

`python -m benchmarks.fit_semantic` remakes weights.json. Run it after any change to the features or the cues.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.semantic.features import ENTAILS, Features
from lapse.rules.judges.semantic.retrieval import Candidate
from lapse.rules.judges.semantic.transformer import softmax
from lapse.rules.language.cues import Cue, cues
from lapse.rules.states import State

FITTED = Path(__file__).with_name("weights.json")
BIAS = "bias"
OUTCOMES = (State.DROPPED, State.KEPT, State.WEAKENED, State.CONTRADICTED)
"""The order of each feature's weights. For one clause, `dropped` means that it does not state the rule."""

_PROOF = 0.6
"""The chance that `kept` needs. It must well outweigh all else: a false `kept` is the worst error."""
_OUTRIGHT = 0.8
_OVERRULING = 0.85
"""The chance at which one clause's contradiction outranks another clause that keeps the rule."""
_UNRELATED = 0.55


class Combiner:
    def __init__(self, weights: Mapping[str, Sequence[float]]) -> None:
        self._weights = {name: np.array(row, np.float32) for name, row in weights.items()}

    @classmethod
    def fitted(cls) -> "Combiner":
        return cls(json.loads(FITTED.read_bytes()))

    def chances(self, features: Features) -> dict[State, float]:
        known = (value * self._weights[name] for name, value in features.items() if name in self._weights)
        return dict(zip(OUTCOMES, softmax(sum(known, self._weights[BIAS])).tolist(), strict=True))

    def verdict(self, candidates: Sequence[Candidate]) -> Verdict | None:
        judged = [(self.chances(candidate.features), candidate) for candidate in candidates]
        judged.sort(key=lambda pair: pair[0][State.DROPPED])
        for chances, candidate in judged:
            if chances[State.CONTRADICTED] >= _OVERRULING:
                return Verdict(State.CONTRADICTED, candidate.sentence)
        for chances, candidate in judged:
            if chances[State.KEPT] >= _PROOF:
                return Verdict(State.UNSURE if _is_in_doubt(candidate) else State.KEPT, candidate.sentence)
        if not judged or judged[0][0][State.DROPPED] >= _UNRELATED:
            return None
        chances, candidate = judged[0]
        state = max(State.WEAKENED, State.CONTRADICTED, key=chances.__getitem__)
        is_clear = chances[state] >= (1 - chances[State.DROPPED]) / 2
        return Verdict(state if is_clear else State.UNSURE, candidate.sentence)

    def restatement(self, candidates: Sequence[Candidate]) -> Verdict | None:
        """`kept` or None. The weights are fitted to summaries, so other text needs entailment outright."""
        verdict = self.verdict([c for c in candidates if c.features[ENTAILS] >= _OUTRIGHT])
        if verdict and verdict.state is State.KEPT:
            return verdict
        return None


def _is_in_doubt(candidate: Candidate) -> bool:
    """The models read one clause, and the rest of its sentence or its heading can take it back."""
    clause = candidate.clause
    around = f"{clause.sentence.heading} {clause.sentence.text.replace(clause.text, '')}"
    return Cue.ENDED in cues(around) or not {"adds ended", "numbers changed"}.isdisjoint(candidate.features)
