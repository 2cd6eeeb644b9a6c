"""Fits the text judge's weights to the tuning cases: `python -m benchmarks.fit_text`.

It prints figures that are cross-validated over summaries, then writes the weights fitted to all of them.
The figures flatter the judge, whose word lists were written with these cases in view. The contrasts are
always fitted and never scored. All the cases are model-written and model-labelled.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from benchmarks.judges import Tally, describe
from benchmarks.regression import regress
from lapse.rules.judges.text import TextJudge
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.features import Features
from lapse.rules.judges.text.likeness import SAME, Likeness
from lapse.rules.judges.text.passage import Sieve
from lapse.rules.judges.text.scale import FITTED, STANCES, Weights, candidates, likenesses
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

TUNING = Path(__file__).parent / "cases/tuning"
FOLDS = 6
STRANGERS = 6
LEAST_SEEN = 8
"""A feature of fewer sentences than this would only memorise them."""
PENALTY = 2.0


class Example(Struct):
    """One rule against one summary."""

    fold: int | None
    rule: str
    summary: str
    label: State
    evidence: str

    def rows(self) -> Iterator[tuple[Features, State]]:
        """The label belongs to the sentence that is its evidence. The others do not state the rule."""
        evidence = self.evidence.strip(".")
        for like, features in measure(self.rule, self.summary):
            sentence = like.claim.sentence.strip(".")
            is_evidence = evidence and (sentence in evidence or evidence in sentence)
            yield features, self.label if is_evidence else State.DROPPED


def strangers(examples: Sequence[Example]) -> Iterator[Features]:
    """Each rule against the summaries of other work. Real summaries are long, and most of them is noise."""
    summaries = list(dict.fromkeys(example.summary for example in examples if example.fold is not None))
    chooser = random.Random(0)
    for example in examples:
        if example.fold is not None:
            for summary in chooser.sample(summaries, STRANGERS):
                found = measure(example.rule, summary) if summary != example.summary else []
                # A close match may be the same rule, stated by another user.
                yield from (features for like, features in found if like.share < SAME)


def measure(rule: str, summary: str) -> list[tuple[Likeness, Features]]:
    demand = Demand(rule)
    return candidates(likenesses(demand, Sieve(demand.subject).claims(summary)))


def read_examples() -> Iterator[Example]:
    lines = [
        line for path in sorted(TUNING.glob("verdicts*.jsonl")) for line in path.read_bytes().splitlines()
    ]
    for number, case in enumerate(map(json.loads, lines)):
        for rule in case["rules"]:
            label, evidence = State(rule["label"]), rule["evidence"] or ""
            yield Example(number % FOLDS, rule["rule"], case["summary"], label, evidence)
    for case in map(json.loads, (TUNING / "contrasts.jsonl").read_bytes().splitlines()):
        for label in (*STANCES, State.DROPPED):
            yield from (Example(None, case["rule"], text, label, text) for text in case[label.value])


def fit(examples: Sequence[Example]) -> Weights:
    rows = [row for example in examples for row in example.rows()]
    rows += ((features, State.DROPPED) for features in strangers(examples))
    seen = Counter(name for features, _ in rows for name, value in features.items() if value)
    names = sorted(name for name in seen if seen[name] >= LEAST_SEEN)
    x = np.array([[features.get(name, 0) for name in names] for features, _ in rows], float)
    stances = np.array([[state is stance for stance in STANCES] for _, state in rows], float)
    speaks = stances.any(axis=1)
    no, yes = regress(x, np.c_[~speaks, speaks].astype(float), PENALTY).T
    weights = np.c_[yes - no, regress(x[speaks], stances[speaks], PENALTY)]
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def cross_validate(examples: Sequence[Example]) -> Tally:
    """Counts pairs of label and verdict. No summary is judged by weights that were fitted to it."""
    pairs: Tally = Counter()
    for fold in range(FOLDS):
        judge = TextJudge(fit([example for example in examples if example.fold != fold]))
        for example in examples:
            if example.fold == fold:
                (verdict,) = judge.read([Rule("rule", example.rule)], example.summary, Kind.SUMMARY)
                pairs[example.label, verdict.state if verdict else State.DROPPED] += 1
    return pairs


def main() -> None:
    examples = list(read_examples())
    print(f"cross-validated, model-labelled: {describe(cross_validate(examples))}")
    rows = (f"  {json.dumps(name)}: {row}" for name, row in fit(examples).items())
    FITTED.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
