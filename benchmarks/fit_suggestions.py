"""Fits the suggester's weights: `python -m benchmarks.fit_suggestions FOLDER`.

It learns from the labelled sessions in FOLDER and from the model-written messages in cases/tuning.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.labelled import Session, conveys, sessions_in, written_messages
from benchmarks.regression import regress
from lapse.rules.rule import CHAT
from lapse.rules.suggest.features import BIAS, FORM, SETTING, Features, of_sentence, of_setting
from lapse.rules.suggest.finding import may_be_typed
from lapse.rules.suggest.model import FITTED

_PENALTY = 80.0
_FEWEST_USES = 12
# How much each sort of example counts. Rules are scarce, and written messages are easier than real ones.
_STANDING, _DECISION, _UNCLEAR, _OTHER = 6.0, 2.0, 0.2, 1.0
_WRITTEN_RULE, _WRITTEN_OTHER = 0.85, 0.4


class Example(NamedTuple):
    features: Features
    is_rule: bool
    counts_for: float


def fit(sessions: Sequence[Session]) -> dict[str, float]:
    written = list(_written_examples())
    examples = written + [example for session in sessions for example in _real_examples(session)]
    # Only words of the project's own cases get a weight, so no name or jargon of a session is learnt.
    uses = Counter(name for example in written for name in example.features)
    general = {name for e in examples for name in e.features if name.startswith((FORM, SETTING))}
    names = sorted(general | {name for name, count in uses.items() if count >= _FEWEST_USES})
    x = np.array([[example.features.get(name, 0) for name in names] for example in examples], float)
    y = np.array([[example.is_rule, not example.is_rule] for example in examples], float)
    penalties = np.array([0 if name == BIAS else _PENALTY for name in names])
    weights = regress(x, y, penalties, np.array([example.counts_for for example in examples]))
    return {name: round(yes - no, 3) for name, (yes, no) in zip(names, weights.tolist(), strict=True)}


def _written_examples() -> Iterator[Example]:
    for message, rules in written_messages("tuning"):
        for sentence in message.sentences:
            is_rule = any(conveys(sentence.text, rule) for rule in rules)
            features = of_sentence(sentence) | of_setting(message)
            yield Example(features, is_rule, _WRITTEN_RULE if is_rule else _WRITTEN_OTHER)


def _real_examples(session: Session) -> Iterator[Example]:
    for message in session.messages:
        line = message.entry.line
        for sentence in message.sentences:
            if message.source != CHAT or not may_be_typed(message, sentence):
                continue
            features = of_sentence(sentence) | of_setting(message)
            kinds = {label.kind for label in session.labels if label.is_stated_by(line, sentence.text)}
            if kinds:
                yield Example(features, True, _STANDING if "standing" in kinds else _DECISION)
            elif line in session.unclear:
                yield Example(features, True, _UNCLEAR)
            else:
                yield Example(features, False, _OTHER)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    FITTED.write_text(json.dumps(fit(sessions_in(Path(sys.argv[1]))), indent=0, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
