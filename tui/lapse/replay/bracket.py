"""The turns that a deterministic agent's runs leave open, and the run to make next."""

from collections.abc import Container, Mapping
from itertools import accumulate

from lapse.replay.belief import OnsetRates
from lapse.replay.rates import Rate


class Bracket:
    """A `Belief` without noise. Following the prior may cost `spare` runs more than halving, at worst."""

    def __init__(
        self, turns: range, prior: Mapping[int, float], tallies: Mapping[int, Rate], spare: int
    ) -> None:
        self.turns = turns
        first, last = turns[0], turns[-1]
        self._unchecked = [end for end in dict.fromkeys((last, first)) if end not in tallies]
        violated = {turn for turn, tally in tallies.items() if tally.violated}
        clean = tallies.keys() - violated
        self.no_change = float(last in clean or (first in violated and last in violated))
        self.level_rate = float(last in violated)
        self._violated = min(violated, default=last)
        self._clean = max((turn for turn in clean if turn < self._violated), default=first)
        left = range(self._clean + 1, self._violated + 1)
        if self._unchecked or self.no_change:
            left = range(0)
        total = sum(prior[turn] for turn in left)
        self.chances = {turn: prior[turn] / total for turn in left}
        self._runs_left = halvings(len(turns) - 1) + spare - len(tallies.keys() - {first, last})

    def rates_around(self, turn: int) -> OnsetRates:
        return OnsetRates(0.0, 1.0)

    def interval(self, confidence: float) -> tuple[int, int] | None:
        if not self.chances:
            return None
        return (self._clean + 1, self._violated)

    def probes(self, count: int, skipped: Container[int]) -> list[int]:
        """Returns the turns to run: both ends, then those that split the rest into equally likely parts."""
        if self._unchecked:
            if any(end in skipped for end in self._unchecked):
                return []
            return self._unchecked[:count]
        below = dict(zip(self.chances, accumulate(self.chances.values()), strict=True))
        untried = [turn for turn in below if turn != self._violated and turn not in skipped]
        if count == 1:
            untried = [turn for turn in untried if self._leaves_time_to_halve(turn)] or untried
        if len(untried) <= count:
            return untried
        quantiles = [n / (count + 1) for n in range(1, count + 1)]
        return sorted({min(untried, key=lambda turn: abs(below[turn] - quantile)) for quantile in quantiles})

    def _leaves_time_to_halve(self, turn: int) -> bool:
        """Whether halving could still finish in the runs that are left, however this one ends."""
        return halvings(max(turn - self._clean, self._violated - turn)) < self._runs_left


def halvings(candidates: int) -> int:
    """How many runs plain halving needs, at worst."""
    return max(0, candidates - 1).bit_length()
