"""The numbers by which the combiner knows a rule and a clause. Each has a name, and is of the order of 1."""

from collections.abc import Iterator
from functools import lru_cache

from lapse.rules.judges.semantic.models import Inference
from lapse.rules.judges.semantic.phrasing import Premise
from lapse.rules.judges.semantic.transformer import softmax
from lapse.rules.language.cues import Cue, cues, marked, opens_in_the_past, words
from lapse.rules.language.terms import term

Features = dict[str, float]

FORWARD, BACKWARD = "clause to rule", "rule to clause"
ENTAILS = f"{FORWARD}: entails, chance"


def of_retrieval(similarity: float, best: float) -> Features:
    return {
        "similarity": 4 * similarity,
        "behind the best": 6 * (best - similarity),
        "best": similarity == best,
    }


def of_entailment(direction: str, inference: Inference) -> Features:
    """Chances saturate and margins do not, so each tells the combiner something of its own."""
    entails, neutral, contradicts = inference.logits.tolist()
    chances = softmax(inference.logits).tolist()
    return {
        f"{direction}: entails, margin": (entails - neutral) / 3,
        f"{direction}: contradicts, margin": (contradicts - neutral) / 3,
        f"{direction}: entails, chance": chances[0],
        f"{direction}: contradicts, chance": chances[2],
        **{f"{direction}: state {n:03}": value for n, value in enumerate(inference.state.tolist())},
    }


def of_wording(rule: str, clause: Premise) -> Features:
    """What the logits miss: they take "prefer X" and "did X once" to mean "always X"."""
    asked, said = terms(rule), terms(clause.text)
    return {
        "terms of the rule": 2 * len(asked & said) / max(1, len(asked)),
        "terms of the clause": 2 * len(asked & said) / (1 + len(said)),
        "brevity": 4 / (1 + len(words(clause.in_full))),
        **dict.fromkeys(_force(rule, clause), 1.0),
        **dict.fromkeys(_numbers(asked, said), 1.0),
    }


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    return frozenset(term(word) for word in marked(words(text)) if isinstance(word, str)) - {""}


def _force(rule: str, clause: Premise) -> Iterator[str]:
    asked, said = cues(rule), cues(clause.in_full)
    in_heading = cues(clause.sentence.heading) & {Cue.NARRATION, Cue.OBLIGATION, Cue.PLAN}
    for how, found in {"has": said, "adds": said - asked, "loses": asked - said, "under": in_heading}.items():
        yield from (f"{how} {cue.name.lower()}" for cue in found)
    if not said:
        yield "has no force"
    if opens_in_the_past(words(clause.text)):
        yield "opens in the past"


def _numbers(*sides: frozenset[str]) -> Iterator[str]:
    asked, said = ({found for found in side if found[0].isdigit()} for side in sides)
    if not asked:
        return
    if asked <= said:
        yield "numbers kept"
    elif said - asked:
        yield "numbers changed"
    else:
        yield "numbers lost"
