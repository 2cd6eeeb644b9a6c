from random import Random
from statistics import median

import pytest

from lapse.replay.belief import Belief
from lapse.replay.onset import OnsetSearch
from lapse.replay.rates import Rate
from lapse.replay.runs import Outcome

TURNS = range(1, 201)


def drive(search, outcome_at, jobs=1, most_runs=150):
    """Returns how many runs the search asked for."""
    runs = 0
    while runs < most_runs and (probes := search.probes(jobs)):
        search.record([(turn, outcome_at(turn)) for turn in probes])
        runs += len(probes)
    return runs


def planted(cause, before=0, after=1, seed=0):
    random = Random(seed)
    return lambda turn: (
        Outcome.VIOLATED if random.random() < (before if turn < cause else after) else Outcome.CLEAN
    )


@pytest.mark.parametrize("suspects", [(), (2,), (100,), (3, 60, 61, 199)])
def test_a_misleading_prior_costs_a_deterministic_search_one_run_at_most(suspects):
    for cause in TURNS[1::3]:
        search = OnsetSearch(TURNS, suspects=suspects, deterministic=True)
        assert drive(search, planted(cause)) <= 11
        assert search.onset == cause


@pytest.mark.parametrize("deterministic", [True, False])
def test_a_suspect_is_found_sooner(deterministic):
    hinted, blind = (OnsetSearch(TURNS, suspects=s, deterministic=deterministic) for s in ([77], []))
    assert drive(hinted, planted(77)) < drive(blind, planted(77))
    assert hinted.onset == blind.onset == 77


@pytest.mark.parametrize(("jobs", "most_runs"), [(1, 45), (4, 60)])
def test_a_flaky_agents_cause_is_found_in_nine_trials_of_ten(jobs, most_runs):
    exact, costs = 0, []
    for cause in TURNS[1::10]:
        search = OnsetSearch(TURNS)
        costs.append(drive(search, planted(cause, 0.05, 0.7, seed=cause), jobs))
        exact += search.onset == cause
    assert exact >= 0.9 * len(costs)
    assert median(costs) <= most_runs


@pytest.mark.parametrize("seed", range(3))
def test_no_cause_is_invented_for_an_agent_that_ignores_its_history(seed):
    search = OnsetSearch(TURNS, suspects=[50])
    drive(search, planted(50, 0.3, 0.3, seed))
    assert search.onset is None


def test_runs_that_are_no_evidence_leave_the_belief_alone():
    search = OnsetSearch(TURNS)
    before = search.chances
    assert drive(search, lambda turn: Outcome.UNTESTED) == 6
    assert search.chances == before


def test_a_turn_that_cannot_be_tested_leaves_an_interval():
    search, outcome_at = OnsetSearch(TURNS), planted(77)
    assert drive(search, lambda turn: Outcome.FAILED if turn == 76 else outcome_at(turn)) < 50
    assert (search.onset, search.interval) == (None, (76, 77))


def test_thousands_of_turns_and_runs_do_not_underflow():
    turns = range(1, 5001)
    belief = Belief(turns, dict.fromkeys(turns, 1), {3999: Rate(100, 2000), 4000: Rate(1400, 2000)})
    assert belief.interval(0.999) == (4000, 4000)
    assert belief.rates_around(4000) == pytest.approx((0.05, 0.7))
    assert sum(belief.chances.values()) + belief.no_change == pytest.approx(1)
