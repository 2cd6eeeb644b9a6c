"""Precision and recall of suggested rules, on real sessions and on model-written messages."""

from collections import Counter

from benchmarks.bench import Bench
from benchmarks.labelled import Session, conveys, sessions_in, share, written_messages
from lapse.rules.rule import CHAT
from lapse.rules.suggest.finding import suggestions_in
from lapse.rules.suggest.model import Weights, fitted


def run(bench: Bench) -> None:
    print(f"  model-written, held out: {describe(tally_written())}")
    if not bench.labelled:
        print("  real sessions: skipped, since --labelled names no folder")
        return
    from benchmarks.fit_suggestions import fit  # Only this part needs NumPy.

    sessions = sessions_in(bench.labelled)
    shipped = sum((tally(session, fitted()) for session in sessions), Counter[str]())
    print(f"  real sessions, with the weights as shipped: {describe(shipped)}")
    left_out: Counter[str] = Counter()
    for owner in sorted({session.owner for session in sessions}):
        weights = fit([session for session in sessions if session.owner != owner])
        for session in sessions:
            if session.owner == owner:
                left_out += tally(session, weights)
    print(f"  real sessions, each owner's left out of the fit: {describe(left_out)}")


def tally(session: Session, weights: Weights) -> Counter[str]:
    suggestions = suggestions_in(session.messages, weights)
    offered = [(s.message.entry.line, s.sentence.text) for s in suggestions if s.rule.source == CHAT]
    counts: Counter[str] = Counter()
    for line, text in offered:
        is_right = any(label.is_stated_by(line, text) for label in session.labels)
        counts.update(offered=is_right or line not in session.unclear, right=is_right)
    for label in session.labels:
        is_found = any(label.is_stated_by(line, text) for line, text in offered)
        counts.update(rules=1, found=is_found)
        if label.kind == "standing":
            counts.update(standing=1, standing_found=is_found)
    return counts


def tally_written() -> Counter[str]:
    counts: Counter[str] = Counter()
    for message, rules in written_messages("held-out"):
        offered = [suggestion.sentence.text for suggestion in suggestions_in([message])]
        counts.update(offered=len(offered), rules=len(rules))
        counts["right"] += sum(any(conveys(text, rule) for rule in rules) for text in offered)
        counts["found"] += sum(any(conveys(text, rule) for text in offered) for rule in rules)
    return counts


def describe(counts: Counter[str]) -> str:
    text = f"precision {share(counts['right'], counts['offered'])}, "
    text += f"recall {share(counts['found'], counts['rules'])}"
    if counts["standing"]:
        text += f", of standing rules {share(counts['standing_found'], counts['standing'])}"
    return text
