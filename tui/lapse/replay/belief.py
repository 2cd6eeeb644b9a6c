"""The posterior over the turn at which a flaky agent starts to break a rule, and the run to make next.

The agent breaks the rule at one rate before the change point, and at a higher one from there on. Or there
is no change point, and one rate holds throughout. The rates are unknown, and are summed out over a grid.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from math import exp, log
from typing import NamedTuple

from lapse.replay.rates import Rate


class OnsetRates(NamedTuple):
    """The chance that a run breaks the rule, on either side of the change point."""

    before: float
    after: float


def _normalized(weights: Mapping[OnsetRates, float], total: float) -> dict[OnsetRates, float]:
    return {rates: total * weight / sum(weights.values()) for rates, weight in weights.items()}


# No agent fits the model exactly, so the likelihood is tempered: the posterior errs towards doubt.
_TEMPER = 0.9
_NO_CHANGE = 0.2
_SMALLEST_RISE = 0.2
_RATES_BEFORE = {0.01: 3, 0.05: 3, 0.1: 3, 0.2: 2, 0.35: 1}
_RATES_AFTER = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
_RATES_THROUGHOUT = {0.01: 8, 0.05: 2, 0.1: 2, 0.2: 2, 0.3: 2, 0.4: 1, 0.5: 1, 0.65: 1, 0.8: 1, 0.99: 4}

_RISING = _normalized(
    {
        OnsetRates(before, after): weight
        for before, weight in _RATES_BEFORE.items()
        for after in _RATES_AFTER
        if after - before >= _SMALLEST_RISE
    },
    1 - _NO_CHANGE,
)
_LEVEL = _normalized(
    {OnsetRates(rate, rate): weight for rate, weight in _RATES_THROUGHOUT.items()}, _NO_CHANGE
)


class _HypothesisFit(NamedTuple):
    """How well a hypothesis explains the runs, and the rates to expect if it is true."""

    log_evidence: float
    rates: OnsetRates


class Belief:
    """What the runs say about `turns`. `prior` weighs each but the first as the change point."""

    def __init__(self, turns: range, prior: Mapping[int, float], tallies: Mapping[int, Rate]) -> None:
        self.turns = turns
        level = _fit(_LEVEL, Rate(0, 0), _sum(list(tallies.values())))
        self._gaps = list(_fit_gaps(turns, tallies))
        # Relative to the best fit, so that a long search cannot underflow.
        best = max([level.log_evidence, *(fit.log_evidence for _, fit in self._gaps)])
        scale = sum(prior[turn] for turn in turns[1:])
        weights = {
            turn: prior[turn] / scale * exp(fit.log_evidence - best)
            for gap, fit in self._gaps
            for turn in gap
        }
        total = sum(weights.values()) + exp(level.log_evidence - best)
        self.chances = {turn: weight / total for turn, weight in weights.items()}
        self.no_change = exp(level.log_evidence - best) / total
        self.level_rate = level.rates.after

    def rates_around(self, turn: int) -> OnsetRates:
        """The posterior mean of both rates, given that this turn is the change point."""
        return next(fit.rates for gap, fit in self._gaps if turn in gap)

    def interval(self, confidence: float) -> tuple[int, int] | None:
        """The shortest credible interval. There is none while "no change point" is too likely."""
        below = [0.0, *accumulate(self.chances.values())]
        spans, start = [], 0
        for stop in range(1, len(below)):
            while below[stop] - below[start + 1] >= confidence:
                start += 1
            mass = below[stop] - below[start]
            if mass >= confidence:
                spans.append((stop - start, -mass, self.turns[start + 1], self.turns[stop]))
        if not spans:
            return None
        return min(spans)[2:]

    def probes(self, count: int, skipped: Container[int]) -> list[int]:
        """The most informative turn, then turns at even quantiles of the belief. They may repeat."""
        gains = {turn: gain for turn, gain in self._information_gains() if turn not in skipped}
        if not gains:
            return []
        # Only the two ends can tell "no change point" from every change point, so each gets half of it.
        below = dict(
            zip(self.turns, accumulate(self.chances.values(), initial=self.no_change / 2), strict=True)
        )
        quantiles = [n / count for n in range(1, count)]
        return [
            max(gains, key=gains.__getitem__),
            *(min(gains, key=lambda turn: abs(below[turn] - quantile)) for quantile in quantiles),
        ]

    def _information_gains(self) -> Iterator[tuple[int, float]]:
        """For each turn, the mutual information between one more run of it and the change point.

        That is the entropy of the outcome, less the entropy that would remain if the change point were
        known. From one turn to the next, only one hypothesis changes its prediction.
        """
        violation = self.no_change * self.level_rate
        noise = self.no_change * _entropy(self.level_rate)
        for gap, (_, rates) in self._gaps:
            chance = sum(self.chances[turn] for turn in gap)
            violation += chance * rates.before
            noise += chance * _entropy(rates.before)
        yield self.turns[0], _entropy(violation) - noise
        for gap, (_, rates) in self._gaps:
            added_noise = _entropy(rates.after) - _entropy(rates.before)
            for turn in gap:
                violation += self.chances[turn] * (rates.after - rates.before)
                noise += self.chances[turn] * added_noise
                yield turn, _entropy(violation) - noise


@lru_cache(maxsize=4096)
def log_likelihood(tally: Rate, rate: float) -> float:
    return tally.violated * log(rate) + (tally.tested - tally.violated) * log(1 - rate)


def _fit_gaps(turns: range, tallies: Mapping[int, Rate]) -> Iterator[tuple[range, _HypothesisFit]]:
    """Yields each stretch between probed turns, and how well a change point in it fits the runs."""
    # Change points between the same two probed turns split the runs alike, so one fit serves them all.
    probed = sorted(tallies)
    for low, high in pairwise(sorted({turns[0], *probed, turns[-1]})):
        before = _sum([tallies[turn] for turn in probed if turn <= low])
        after = _sum([tallies[turn] for turn in probed if turn > low])
        yield range(low + 1, high + 1), _fit(_RISING, before, after)


def _fit(prior: Mapping[OnsetRates, float], before: Rate, after: Rate) -> _HypothesisFit:
    """Weighs each pair of rates by how well it explains the runs before and after a change point."""
    logs = [_TEMPER * (log_likelihood(before, low) + log_likelihood(after, high)) for low, high in prior]
    best = max(logs)
    total = low = high = 0.0
    for (rates, chance), value in zip(prior.items(), logs, strict=True):
        weight = chance * exp(value - best)
        total, low, high = total + weight, low + weight * rates.before, high + weight * rates.after
    return _HypothesisFit(best + log(total), OnsetRates(low / total, high / total))


def _sum(tallies: Sequence[Rate]) -> Rate:
    return Rate(sum(tally.violated for tally in tallies), sum(tally.tested for tally in tallies))


def _entropy(chance: float) -> float:
    return -chance * log(chance) - (1 - chance) * log(1 - chance)
