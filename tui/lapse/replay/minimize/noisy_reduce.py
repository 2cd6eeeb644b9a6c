"""Finds the few units that a failure needs when no run can be trusted, by a Bayesian search for each."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from math import log
from typing import NamedTuple, TypeVar

Unit = TypeVar("Unit")

# To drop a needed unit loses the cause, and to keep a needless one only leaves a longer repro.
_RISK_OF_LOSING, _RISK_OF_KEEPING = 0.01, 0.05
_SHARE_OF_NONE, _SHARE_OF_SUSPECTS, _SHARE_OF_NEIGHBOUR = 0.4, 1.0, 0.03


class Rates(NamedTuple):
    """How often the agent fails with all that the failure needs, and without it."""

    bad: float
    good: float

    def chance(self, failed: bool, *, is_enough: bool) -> float:
        rate = self.bad if is_enough else self.good
        return rate if failed else 1 - rate


_PRIOR_OF_RATES = {
    Rates(0.35, 0.02): 2.0,
    Rates(0.65, 0.04): 6.0,
    Rates(0.65, 0.2): 0.5,
    Rates(0.9, 0.04): 6.0,
    Rates(0.9, 0.35): 1.0,
}


class Noise:
    """What the runs so far say of the agent's rates. Each search starts from it, and adds to it."""

    def __init__(self) -> None:
        self.weights = dict(_PRIOR_OF_RATES)

    @property
    def mean(self) -> Rates:
        total = sum(self.weights.values())
        bad = sum(rates.bad * weight for rates, weight in self.weights.items())
        good = sum(rates.good * weight for rates, weight in self.weights.items())
        return Rates(bad / total, good / total)

    def record_original(self, failed: bool) -> None:
        for rates in self.weights:
            self.weights[rates] *= rates.chance(failed, is_enough=True)


def noisy_reduce(
    units: Sequence[Unit],
    run: Callable[[list[Unit]], list[bool]],
    on_enough: Callable[[list[Unit]], None],
    noise: Noise,
    suspects: int = 0,
) -> list[Unit]:
    """The units that are needed, given that all of them are enough. The first `suspects` are likeliest.

    `run` says of each run that it made with these units whether it showed the failure. `on_enough` is told
    the fewest that are all but sure to be enough, after each run.

    Invariant: as in `binary_reduce`, the undecided units and the needed ones are enough, and each cut drops
    as many undecided ones from the end as it can. Cost: about 3 runs for each halving.
    """
    undecided = list(units)
    needed: list[Unit] = []
    while undecided:
        posterior = _Posterior(_prior(len(undecided), suspects), noise)
        while not posterior.is_settled:
            count = posterior.best_probe()
            for failed in run(undecided[:count] + needed):
                posterior.record(count, failed)
            on_enough(undecided[: posterior.safe] + needed)
        noise.weights = posterior.rate_weights
        del undecided[posterior.safe :]
        if undecided:
            needed.insert(0, undecided.pop())
    return needed


class _Posterior:
    """A joint belief in the agent's rates, and in how many units from the start must stay."""

    def __init__(self, prior: list[float], noise: Noise) -> None:
        self._weights = {rates: [weight * each for each in prior] for rates, weight in noise.weights.items()}
        self._normalise()

    @property
    def safe(self) -> int:
        """The fewest units that are all but sure to be enough."""
        return next(count for count, chance in enumerate(self._enough) if chance >= 1 - _RISK_OF_LOSING)

    @property
    def is_settled(self) -> bool:
        return not self.safe or self._enough[self.safe - 1] <= _RISK_OF_KEEPING

    @property
    def rate_weights(self) -> dict[Rates, float]:
        return {rates: sum(weights) for rates, weights in self._weights.items()}

    def best_probe(self) -> int:
        """Returns the count whose run tells most, of the units and the rates together."""
        counts = range(len(self._enough))
        failing, chance_alone = [0.0] * len(counts), [0.0] * len(counts)
        for (bad, good), weights in self._weights.items():
            total, if_bad, if_good = sum(weights), _entropy(bad), _entropy(good)
            for count, enough in enumerate(accumulate(weights)):
                failing[count] += enough * bad + (total - enough) * good
                chance_alone[count] += enough * if_bad + (total - enough) * if_good
        return max(counts, key=lambda count: _entropy(failing[count]) - chance_alone[count])

    def record(self, count: int, failed: bool) -> None:
        for rates, weights in self._weights.items():
            up_to, beyond = (rates.chance(failed, is_enough=each) for each in (True, False))
            weights[: count + 1] = [weight * up_to for weight in weights[: count + 1]]
            weights[count + 1 :] = [weight * beyond for weight in weights[count + 1 :]]
        self._normalise()

    def _normalise(self) -> None:
        total = sum(self.rate_weights.values())
        self._weights = {rates: [weight / total for weight in each] for rates, each in self._weights.items()}
        self._enough = list(accumulate(map(sum, zip(*self._weights.values(), strict=True))))


def _prior(units: int, suspects: int) -> list[float]:
    """Returns the chance of each count of units that must stay, from none to all."""
    prior = [_SHARE_OF_NONE] + [(1 - _SHARE_OF_NONE) / units for _ in range(units)]
    for count in range(1, min(suspects, units) + 1):
        prior[count] += _SHARE_OF_SUSPECTS / suspects
    # Needed units often stand side by side.
    prior[-1] += _SHARE_OF_NEIGHBOUR
    total = sum(prior)
    return [share / total for share in prior]


def _entropy(chance: float) -> float:
    return -chance * log(chance) - (1 - chance) * log(1 - chance)
