"""Seeded conversations, and a plain model of what each turn receives: a list, copied at every turn."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

FEATURES = frozenset({"parallel", "summary", "tail", "rewind", "clear"})
MARK = re.compile(r"\bmark\d+\b")


@dataclass(eq=False)
class Prompt:
    text: str


@dataclass(eq=False)
class Call:
    id: str
    command: str
    result: str


@dataclass(eq=False)
class Answer:
    """One turn. The results of its calls come in the order of the calls."""

    text: str
    calls: list[Call]
    tokens: int


@dataclass(eq=False)
class Summary:
    """The context becomes this text, then the `kept` steps: a tail of the context, which may be empty."""

    text: str
    kept: list


@dataclass(eq=False)
class Rewind:
    """Goes back to just after `to`, an answer without calls. `undone` are the steps that leave."""

    to: Answer
    undone: list


@dataclass(eq=False)
class Clear:
    """Blanks the results of these calls."""

    calls: list[Call]


@dataclass
class Writer:
    """`write(steps, folder)` gives the path of a file in `format`, which can express the `features`."""

    name: str
    format: str
    write: Callable
    features: frozenset = FEATURES


@dataclass
class Reference:
    """Apply steps in order; `context` is then what the next turn receives."""

    context: list = field(default_factory=list)
    cleared: set = field(default_factory=set)

    def apply(self, step):
        match step:
            case Summary():
                self.context = [step, *step.kept]
            case Rewind():
                self.context = self.context[: self.context.index(step.to) + 1]
            case Clear():
                self.cleared.update(step.calls)
            case _:
                self.context = [*self.context, step]

    def marks(self):
        texts = []
        for step in self.context:
            calls = getattr(step, "calls", [])
            texts += [step.text, *(call.command for call in calls)]
            texts += [call.result for call in calls if call not in self.cleared]
        return MARK.findall(" ".join(texts))


def expected(steps):
    """For each turn its tokens and the marks in its context, and each compaction's turn and kind."""
    reference, turns, compactions = Reference(), [], []
    for step in steps:
        if isinstance(step, Answer):
            turns.append((step.tokens, reference.marks()))
        elif not isinstance(step, Prompt):
            kind = {Summary: "summary", Rewind: "rewind", Clear: "cleared"}[type(step)]
            compactions.append((len(turns) + 1, kind))
        reference.apply(step)
    return turns, compactions


def conversation(seed, features=FEATURES, exchanges=12):
    """At most one compaction stands between two turns, and the last step is an answer without calls."""
    chance, numbers = random.Random(seed), count(1)
    steps, reference, rewindable = [], Reference(), []

    def words(sort):
        return f"{sort} mark{next(numbers)} " + chance.choice(["ok", "größer", 'a "quote"', "two\nlines"])

    def add(step):
        steps.append(step)
        reference.apply(step)

    def answer(calls):
        made = [Call(f"call_{next(numbers)}", words("echo"), words("Output")) for _ in range(calls)]
        add(Answer(words("Reply"), made, 1000 + 10 * len(reference.marks())))

    def perhaps_compact(sorts):
        sort = chance.choice([*sorted(features & sorts), *[None] * 5])
        results = [
            c for step in reference.context for c in getattr(step, "calls", []) if c not in reference.cleared
        ]
        if sort == "summary" and len(reference.context) > 1:
            keep = chance.randrange(min(4, len(reference.context) - 1)) if "tail" in features else 0
            add(Summary(words("Summary"), reference.context[len(reference.context) - keep :]))
            rewindable.clear()
        elif sort == "clear" and len(results) > 3:
            add(Clear(results[: chance.randint(1, len(results) - 3)]))
            rewindable.clear()
        elif sort == "rewind" and len(rewindable) > 1:
            del rewindable[chance.randrange(1, len(rewindable)) :]
            add(Rewind(rewindable[-1], reference.context[reference.context.index(rewindable[-1]) + 1 :]))

    for _ in range(exchanges):
        perhaps_compact({"summary", "clear", "rewind"})
        add(Prompt(words("Prompt")))
        for _ in range(chance.choice([0, 0, 1, 2, 3])):
            answer(chance.choice([1, 1, 2, 3]) if "parallel" in features else 1)
            perhaps_compact({"summary", "clear"})
        answer(0)
        rewindable.append(steps[-1])
    return steps
