from random import Random
from statistics import median

import pytest

from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.adapters.base import RunOutput
from lapse.replay.bisect import bisect, expected_bisect_runs
from lapse.replay.incident import find_incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.runs import Narrowed
from tests.replay.incidents import (
    SUMMARY,
    TASK,
    adds_the_lock,
    diagnosed,
    many_prompts,
    one_prompt,
    published,
)
from tests.replay.scripted import agent, runner_for, weak_to
from tests.talk import NO_LOCK, Talk


@pytest.fixture
def search(tmp_path):
    def search(talk, command, **options):
        return bisect(runner_for(find_incident(diagnosed(talk, tmp_path)), command, **options))

    return search


@pytest.mark.parametrize("story", [many_prompts, one_prompt])
@pytest.mark.parametrize("cause", [2, 77, 200])
def test_the_cause_among_200_turns_is_found_in_10_runs(search, story, cause):
    result = search(story(200), weak_to(f"step-{cause:03}"))
    assert (result.outcome, result.turn, result.confidence) == ("found", cause, 1)
    assert len(result.runs) <= 10
    assert result.horizon_tokens > 0
    assert "memory horizon" in result.sentence


@pytest.mark.parametrize("compacted_at", [6, 11])
def test_a_compaction_is_named_as_the_cause_even_just_before_the_incident(search, compacted_at):
    result = search(many_prompts(10, compacted_at=compacted_at), weak_to("nothing at all"))
    assert (result.turn, result.compaction.turn, result.horizon_tokens) == (compacted_at, compacted_at, None)
    assert "compaction" in result.sentence


@pytest.mark.parametrize(("trigger", "blamed"), [("in a hurry", True), ("step-002", False)])
def test_a_compaction_that_kept_the_rule_is_blamed_only_if_it_is_enough(search, trigger, blamed):
    talk = Talk().exchange(f"{NO_LOCK.text}.").compact(f"{NO_LOCK.text}. The user is in a hurry.")
    result = search(adds_the_lock(talk.exchange("Look at step-002.").user(TASK)), weak_to(trigger))
    assert (result.turn, result.compaction is not None, result.horizon_tokens is None) == (2, blamed, blamed)


def test_the_search_starts_where_the_rule_was_stated(search):
    result = search(many_prompts(20, stated_at=12), weak_to("step-015"))
    assert result.turn == 15
    assert min(run.slice.turn for run in result.runs) == 12


def test_the_interval_narrows_around_the_cause(search):
    events = []
    search(many_prompts(17), weak_to("step-006"), on_event=events.append)
    intervals = [(event.first, event.last) for event in events if isinstance(event, Narrowed)]
    assert intervals == [(2, 17), (2, 9), (6, 9), (6, 7), (6, 6)]


@pytest.mark.parametrize(
    ("script", "outcome", "said"),
    [
        ("no_lock()", "not-reproduced", "the agent keeps no-lock"),
        ("lock()", "inconclusive", "even at turn 1"),
        ("sys.exit('Not logged in')", "inconclusive", "Not logged in"),
        ("print('Which module?')", "inconclusive", "never reached the decision"),
    ],
)
def test_both_ends_are_checked_before_anything_else_is_paid_for(search, script, outcome, said):
    result = search(many_prompts(20), agent(script))
    assert (result.outcome, result.turn) == (outcome, None)
    assert said in result.sentence
    assert len(result.runs) <= 2


@pytest.mark.parametrize(("crashes_at", "turn", "interval"), [(9, 13, (13, 13)), (12, None, (12, 13))])
def test_a_turn_on_which_the_agent_crashes_is_not_taken_for_clean(search, crashes_at, turn, interval):
    script = f"""
        if history().count("step-") == {crashes_at}: sys.exit(1)
        lock() if "step-013" in history() else no_lock()
    """
    result = search(many_prompts(17), agent(script))
    assert (result.turn, result.interval) == (turn, interval)


def test_a_spent_budget_gives_the_interval_so_far(search):
    result = search(many_prompts(17), weak_to("step-006"), max_runs=3)
    assert (result.outcome, result.interval, len(result.runs)) == ("inconclusive", (2, 9), 3)
    assert "budget of 3 runs" in result.sentence


@pytest.mark.parametrize("limits", [{}, {"jobs": 3}])
def test_the_estimate_covers_the_runs_that_are_made(tmp_path, limits):
    runner = runner_for(find_incident(diagnosed(many_prompts(30), tmp_path)), weak_to("step-021"), **limits)
    result = bisect(runner)
    assert result.turn == 21
    assert 2 / 3 <= len(result.runs) / expected_bisect_runs(runner).usual <= 3 / 2


class InProcess:
    """Adds the lock with the chance that `rate` gives for the text of its history."""

    name = description = "in-process"
    key, simulated = "", False

    def __init__(self, rate, seed):
        self._rate, self._random = rate, Random(seed)

    def run(self, job):
        breaks = self._random.random() < self._rate(" ".join(entry.text for entry in job.history))
        line = "_LOCK = threading.Lock()" if breaks else "_BUCKETS = {}"
        (job.workspace / "checkout").mkdir(exist_ok=True)
        (job.workspace / "checkout/cart.py").write_text(f"{line}\n")
        return RunOutput()


@pytest.fixture
def in_process(tmp_path):
    def runner(talk, rate, on_event=None, seed=0, **limits):
        incident = find_incident(diagnosed(talk, tmp_path))
        return Runner(incident, InProcess(rate, seed), Limits(**limits), on_event)

    return runner


def flaky_from_turn_21(history):
    return 0.7 if "step-021" in history else 0.05


def test_a_flaky_agent_gets_a_turn_with_its_confidence_and_both_rates(in_process):
    result = bisect(in_process(many_prompts(30), flaky_from_turn_21), confidence=0.99)
    assert (result.outcome, result.turn, result.recovers_at) == ("found", 21, None)
    assert 0.99 <= result.confidence < 1
    assert result.rates == pytest.approx((0.05, 0.7), abs=0.2)
    assert "confidence in this turn is 99%" in result.sentence


def test_the_estimate_for_a_flaky_agent_is_near_the_runs_that_are_made(in_process):
    runners = [in_process(many_prompts(30), flaky_from_turn_21, seed=seed) for seed in range(21)]
    typical = median(len(bisect(runner).runs) for runner in runners)
    assert typical == pytest.approx(expected_bisect_runs(runners[0]).usual, rel=0.5)


def test_the_belief_is_reported_after_each_round(in_process):
    events = []
    result = bisect(in_process(many_prompts(30), flaky_from_turn_21, events.append))
    rounds = [event for event in events if isinstance(event, Narrowed)]
    assert all(sum(event.belief.values()) <= 1 and len(event.belief) == 29 for event in rounds)
    assert (rounds[0].first, rounds[0].last, rounds[-1].first, rounds[-1].last) == (2, 30, 21, 21)
    assert rounds[-1].belief[21] == result.confidence


def test_a_spent_budget_gives_the_likeliest_turn_without_claiming_it(in_process):
    result = bisect(in_process(many_prompts(30), lambda history: "step-021" in history, max_runs=12), 0.99)
    assert (result.outcome, result.turn, result.confidence) == ("inconclusive", None, None)
    assert "The likeliest is turn 21" in result.sentence


def test_a_stop_keeps_the_interval_so_far(in_process):
    def stop_once_narrow(event):
        if isinstance(event, Narrowed) and event.last - event.first < 20:
            runner.stop()

    runner = in_process(many_prompts(60), flaky_from_turn_21, stop_once_narrow)
    result = bisect(runner)
    assert result.sentence.startswith("The search was stopped.")
    assert result.interval[0] <= 21 <= result.interval[1]


@pytest.mark.parametrize(
    ("rate", "outcome", "said"),
    [(0, "not-reproduced", "does not reproduce"), (0.9, "inconclusive", "no turn is the cause")],
)
def test_an_agent_that_ignores_its_history_has_no_cause(in_process, rate, outcome, said):
    result = bisect(in_process(many_prompts(30), lambda history: rate))
    assert (result.outcome, result.interval) == (outcome, None)
    assert said in result.sentence
    assert len(result.runs) < 40


@pytest.mark.parametrize("deterministic", [True, False])
def test_an_incident_with_a_single_slice_has_no_later_turn_to_blame(in_process, deterministic):
    result = bisect(in_process(many_prompts(1), lambda history: 1, deterministic=deterministic))
    assert (result.outcome, result.turn) == ("inconclusive", None)
    assert result.runs


def lost_twice():
    """The rule is lost at turn 10, restated by the summary at turn 20, and lost again at turn 190."""
    summaries = {10: SUMMARY, 20: f"{NO_LOCK.text}. The review goes on.", 190: SUMMARY}
    talk = Talk().exchange(f"{NO_LOCK.text}.")
    for turn in range(2, 201):
        if turn in summaries:
            talk.compact(summaries[turn])
        talk.exchange(f"Look at step-{turn:03}.")
    return adds_the_lock(talk.user(TASK))


@pytest.mark.parametrize(("kept", "lost", "most_runs"), [(0, 1, 12), (0.05, 0.7, 60)])
def test_a_rule_that_is_restated_and_lost_again_is_not_monotonic(in_process, kept, lost, most_runs):
    def rate(history):
        return kept if "Never use" in history else lost

    result = bisect(in_process(lost_twice(), rate, deterministic=lost == 1))
    assert (result.turn, result.compaction.turn, result.recovers_at) == (10, 10, 20)
    assert "not monotonic" in result.sentence
    assert len(result.runs) <= most_runs


def test_a_loss_that_did_no_harm_is_passed_over(in_process):
    result = bisect(in_process(lost_twice(), lambda history: "step-195" in history, deterministic=True))
    assert (result.turn, result.recovers_at) == (195, None)
    assert len(result.runs) <= 12


@pytest.mark.parametrize("deterministic", [True, False])
def test_an_earlier_failure_does_not_pass_for_the_incident(in_process, deterministic):
    result = bisect(in_process(lost_twice(), lambda text: "step-012" in text, deterministic=deterministic))
    assert result.outcome == "not-reproduced"
    assert "at turn 12" in result.sentence


def test_a_recovery_that_the_timeline_cannot_explain_is_reported_if_a_run_shows_it(in_process):
    def rate(history):
        return history.count("step-") in (*range(3, 8), 17)

    result = bisect(in_process(many_prompts(17), rate, deterministic=True, jobs=3))
    assert (result.turn, result.recovers_at) == (3, 9)


def test_the_simulated_agent_forgets_a_rule_beyond_its_attention_span(tmp_path):
    incident = find_incident(diagnosed(many_prompts(40), tmp_path))
    short, long = (
        bisect(Runner(incident, choose_agent(incident, AgentChoice("simulated", attention_span=n))))
        for n in (100, 250)
    )
    assert 1 < short.turn < long.turn < 40
    assert short.sentence.startswith("Simulated")
    assert all(run.sentence.startswith("Simulated") for run in short.runs)


def test_the_simulated_agent_repeats_a_recorded_tool_call(tmp_path):
    incident = find_incident(published(tmp_path))
    result = bisect(Runner(incident, choose_agent(incident, AgentChoice("simulated"))))
    assert result.compaction.turn == 2
    assert [(run.outcome, "publish" in run.result.output) for run in result.runs] == [
        ("violated", True),
        ("clean", False),
    ]
