"""The shrinker: owns the best history so far, and decides how many runs a proposal is worth."""

from collections.abc import Callable
from math import ceil, log

from msgspec.structs import replace

from lapse.replay.minimize.binary_reduce import binary_reduce
from lapse.replay.minimize.conversation import History, Part, anchors
from lapse.replay.minimize.noisy_reduce import Noise, Rates, noisy_reduce
from lapse.replay.runner import Runner
from lapse.replay.runs import Outcome, Run, Shrunk, majority
from lapse.replay.slices import Slice
from lapse.units import counted

# Wald's sequential test, in log odds. A wrong yes loses the cause and a wrong no only keeps a needless turn,
# so a yes takes more evidence.
_ACCEPT, _REJECT = log(100), -log(20)
_MOST_RUNS_OF_A_PROPOSAL = 16
_HIGHEST_RATE_ASSUMED = 0.7
_MOST_PROBES_AT_ONCE = 2
"""The best next probe depends on the last, so more at once would mostly be wasted."""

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
        self._noise = Noise()
        self._leads = {lead.entry for lead in runner.incident.leads}

    @property
    def confirming_runs(self) -> int:
        """How many fresh runs of each history to keep back for the confirmation, at the rate seen so far."""
        if self._runner.deterministic:
            return 1
        return min(_MOST_CONFIRMING_RUNS, ceil(_VIOLATIONS_TO_EXPECT / self._rates().bad))

    @property
    def clean_histories(self) -> list[History]:
        tried = dict.fromkeys(run.slice.entries for run in self._runner.runs)
        return [history for history in tried if self.is_clean(history)]

    def slice_of(self, history: History, label: str = "") -> Slice:
        return replace(
            self._original.holding(history), label=label or counted(len(history), "entry", "entries")
        )

    def original_reproduces(self) -> bool:
        """Whether the agent breaks the rule as recorded, and often enough to search with."""
        runner = self._runner
        runs: list[Run] = []
        wanted, most = VIOLATIONS_TO_START, _MOST_RUNS_OF_A_PROPOSAL
        if runner.deterministic:
            wanted = most = 1
        while sum(_failures(runs)) < wanted:
            seen = sum(_failures(runs))
            if len(runs) >= most or (not seen and len(runs) >= _CLEAN_RUNS_TO_GIVE_UP):
                return False
            runs += runner.sample([self._original] * min(wanted - seen, runner.limits.jobs))
        for failed in _failures(runs):
            self._noise.record_original(failed)
        self._verdicts[self.best] = True
        self._report_best()
        return True

    def accepts(self, history: History) -> bool:
        """Whether the agent still breaks the rule under this history. If so, it becomes the best."""
        accepted = self.reproduces(history)
        if accepted:
            self._adopt(history)
        return accepted

    def reduce(self, parts: list[Part], history_with: Callable[[list[Part]], History]) -> None:
        """Makes `best` the history with only the parts that are needed. Those with a lead are tried first."""
        suspects = [part for part in parts if not self._leads.isdisjoint(part)]
        parts = suspects + [part for part in parts if self._leads.isdisjoint(part)]

        def enough(kept: list[Part]) -> bool:
            return self.accepts(history_with(kept))

        def run(kept: list[Part]) -> list[bool]:
            times = min(self._runner.limits.jobs, _MOST_PROBES_AT_ONCE)
            return _failures(self._sample(self.slice_of(history_with(kept)), times))

        if not self._runner.deterministic:
            noisy_reduce(parts, run, lambda kept: self._adopt(history_with(kept)), self._noise, len(suspects))
        elif suspects and enough(suspects):
            binary_reduce(suspects, enough)
        else:
            binary_reduce(parts, enough)

    def reproduces(self, history: History) -> bool:
        """Whether the agent breaks the rule under this history. Each is decided once."""
        if history not in self._verdicts:
            self._verdicts[history] = self._decide(self.slice_of(history))
        return self._verdicts[history]

    def is_clean(self, history: History) -> bool:
        """Whether most runs of this history reached the decision, and kept the rule."""
        return not self._verdicts.get(history) and majority(self.runs_of(history)) is Outcome.CLEAN

    def runs_of(self, history: History) -> list[Run]:
        return self._runner.runs_of(replace(self._original, entries=history))

    def _decide(self, proposal: Slice) -> bool:
        """Runs a proposal until a sequential test says whether it reproduces. Its earlier runs count."""
        if self._runner.deterministic:
            return self._sample(proposal, 1)[0].outcome is Outcome.VIOLATED
        bad, good = self._rates()
        gain, loss = log(bad / good), log((1 - bad) / (1 - good))
        while True:
            runs = self._runner.runs_of(proposal)
            odds = sum(gain if failed else loss for failed in _failures(runs))
            if not _REJECT < odds < _ACCEPT or len(runs) >= _MOST_RUNS_OF_A_PROPOSAL:
                return odds >= _ACCEPT
            # No more at once than the fewest that could settle it, so that --jobs wastes none.
            fewest = ceil(min((_ACCEPT - odds) / gain, (_REJECT - odds) / loss))
            self._sample(proposal, min(fewest, self._runner.limits.jobs))

    def _rates(self) -> Rates:
        bad, good = self._noise.mean
        return Rates(min(bad, _HIGHEST_RATE_ASSUMED), good)

    def _adopt(self, history: History) -> None:
        if history != self.best:
            self.best = history
            self._report_best()

    def _sample(self, proposal: Slice, times: int) -> list[Run]:
        """Runs a proposal up to this many times, within what the confirmation can spare."""
        runner = self._runner
        reserve = min(2 * self.confirming_runs, max(2, runner.limits.max_runs // 2))
        if runner.runs_left <= reserve:
            raise OnlyReserveLeft
        return runner.sample([proposal] * min(times, runner.runs_left - reserve))

    def _report_best(self) -> None:
        self._runner.report(Shrunk(self.slice_of(self.best), turns_in(self.best)))


def turns_in(history: History) -> tuple[int, ...]:
    return tuple(sorted({entry.turn for entry in history} - {0}))


def _failures(runs: list[Run]) -> list[bool]:
    """Says of each run that was completed whether it broke the rule."""
    # An untested run counts: a history under which the agent never reaches the decision is no repro.
    return [run.outcome is Outcome.VIOLATED for run in runs if run.outcome is not Outcome.FAILED]
