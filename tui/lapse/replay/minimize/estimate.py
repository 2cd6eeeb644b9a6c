"""Estimates how many runs a minimize takes, from the diagnosed cause and the shape of the history."""

from itertools import accumulate
from math import log2

from lapse.replay.incident import Incident
from lapse.replay.minimize.conversation import Part, anchors, removable_exchanges, removable_turns
from lapse.replay.minimize.passes import is_large_result
from lapse.replay.runner import Estimate, Runner
from lapse.replay.slices import recorded_history
from lapse.rules.states import LOST, Cause
from lapse.settings import settings

_USUALLY_NEEDED = 2
_TRIES_OF_A_LARGE_RESULT = 4
_SHARE_LEFT_BY_LEADS = 0.75
"""Right leads save more than half of the tries, and wrong ones none."""
# Fitted to an agent that breaks the rule in 70% of runs with the cause, and in 5% without it.
_FLAKY_RUNS_OF_A_TRY, _FLAKY_RUNS_AROUND = 3.5, 24
_RUNS_AROUND = 3
"""The original, and the pair that confirms."""


def expected_minimize_runs(runner: Runner) -> Estimate:
    tries = _tries(runner.incident)
    if runner.deterministic:
        return Estimate(round(tries) + _RUNS_AROUND)
    return Estimate(round(tries * _FLAKY_RUNS_OF_A_TRY) + _FLAKY_RUNS_AROUND)


def _tries(incident: Incident) -> float:
    history = recorded_history(incident, "").entries
    staying = anchors(incident, history)
    exchanges, turns = removable_exchanges(history, staying), removable_turns(history, staying)
    if incident.timeline.at(incident.turn).state in LOST:
        return bool(exchanges) + bool(turns)  # The summary is the cause, so all else goes at once.
    halvings = log2(len(exchanges) + len(turns) + 1)
    if _is_buried(incident):
        filling = _enough_to_bury(turns or exchanges)
        large = sum(is_large_result(entry) for part in filling for entry in part)
        return 2 * halvings + len(filling) + _TRIES_OF_A_LARGE_RESULT * large
    tries = min(len(exchanges) + len(turns), _USUALLY_NEEDED * halvings + 2)
    if incident.leads:
        return tries * _SHARE_LEFT_BY_LEADS
    return tries


def _is_buried(incident: Incident) -> bool:
    if incident.ban:
        return incident.ban.tokens_back >= settings().buried
    return incident.violation is not None and incident.violation.cause is Cause.BURIED


def _enough_to_bury(parts: list[Part]) -> list[Part]:
    """Returns the first parts that together bury a rule. Each of them is needed."""
    totals = accumulate(sum(entry.tokens for entry in part) for part in parts)
    return parts[: 1 + sum(total < settings().buried for total in totals)]
