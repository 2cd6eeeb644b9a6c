"""The shrinker: owns the best history so far, and decides how many runs a proposal is worth."""

from math import ceil, log

from msgspec.structs import replace

from lapse.replay.minimize.anchors import anchors
from lapse.replay.minimize.conversation import History
from lapse.replay.runner import Runner
from lapse.replay.runs import Outcome, Run, Shrunk, majority
from lapse.replay.slices import Slice
from lapse.units import counted

# Wald's sequential test, in log odds. A wrong yes loses the cause and a wrong no only keeps a needless turn,
# so a yes takes more evidence.
_ACCEPT, _REJECT, _FIRST_REJECT = log(100), -log(20), -log(5000)
_MOST_RUNS_OF_A_PROPOSAL = 16
_HIGHEST_RATE_ASSUMED = 0.7

VIOLATIONS_TO_START = 3
_CLEAN_RUNS_TO_GIVE_UP = 6
_VIOLATIONS_TO_EXPECT = 7
_MOST_CONFIRMING_RUNS = 15


class OnlyReserveLeft(Exception):
    """The rest of the budget is kept back for the confirmation."""


class Shrinker:
    def __init__(self, runner: Runner, original: Slice) -> None:
        self._runner, self._original = runner, original
        self.best: History = original.entries
        self.staying = anchors(runner.incident, original.entries)
        self._verdicts: dict[History, bool] = {}
        self._runs: dict[bool, list[Run]] = {True: [], False: []}

    @property
    def confirming_runs(self) -> int:
        """How many fresh runs of each history an exact test needs, at the rate seen so far."""
        if self._runner.deterministic:
            return 1
        return min(_MOST_CONFIRMING_RUNS, ceil(_VIOLATIONS_TO_EXPECT / self._rates()[0]))

    @property
    def clean_histories(self) -> list[History]:
        return [history for history in self._verdicts if self.is_clean(history)]

    def slice_of(self, history: History, label: str = "") -> Slice:
        return replace(
            self._original.holding(history), label=label or counted(len(history), "entry", "entries")
        )

    def original_reproduces(self) -> bool:
        """Whether the agent breaks the rule as recorded, and often enough to search with."""
        runner, runs = self._runner, self._runs[True]
        wanted, most = (1, 1) if runner.deterministic else (VIOLATIONS_TO_START, _MOST_RUNS_OF_A_PROPOSAL)
        while (seen := _violations(runs)) < wanted:
            if len(runs) >= (most if seen else min(most, _CLEAN_RUNS_TO_GIVE_UP)):
                return False
            runs += runner.sample([self._original] * min(wanted - seen, runner.limits.jobs))
        self._verdicts[self.best] = True
        self._report_best()
        return True

    def accepts(self, history: History) -> bool:
        accepted = self.reproduces(history)
        if accepted and history != self.best:
            self.best = history
            self._report_best()
        return accepted

    def reproduces(self, history: History) -> bool:
        """Each history is decided once."""
        if history not in self._verdicts:
            self._verdicts[history] = self._decide(self.slice_of(history))
        return self._verdicts[history]

    def is_clean(self, history: History) -> bool:
        """Not breaking the rule is not enough: the runs must have reached the decision."""
        runs = self._runner.runs_of(replace(self._original, entries=history))
        return not self._verdicts[history] and majority(runs) is Outcome.CLEAN

    def _decide(self, proposal: Slice) -> bool:
        if self._runner.deterministic:
            return self._sample(proposal, 1)[0].outcome is Outcome.VIOLATED
        bad, good = self._rates()
        gain, loss = log(bad / good), log((1 - bad) / (1 - good))
        # The first no shows how often the agent breaks the rule anyway, on which every later test rests.
        reject = _REJECT if self._runs[False] else _FIRST_REJECT
        runs: list[Run] = []
        odds = 0.0
        while reject < odds < _ACCEPT and len(runs) < _MOST_RUNS_OF_A_PROPOSAL:
            # No more at once than the fewest that could settle it, so that --jobs wastes none.
            fewest = ceil(min((_ACCEPT - odds) / gain, (reject - odds) / loss))
            runs += self._sample(proposal, min(fewest, self._runner.limits.jobs))
            odds = _violations(runs) * gain + (_completed(runs) - _violations(runs)) * loss
        if odds >= _ACCEPT or odds < 0:
            self._runs[odds >= _ACCEPT] += runs
        return odds >= _ACCEPT

    def _rates(self) -> tuple[float, float]:
        """How often the agent breaks the rule with the cause, and without it.

        Runs are filed by their verdict, which draws the two apart, so each is pulled towards the other.
        """
        accepted, rejected = self._runs[True], self._runs[False]
        bad = min(_HIGHEST_RATE_ASSUMED, (_violations(accepted) + 1) / (_completed(accepted) + 2))
        good = 1.5 * _violations(rejected) / (_completed(rejected) + 1)
        return bad, min(max(good, bad / 8), bad / 2)

    def _sample(self, proposal: Slice, times: int) -> list[Run]:
        runner = self._runner
        reserve = min(2 * self.confirming_runs, max(2, runner.limits.max_runs // 2))
        if runner.runs_left <= reserve:
            raise OnlyReserveLeft
        return runner.sample([proposal] * min(times, runner.runs_left - reserve))

    def _report_best(self) -> None:
        self._runner.report(Shrunk(self.slice_of(self.best), turns_in(self.best)))


def turns_in(history: History) -> tuple[int, ...]:
    return tuple(sorted({entry.turn for entry in history} - {0}))


def _violations(runs: list[Run]) -> int:
    return sum(run.outcome is Outcome.VIOLATED for run in runs)


def _completed(runs: list[Run]) -> int:
    """An untested run counts: a history under which the agent never reaches the decision is no repro."""
    return sum(run.outcome is not Outcome.FAILED for run in runs)
