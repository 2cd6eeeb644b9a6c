"""Floors for the text judge and the suggester, on the project's own model-written cases."""

from collections import Counter

from benchmarks.judges import tally
from benchmarks.labelled import CASES
from benchmarks.suggestions import tally_written
from lapse.rules.judges import text_judge
from lapse.rules.states import State


def test_the_text_judge_seldom_hides_a_loss_or_invents_a_contradiction():
    pairs = sum((tally(text_judge(), path) for path in (CASES / "tuning").glob("verdicts*")), Counter())
    labels, verdicts = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    found = pairs[State.KEPT, State.KEPT]
    assert found >= 0.43 * labels[State.KEPT]
    assert verdicts[State.KEPT] - found <= 0.03 * (labels.total() - labels[State.KEPT])
    assert pairs[State.CONTRADICTED, State.CONTRADICTED] >= 0.9 * verdicts[State.CONTRADICTED] > 0


def test_most_suggestions_are_rules():
    counts = tally_written()
    assert counts["right"] >= 0.75 * counts["offered"]
    assert counts["found"] >= 0.45 * counts["rules"]
