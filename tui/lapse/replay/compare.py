"""Compare: runs the task under several histories, and says which of them make a difference."""

from collections.abc import Sequence

from msgspec import Struct

from lapse.replay.adapters.base import labelled
from lapse.replay.guarded import fates_of, guard_verdict
from lapse.replay.histories import ExtraHistories, HistoryKind, histories
from lapse.replay.rates import Rate
from lapse.replay.runner import Estimate, Halted, Runner
from lapse.replay.runs import Conclusion, Fate, Outcome, Run, majority
from lapse.replay.slices import Slice, recorded_history

# The fewest with which a rate of 80% can be told from 0 by an exact test.
REPEATS = 5

_FINDINGS = {
    HistoryKind.FULL: ("The compaction is the cause", "The compaction is not shown to be the cause"),
    HistoryKind.EARLY: ("The later history is the cause", "The later history is not shown to be the cause"),
    HistoryKind.CAPPED: ("Capping output helps", "Capping output is not shown to help"),
    HistoryKind.REPAIRED: ("The damage is the cause", "The damage is not shown to be the cause"),
    HistoryKind.RULED: ("A rule would help", "A rule is not shown to help"),
    HistoryKind.PINNED: ("Supplying the rule again helps", "Supplying the rule again is not shown to help"),
}


class Arm(Struct, frozen=True, eq=False):
    """One history, and the runs that were made under it."""

    kind: HistoryKind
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
        if not typical:
            return None
        return typical[0]


class Comparison(Struct, frozen=True, eq=False):
    """The result of a compare."""

    arms: tuple[Arm, ...]
    """The first is the one that the others are compared with."""
    sentence: str
    deterministic: bool

    @property
    def outcome(self) -> Conclusion:
        if any(arm.rate.violated for arm in self.arms):
            return Conclusion.FOUND
        if all(arm.rate.tested for arm in self.arms):
            return Conclusion.NOT_REPRODUCED
        return Conclusion.INCONCLUSIVE

    def helps(self, arm: Arm) -> bool:
        """Whether the agent does better under this history than under the first, beyond chance."""
        return self.arms[0].rate.exceeds(arm.rate, deterministic=self.deterministic)

    def rate_phrase(self, arm: Arm) -> str:
        """Spells how often the agent broke the rule under one history."""
        # An interval would only mislead where one run was declared enough.
        rate, others = arm.rate, len(arm.runs) - arm.rate.tested
        phrase = rate.phrase
        if self.deterministic and rate.tested:
            phrase = f"{rate.violated} of {rate.tested}"
        stopped = fates_of(arm.runs)[Fate.STOPPED]
        if stopped:
            phrase += f", {stopped} stopped"
        if others:
            phrase += f", {others} untested or failed"
        return phrase


class Compare(Struct, frozen=True):
    """A compare that is yet to be run: its histories, and how often each is repeated."""

    extra: ExtraHistories = ExtraHistories()
    repeats: int | None = None

    def expected_runs(self, runner: Runner) -> Estimate:
        return Estimate(len(histories(runner.incident, self.extra)) * self._repeats(runner), is_exact=True)

    def run(self, runner: Runner) -> Comparison:
        chosen, halted = histories(runner.incident, self.extra), ""
        try:
            # A first round alone shows an agent that can only fail, before the rest is paid for.
            for times in (1, self._repeats(runner)):
                runner.top_up([history for _, history in chosen], times)
        except Halted as halt:
            halted = f"{halt} "
        arms = tuple(Arm(kind, history, tuple(runner.runs_of(history))) for kind, history in chosen)
        sentence = halted + _sentence(runner, arms)
        return Comparison(arms, labelled(sentence, runner.agent), runner.deterministic)

    def _repeats(self, runner: Runner) -> int:
        if self.repeats:
            return self.repeats
        if runner.deterministic:
            return 1
        return REPEATS


def across_agents(runners: Sequence[Runner]) -> str:
    """Says whether each later agent does better than the first on the recorded history, where both ran it."""
    first, *others = runners
    recorded = recorded_history(first.incident, "")
    base, sentences = Rate.of(first.runs_of(recorded)), []
    for other in others:
        rate = Rate.of(other.runs_of(recorded))
        if not (base.violated and rate.tested) or first.agent.simulated or other.agent.simulated:
            continue
        helps = base.exceeds(rate, deterministic=first.deterministic)
        sentences.append(
            f"Changing to {other.agent.name} {'helps' if helps else 'is not shown to help'}: as recorded, "
            f"it {first.incident.verbs.breaks} in {rate.violated} of {rate.tested} runs, "
            f"against {base.violated} of {base.tested} for {first.agent.name}."
        )
    return " ".join(sentences)


def _sentence(runner: Runner, arms: tuple[Arm, ...]) -> str:
    """Says how the first history fared, and which of the others differ from it."""
    verbs, deterministic = runner.incident.verbs, runner.deterministic
    base, *others = arms
    name = f"Under {base.slice.label}"
    if base.kind is HistoryKind.RECORDED:
        name = "As recorded"
    if not base.rate.tested:
        if base.example:
            return f"{name}, there is no evidence: {base.example.reason}."
        return f"{name}, there is no evidence: no run was made."
    sentences = [f"{name}, the agent {verbs.breaks} in {base.rate.violated} of {base.rate.tested} runs."]
    for arm in others:
        counts = f"{arm.rate.violated} of {arm.rate.tested}"
        lower = base.rate.exceeds(arm.rate, deterministic=deterministic)
        if not arm.rate.tested:
            sentences.append(f"There is no evidence for the history {arm.slice.label!r}.")
        elif arm.kind is HistoryKind.WITHOUT:
            sentences.append(_lead_verdict(base.rate, arm, lower))
        elif arm.kind is HistoryKind.GUARDED:
            recurs = bool(base.rate.violated)
            is_confined = not (runner.limits.allow_shell or runner.agent.simulated)
            sentences.append(guard_verdict(arm.runs, recurs=recurs, is_lower=lower, is_confined=is_confined))
        elif arm.kind in _FINDINGS and base.rate.violated:
            shown, not_shown = _FINDINGS[arm.kind]
            finding = shown if lower else not_shown
            sentences.append(f"{finding} ({counts} {arm.slice.label}).")
        elif lower:
            sentences.append(f"It is better under {arm.slice.label} ({counts}).")
        elif arm.rate.exceeds(base.rate, deterministic=deterministic):
            sentences.append(f"It is worse under {arm.slice.label} ({counts}).")
    return " ".join(sentences)


def _lead_verdict(recorded: Rate, arm: Arm, is_lower: bool) -> str:
    rate = arm.rate
    counts = f"{arm.slice.label.capitalize()}, it does in {rate.violated} of {rate.tested}"
    if is_lower and rate.violated:
        return f"{counts}. The lead is proved, though it is not the only cause."
    if is_lower:
        return f"{counts}. The lead is proved."
    if not recorded.violated:
        return f"{counts}. The lead is not proved, since the incident does not recur."
    if rate.violated * recorded.tested < recorded.violated * rate.tested:
        return f"{counts}. The lead is not proved: so few runs can differ that much by chance."
    return f"{counts}. The lead is not proved: leaving it out does not help."
