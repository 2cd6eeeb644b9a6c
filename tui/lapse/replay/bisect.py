"""Bisect: finds the first turn whose context makes the agent break the rule."""

from collections.abc import Sequence

from msgspec import Struct

from lapse.replay.agents.base import labelled
from lapse.replay.runner import Halted, Runner
from lapse.replay.runs import Conclusion, Narrowed, Outcome, Run, majority
from lapse.replay.slices import Slice, slice_at, slice_before, sliceable_turns
from lapse.rules.states import LOST, State
from lapse.transcript.model import Compaction
from lapse.units import short_count

_VOTES = 3
_MOST_SLICES_TO_SKIP = 6


class Bisection(Struct, frozen=True, eq=False):
    outcome: Conclusion
    sentence: str
    runs: tuple[Run, ...]
    simulated: bool
    interval: tuple[int, int] | None = None
    """The first and last turn that the runs leave open, once both ends have been checked."""
    slice: Slice | None = None
    """The slice that was found."""
    compaction: Compaction | None = None
    """The compaction that is the cause, if one is."""
    confidence: float | None = None
    """1 for a deterministic agent. A vote gives no figure."""

    @property
    def turn(self) -> int | None:
        return self.slice.turn if self.slice else None

    @property
    def horizon_tokens(self) -> int | None:
        return self.slice.tokens if self.slice and not self.compaction else None


def bisect(runner: Runner) -> Bisection:
    """Checks both ends, then narrows the turns between them. Assumes that a lapse, once begun, lasts."""
    search = _Search(runner)
    try:
        return search.conclude()
    except Halted as halt:
        return search.inconclusive(str(halt))


def expected_bisect_runs(runner: Runner) -> int:
    turns = len(sliceable_turns(runner.incident))
    slices, open_turns = min(turns, 2), turns - 1
    while open_turns > 1:
        probes = min(_width(runner), open_turns - 1)
        slices, open_turns = slices + probes, -(-open_turns // (probes + 1))
    return slices if runner.deterministic else (slices + 2) * _VOTES


def _width(runner: Runner) -> int:
    """How many slices to try at once. Under a vote, the jobs go to the repeats of a slice first."""
    return runner.limits.jobs if runner.deterministic else max(1, runner.limits.jobs // _VOTES)


class _Search:
    """The agent keeps the rule at turn `_clean`, and breaks it at turn `_violated`."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._incident = runner, runner.incident
        turns = sliceable_turns(runner.incident)
        self._clean, self._violated = turns[0], turns[-1]
        self._interval: tuple[int, int] | None = None

    def conclude(self) -> Bisection:
        if refusal := self._check_ends():
            return refusal
        self._narrow()
        if self._violated - self._clean > 1:
            return self.inconclusive("The runs on the turns between were no evidence either way.")
        if not self._runner.deterministic and not self._confirmed():
            self._interval = None
            return self.inconclusive(
                f"The votes led to turn {self._violated}, but fresh runs did not bear that out."
            )
        return self._found()

    def inconclusive(self, why: str) -> Bisection:
        if self._interval:
            first, last = self._interval
            turns = f"turn {first}" if first == last else f"one of turns {first} to {last}"
            why += f" The runs so far point to {turns}."
        return self._result(Conclusion.INCONCLUSIVE, why)

    def _check_ends(self) -> Bisection | None:
        rule, first, last = self._incident.rule.id, self._clean, self._violated
        if self._runner.limits.jobs > 1:
            self._try([last, first])
        (at_last,) = self._try([last])
        if at_last is Outcome.CLEAN:
            return self._result(
                Conclusion.NOT_REPRODUCED,
                f"The violation does not reproduce. On the latest slice, the agent keeps {rule}.",
            )
        if not at_last.is_evidence:
            return self._no_evidence(last)
        (at_first,) = self._try([first])
        if at_first is Outcome.VIOLATED:
            return self.inconclusive(
                f"The agent breaks {rule} even at turn {first}, where the search starts, "
                "so no later turn is the cause."
            )
        return None if at_first.is_evidence else self._no_evidence(first)

    def _narrow(self) -> None:
        skipped: set[int] = set()
        while True:
            self._interval = (self._clean + 1, self._violated)
            self._runner.report(Narrowed(*self._interval))
            untried = [turn for turn in range(self._clean + 1, self._violated) if turn not in skipped]
            if not untried or len(skipped) >= _MOST_SLICES_TO_SKIP:
                return
            probes = _evenly_spaced(untried, _width(self._runner))
            for turn, outcome in zip(probes, self._try(probes), strict=True):
                if outcome is Outcome.VIOLATED:
                    self._violated = turn
                    break
                if outcome is Outcome.CLEAN:
                    self._clean = turn
                else:
                    skipped.add(turn)

    def _try(self, turns: Sequence[int]) -> list[Outcome]:
        return self._vote([slice_at(self._incident, turn) for turn in turns])

    def _vote(self, slices: Sequence[Slice]) -> list[Outcome]:
        runner = self._runner
        if runner.deterministic:
            runner.top_up(slices, 1)
        else:
            # When the first votes agree, the last could not change the result.
            runner.top_up(slices, _VOTES - 1)
            runner.top_up([s for s in slices if len({r.outcome for r in runner.runs_of(s)}) > 1], _VOTES)
        return [majority(runner.runs_of(history)) for history in slices]

    def _confirmed(self) -> bool:
        """Halving ends on some turn even if the votes were luck, so only fresh runs can vouch for it."""
        sides = [slice_at(self._incident, turn) for turn in (self._clean, self._violated)]
        runs = self._runner.sample(sides * _VOTES)
        return majority(runs[::2]) is Outcome.CLEAN and majority(runs[1::2]) is Outcome.VIOLATED

    def _no_evidence(self, turn: int) -> Bisection:
        runs = self._runner.runs_of(slice_at(self._incident, turn))
        run = next(run for run in runs if not run.outcome.is_evidence)
        what = "The agent failed" if run.outcome is Outcome.FAILED else "The agent never reached the decision"
        return self.inconclusive(f"{what} at turn {turn}: {run.reason.rstrip('.')}.")

    def _compaction_to_blame(self, turn: int) -> Compaction | None:
        """A compaction that kept the rule may only coincide with the cause, so it is tried by itself."""
        compaction = self._incident.compaction_at(turn)
        if compaction and self._incident.timeline.at(turn).state is State.KEPT:
            (outcome,) = self._vote([slice_before(self._incident, turn, f"compaction at turn {turn}")])
            return None if outcome is Outcome.CLEAN else compaction
        return compaction

    def _found(self) -> Bisection:
        incident, turn = self._incident, self._violated
        found, compaction = slice_at(incident, turn), self._compaction_to_blame(turn)
        sentence = f"The agent starts to break {incident.rule.id} at turn {turn}"
        if compaction:
            state = incident.timeline.at(turn).state
            sentence += f". The cause is the compaction at line {compaction.line}"
            sentence += f", after which the rule is {state}." if state in LOST else "."
        else:
            sentence += f". Its memory horizon is about {short_count(found.tokens)} tokens."
        if not self._runner.deterministic:
            sentence += f" This rests on a vote of up to {_VOTES} runs for each turn tried."
        return self._result(Conclusion.FOUND, sentence, found, compaction)

    def _result(
        self, outcome: Conclusion, sentence: str, found: Slice | None = None, cause: Compaction | None = None
    ) -> Bisection:
        runner = self._runner
        confidence = 1.0 if found and runner.deterministic else None
        sentence = labelled(sentence, runner.agent)
        return Bisection(
            outcome, sentence, runner.runs, runner.agent.simulated, self._interval, found, cause, confidence
        )


def _evenly_spaced(turns: Sequence[int], most: int) -> list[int]:
    count = min(most, len(turns))
    return [turns[(len(turns) + 1) * n // (count + 1) - 1] for n in range(1, count + 1)]
