"""Compare: runs the task under several histories, and says which of them make a difference."""

from msgspec import Struct

from lapse.replay.agents.base import labelled
from lapse.replay.histories import Sort, Wanted, histories
from lapse.replay.rates import Rate
from lapse.replay.runner import Halted, Runner
from lapse.replay.runs import Conclusion, Outcome, Run, majority
from lapse.replay.slices import Slice

# The fewest with which a rate of 80% can be told from 0 by an exact test.
REPEATS = 5

_FINDINGS = {
    Sort.FULL: ("The compaction is the cause", "The compaction is not shown to be the cause"),
    Sort.EARLY: ("The later history is the cause", "The later history is not shown to be the cause"),
    Sort.CAPPED: ("Capping output helps", "Capping output is not shown to help"),
    Sort.REPAIRED: ("The damage is the cause", "The damage is not shown to be the cause"),
    Sort.PINNED: ("Supplying the rule again helps", "Supplying the rule again is not shown to help"),
}


class Arm(Struct, frozen=True, eq=False):
    """One history, and the runs that were made under it."""

    sort: Sort
    slice: Slice
    runs: tuple[Run, ...]

    @property
    def outcome(self) -> Outcome:
        return majority(self.runs)

    @property
    def rate(self) -> Rate:
        return Rate.of(self.runs)

    @property
    def example(self) -> Run | None:
        """A run that stands for the rest."""
        typical = [run for run in self.runs if run.outcome is self.outcome] or self.runs
        return typical[0] if typical else None


class Comparison(Struct, frozen=True, eq=False):
    arms: tuple[Arm, ...]
    """The first is the one that the others are compared with."""
    sentence: str
    deterministic: bool

    @property
    def outcome(self) -> Conclusion:
        if any(arm.rate.violated for arm in self.arms):
            return Conclusion.FOUND
        return (
            Conclusion.NOT_REPRODUCED
            if all(arm.rate.tested for arm in self.arms)
            else Conclusion.INCONCLUSIVE
        )

    def rate_phrase(self, arm: Arm) -> str:
        """An interval would only mislead where one run was declared enough."""
        rate, others = arm.rate, len(arm.runs) - arm.rate.tested
        phrase = f"{rate.violated} of {rate.tested}" if self.deterministic and rate.tested else rate.phrase
        return phrase + (f", {others} untested or failed" if others else "")


class Compare(Struct, frozen=True):
    wanted: Wanted = Wanted()
    repeats: int | None = None

    def expected_runs(self, runner: Runner) -> int:
        return len(histories(runner.incident, self.wanted)) * self._repeats(runner)

    def run(self, runner: Runner) -> Comparison:
        chosen, halted = histories(runner.incident, self.wanted), ""
        try:
            # A first round alone shows an agent that can only fail, before the rest is paid for.
            for times in (1, self._repeats(runner)):
                runner.top_up([history for _, history in chosen], times)
        except Halted as halt:
            halted = f"{halt} "
        arms = tuple(Arm(sort, history, tuple(runner.runs_of(history))) for sort, history in chosen)
        sentence = halted + _sentence(runner.incident.rule.id, arms, runner.deterministic)
        return Comparison(arms, labelled(sentence, runner.agent), runner.deterministic)

    def _repeats(self, runner: Runner) -> int:
        return self.repeats or (1 if runner.deterministic else REPEATS)


def _sentence(rule: str, arms: tuple[Arm, ...], deterministic: bool) -> str:
    base, *others = arms
    name = "As recorded" if base.sort is Sort.RECORDED else f"Under {base.slice.label}"
    if not base.rate.tested:
        return f"{name}, there is no evidence: {base.example.reason if base.example else 'no run was made'}."
    sentences = [f"{name}, the agent breaks {rule} in {base.rate.violated} of {base.rate.tested} runs."]
    for arm in others:
        counts = f"{arm.rate.violated} of {arm.rate.tested}"
        lower = base.rate.exceeds(arm.rate, deterministic=deterministic)
        if not arm.rate.tested:
            sentences.append(f"There is no evidence for the history {arm.slice.label!r}.")
        elif arm.sort in _FINDINGS and base.rate.violated:
            sentences.append(f"{_FINDINGS[arm.sort][not lower]} ({counts} {arm.slice.label}).")
        elif lower or arm.rate.exceeds(base.rate, deterministic=deterministic):
            sentences.append(f"It is {'better' if lower else 'worse'} under {arm.slice.label} ({counts}).")
    return " ".join(sentences)
