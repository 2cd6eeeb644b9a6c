"""The search for the turn at which a failure sets in. It knows turns only as numbers, and runs nothing."""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from lapse.replay.belief import Belief
from lapse.replay.bracket import Bracket
from lapse.replay.rates import Rate
from lapse.replay.runs import Outcome

DEFAULT_CONFIDENCE = 0.95

_SHARE_OF_SUSPECTS = 1 / 3
# To invent a cause is worse than to miss by a turn, and a real one is cheap to confirm.
_SHARE_OF_RISK_FOR_NO_CAUSE = 0.05
_TRIES_OF_A_FLAKY_TURN = 3
_MOST_TURNS_TO_SKIP = 6
_MOST_RUNS_WITHOUT_ANY_EVIDENCE = 6


class OnsetSearch:
    """Proposes turns to run. Ask it for `probes`, and `record` their outcomes, until it has no more.

    `suspects` are likelier than other turns to be the onset. At each of `restatements` the failure may
    stop, so it is taken to be monotonic only in the stretches between them, which are searched in order.
    """

    def __init__(
        self,
        turns: range,
        *,
        suspects: Collection[int] = (),
        restatements: Collection[int] = (),
        deterministic: bool = False,
        confidence: float = DEFAULT_CONFIDENCE,
    ) -> None:
        self.tallies: dict[int, Rate] = {}
        self._deterministic = deterministic
        self._prior = _prior(turns, suspects)
        self._stretches = _stretches(turns, restatements)
        self._stretch = 0
        # The answer needs each stretch up to its own to be judged rightly, so they share the risk.
        self._needed: float = confidence ** (1 / len(self._stretches))
        self._none_earlier = 1.0
        self._without_evidence: Counter[int] = Counter()
        self.estimate = self._estimate()

    @property
    def onset(self) -> int | None:
        """The turn, once it is known well enough."""
        interval = self.interval
        is_real = self.estimate.no_change <= (1 - self._needed) * _SHARE_OF_RISK_FOR_NO_CAUSE
        if is_real and interval and interval[0] == interval[1]:
            return interval[0]
        return None

    @property
    def interval(self) -> tuple[int, int] | None:
        return self.estimate.interval(self._needed)

    @property
    def chances(self) -> dict[int, float]:
        return {turn: chance * self._none_earlier for turn, chance in self.estimate.chances.items()}

    @property
    def is_level(self) -> bool:
        """Whether it is settled that the agent behaves alike on every turn."""
        return bool(self.tallies) and self.estimate.no_change >= self._needed

    def probes(self, count: int = 1) -> list[int]:
        """Up to `count` turns to run next. None once there is an answer, or no run could bring one."""
        tries = 1 if self._deterministic else _TRIES_OF_A_FLAKY_TURN
        skipped = {turn for turn, n in self._without_evidence.items() if n >= tries} - self.tallies.keys()
        first, last = self.interval or (0, 0)
        narrowest = self.onset is not None or (first < last and skipped.issuperset(range(first, last)))
        futile = len(skipped) >= _MOST_TURNS_TO_SKIP or (
            not self.tallies and self._without_evidence.total() >= _MOST_RUNS_WITHOUT_ANY_EVIDENCE
        )
        if self.is_level or narrowest or futile:
            return []
        return self.estimate.probes(count, skipped)

    def record(self, outcomes: Collection[tuple[int, Outcome]]) -> None:
        """Takes in the outcomes of runs, and moves to the next stretch once this one is shown to be clean."""
        for turn, outcome in outcomes:
            if outcome.is_evidence:
                violated, tested = self.tallies.get(turn, Rate(0, 0))
                self.tallies[turn] = Rate(violated + (outcome is Outcome.VIOLATED), tested + 1)
            else:
                self._without_evidence[turn] += 1
        self.estimate = self._estimate()
        mostly_kept = self.is_level and self.estimate.level_rate < 1 / 2
        if mostly_kept and self._stretch + 1 < len(self._stretches):
            self._none_earlier *= self.estimate.no_change
            self._stretch += 1
            self.estimate = self._estimate()

    def _estimate(self) -> Belief | Bracket:
        turns = self._stretches[self._stretch]
        tallies = {turn: tally for turn, tally in self.tallies.items() if turn in turns}
        if self._deterministic:
            # A restatement takes the spare run for itself.
            return Bracket(turns, self._prior, tallies, spare=int(len(self._stretches) == 1))
        return Belief(turns, self._prior, tallies)


def _prior(turns: range, suspects: Collection[int]) -> dict[int, float]:
    """Returns the chance that each turn but the first is the onset, before any run."""
    among = {turn for turn in suspects if turn in turns[1:]}
    prior = {turn: (1 - _SHARE_OF_SUSPECTS) / (len(turns) - 1) for turn in turns[1:]}
    for turn in among:
        prior[turn] += _SHARE_OF_SUSPECTS / len(among)
    return prior


def _stretches(turns: range, restatements: Collection[int]) -> list[range]:
    """Splits the turns at each restatement."""
    # Each starts on the last turn of the one before, so that a restatement can itself be the onset.
    ends = sorted({turn - 1 for turn in restatements if turn in turns[2:]})
    return [range(first, last + 1) for first, last in pairwise([turns[0], *ends, turns[-1]])]
