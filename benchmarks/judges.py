"""Each installed judge on real sessions, and on the held-out cases. All labels are model-labelled."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import Bench
from benchmarks.labelled import CASES, Fate, Session, sessions_in, share
from lapse.diagnosis.diagnose import diagnose
from lapse.diagnosis.result import RuleReport
from lapse.rules.judges import Judging, text_judge
from lapse.rules.judges.base import Judge
from lapse.rules.judges.semantic import is_ready
from lapse.rules.rule import Ledger, Rule
from lapse.rules.states import LOST, State
from lapse.rules.suggest import model
from lapse.transcript.entry import Kind
from lapse.transcript.model import MAIN

HELD_OUT = CASES / "held-out" / "verdicts.jsonl"
EVERYDAY = CASES / "everyday-rules.txt"
"""Short rules whose words are in most sessions, though few sessions state them."""
_STRANGERS = 4
"""How many rules from other owners' sessions each ledger gets. Nobody stated them in this one."""

Tally = Counter[tuple[State, State]]
"""How often each label met each verdict."""


def run(bench: Bench) -> None:
    judges = [text_judge()]
    if is_ready():
        judges.append(Judging("semantic").judge())
    else:
        print("  semantic: skipped, since its extra or its models are not installed")
    for judge in judges:
        print(f"  {judge.name}, model-written, held out: {describe(tally(judge, HELD_OUT))}")
    if not bench.labelled:
        print("  real sessions: skipped, since --labelled names no folder")
        return
    sessions = [session for session in sessions_in(bench.labelled) if session.labels]
    for judge in judges:
        shipped = sum((follow(session, sessions, judge) for session in sessions), Counter[str]())
        print(f"  {judge.name}, real sessions, as shipped: {describe_real(shipped)}")
        print(f"  {judge.name}, each owner's left out: {describe_real(left_out(bench.labelled, judge))}")
        print(f"  {judge.name}, an everyday rule is given a history: {everyday_histories(sessions, judge)}")


def everyday_histories(sessions: Sequence[Session], judge: Judge) -> str:
    """They have no labels, so this counts those that a session really states too."""
    texts = EVERYDAY.read_text(encoding="utf-8").splitlines()
    ledger = Ledger(None, tuple(Rule(f"rule-{n}", text) for n, text in enumerate(texts)))
    reports = [report for each in sessions for report in diagnose(each.transcript, ledger, judge).rules]
    return share(sum(bool(report.timelines[MAIN].statements) for report in reports), len(reports))


def left_out(folder: Path, judge: Judge) -> Counter[str]:
    """Tracing uses the suggester's weights, which are all that is fitted to real sessions."""
    from benchmarks.fit_suggestions import fit  # Only this part needs NumPy.

    everyone = sessions_in(folder)
    sessions = [session for session in everyone if session.labels]
    counts: Counter[str] = Counter()
    for owner in sorted({session.owner for session in sessions}):
        weights = fit([session for session in everyone if session.owner != owner])
        with patch.dict(model.fitted(), weights, clear=True):
            for session in sessions:
                if session.owner == owner:
                    counts += follow(session, sessions, judge)
    return counts


def follow(session: Session, sessions: Sequence[Session], judge: Judge) -> Counter[str]:
    """Diagnoses a session against a ledger in the labeller's words, and counts what came out right."""
    others = [other for other in sessions if other.owner != session.owner]
    decisions = [label.rule for other in others for label in other.labels if label.kind == "decision"]
    strangers = random.Random(session.transcript.path.name).sample(decisions, min(_STRANGERS, len(decisions)))
    texts = [label.rule for label in session.labels] + strangers
    ledger = Ledger(None, tuple(Rule(f"rule-{n}", text) for n, text in enumerate(texts)))
    reports = diagnose(session.transcript, ledger, judge).rules
    counts: Counter[str] = Counter()
    for label, report in zip(session.labels, reports, strict=False):
        lines = [statement.evidence.entry.line for statement in report.timelines[MAIN].statements]
        counts.update(rules=1, traced=label.line in lines)
        for fate in label.after:
            counts += _after_a_summary(session, report, fate)
    for report in reports[len(session.labels) :]:
        states = {standing.state for standing in report.timelines[MAIN].standings}
        counts.update(strangers=1, invented=bool(states & {State.KEPT, *LOST}))
    return counts


def _after_a_summary(session: Session, report: RuleReport, fate: Fate) -> Counter[str]:
    turn = next((turn for turn in session.transcript.main.turns if turn.line > fate.line), None)
    if turn is None:
        return Counter()
    standing = report.timelines[MAIN].at(turn.number)
    is_kept, is_lost = standing.state is State.KEPT, standing.state in LOST
    if fate.state == State.KEPT:
        return Counter(kept=1, kept_found=is_kept, false_alarm=is_lost)
    # A label is about the summary alone, so a rule that something else carries counts neither way.
    is_carried = is_kept and standing.evidence is not None and standing.evidence.entry.line != fate.line
    if fate.state in LOST and not is_carried:
        return Counter(lost=1, flagged=is_lost, hidden=is_kept)
    return Counter()


def describe_real(counts: Counter[str]) -> str:
    parts = {
        "traced": ("traced", "rules"),
        "given a history though unstated": ("invented", "strangers"),
        "kept and found": ("kept_found", "kept"),
        "kept but called lost": ("false_alarm", "kept"),
        "lost and flagged": ("flagged", "lost"),
        "lost but called kept": ("hidden", "lost"),
    }
    return ", ".join(f"{name} {share(counts[part], counts[whole])}" for name, (part, whole) in parts.items())


def tally(judge: Judge, cases: Path) -> Tally:
    pairs: Tally = Counter()
    for case in map(json.loads, cases.read_text(encoding="utf-8").splitlines()):
        texts = [labelled["rule"] for labelled in case["rules"]]
        rules = [Rule(f"rule-{n}", text, statement=text) for n, text in enumerate(texts)]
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
        f"lost but called kept {share(verdicts[State.KEPT] - found, pairs.total() - kept)}, "
        f"kept and found {share(found, kept)}, unsure {share(verdicts[State.UNSURE], pairs.total())}, "
        f"macro-F1 {f1:.2f}"
    )
