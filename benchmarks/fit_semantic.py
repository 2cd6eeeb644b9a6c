"""Fits the semantic judge's combiner to the tuning cases: `python -m benchmarks.fit_semantic`.

It prints figures that are cross-validated over summaries, then writes the weights fitted to all of them.
The contrasts are always fitted and never scored: each is a rule, with sentences that differ in little but
their label. All the cases are model-written and model-labelled.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from benchmarks.judges import Tally, describe
from benchmarks.regression import regress
from lapse.rules.judges.semantic.combiner import BIAS, FITTED, OUTCOMES, Combiner
from lapse.rules.judges.semantic.phrasing import clauses
from lapse.rules.judges.semantic.retrieval import Candidate, Retriever
from lapse.rules.judges.semantic.store import ModelStore
from lapse.rules.states import State

TUNING = Path(__file__).parent / "cases/tuning"
CONTRASTS = TUNING / "contrasts.jsonl"
FOLDS = 6
PENALTY = 2.5


class Example(Struct, frozen=True):
    """One rule against one summary."""

    fold: int | None
    label: State
    evidence: str
    candidates: list[Candidate]

    def outcome(self, candidate: Candidate) -> State:
        """The label belongs to the clause that is its evidence. The others do not state the rule."""
        clause, evidence = candidate.clause.text.strip("."), self.evidence.strip(".")
        return self.label if evidence and (clause in evidence or evidence in clause) else State.DROPPED


def observe(retriever: Retriever, files: Sequence[Path]) -> Iterator[Example]:
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    for number, case in enumerate(map(json.loads, lines)):
        found = clauses(case["summary"])
        for rule in case["rules"]:
            candidates = retriever.candidates(rule["rule"], found)
            yield Example(number % FOLDS, State(rule["label"]), rule["evidence"] or "", candidates)


def observe_contrasts(retriever: Retriever) -> Iterator[Example]:
    for case in map(json.loads, CONTRASTS.read_text(encoding="utf-8").splitlines()):
        for label in OUTCOMES:
            for sentence in case[label.value]:
                yield Example(None, label, sentence, retriever.candidates(case["rule"], clauses(sentence)))


def fit(examples: Sequence[Example]) -> dict[str, list[float]]:
    rows = [(c.features | {BIAS: 1.0}, e.outcome(c)) for e in examples for c in e.candidates]
    names = sorted({name for features, _ in rows for name in features})
    x = np.array([[features.get(name, 0) for name in names] for features, _ in rows], float)
    y = np.array([[outcome is state for state in OUTCOMES] for _, outcome in rows], float)
    weights = regress(x, y, np.array([0 if name == BIAS else PENALTY for name in names]))
    return {name: [round(w, 3) for w in row] for name, row in zip(names, weights.tolist(), strict=True)}


def cross_validate(examples: Sequence[Example]) -> Tally:
    """Counts pairs of label and verdict. No summary is judged by weights that were fitted to it."""
    pairs: Tally = Counter()
    for fold in range(FOLDS):
        combiner = Combiner(fit([example for example in examples if example.fold != fold]))
        for example in examples:
            if example.fold == fold:
                verdict = combiner.verdict(example.candidates)
                pairs[example.label, verdict.state if verdict else State.DROPPED] += 1
    return pairs


def main() -> None:
    retriever = Retriever(ModelStore(on_notice=lambda notice: print(notice, file=sys.stderr)))
    examples = [*observe(retriever, sorted(TUNING.glob("verdicts*.jsonl"))), *observe_contrasts(retriever)]
    print(f"cross-validated, model-labelled: {describe(cross_validate(examples))}")
    rows = (f"  {json.dumps(name)}: {row}" for name, row in fit(examples).items())
    FITTED.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
