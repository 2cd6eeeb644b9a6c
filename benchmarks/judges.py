"""Each installed judge against the held-out cases, which are model-labelled. It prints totals only."""

import json
from collections import Counter
from pathlib import Path

from benchmarks.bench import Bench
from lapse.rules.judges import Judging
from lapse.rules.judges.base import Judge
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

CASES = Path(__file__).parent / "cases" / "held-out" / "verdicts.jsonl"

Tally = Counter[tuple[State, State]]
"""How often each label met each verdict."""


def run(bench: Bench) -> None:
    # `auto` is the semantic judge only where its models are present, so this downloads nothing.
    judges = {judge.name: judge for judge in (Judging(name).judge() for name in ("text", "auto"))}
    for name, judge in judges.items():
        print(f"  {name}: {describe(tally(judge, CASES))}")
    if len(judges) == 1:
        print("  semantic: skipped, since its extra or its models are not installed")


def tally(judge: Judge, cases: Path) -> Tally:
    pairs: Tally = Counter()
    for case in map(json.loads, cases.read_text(encoding="utf-8").splitlines()):
        rules = [Rule(f"rule-{n}", labelled["rule"]) for n, labelled in enumerate(case["rules"])]
        verdicts = judge.read(rules, case["summary"], Kind.SUMMARY)
        for labelled, verdict in zip(case["rules"], verdicts, strict=True):
            pairs[State(labelled["label"]), verdict.state if verdict else State.DROPPED] += 1
    return pairs


def describe(pairs: Tally) -> str:
    """No case is labelled `unsure`, so each such verdict counts as a miss."""
    labels = Counter(label for label, _ in pairs.elements())
    verdicts = Counter(verdict for _, verdict in pairs.elements())
    found, kept = pairs[State.KEPT, State.KEPT], labels[State.KEPT]
    f1 = sum(2 * pairs[label, label] / (labels[label] + verdicts[label]) for label in labels) / len(labels)
    return (
        f"lost but called kept {_share(verdicts[State.KEPT] - found, pairs.total() - kept)}, "
        f"kept and found {_share(found, kept)}, unsure {_share(verdicts[State.UNSURE], pairs.total())}, "
        f"macro-F1 {f1:.2f}"
    )


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})"
