import re
from itertools import pairwise
from random import Random

import pytest

from lapse.errors import LapseError
from lapse.replay.adapters.base import RunOutput
from lapse.replay.incident import find_incident
from lapse.replay.minimize import expected_minimize_runs, minimize
from lapse.replay.minimize.binary_reduce import binary_reduce
from lapse.replay.minimize.noisy_reduce import Noise, noisy_reduce
from lapse.replay.runner import Limits, Runner
from lapse.replay.runs import Conclusion, RunFinished, Shrunk
from lapse.replay.slices import paired
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from tests.replay.incidents import SUMMARY, TASK, adds_the_lock, diagnosed, many_prompts, one_prompt
from tests.talk import NO_LOCK, Talk, texts, use


class Weak:
    """Adds the lock, at the first rate, if its history lacks the rule or holds every trigger."""

    name = description = "weak"
    key = code = ""
    simulated = False

    def __init__(self, *triggers, rates=(1, 0), seed=0):
        self.triggers, self.rates, self.random, self.histories = triggers, rates, Random(seed), []

    def run(self, job):
        self.histories.append(job.history)
        seen = "\n".join(texts(job.history))
        weak = NO_LOCK.text not in seen or (self.triggers and all(t in seen for t in self.triggers))
        line = "L = threading.Lock()" if self.random.random() < self.rates[not weak] else "L = {}"
        return RunOutput(
            (Entry(Kind.REPLY, f"--- /dev/null\n+++ b/checkout/cart.py\n@@ -0,0 +1 @@\n+{line}\n"),)
        )


@pytest.fixture
def runner_of(tmp_path):
    def make(talk, agent, on_event=None, **limits):
        incident = find_incident(diagnosed(talk, tmp_path))
        return Runner(incident, agent, Limits(**{"deterministic": True} | limits), on_event)

    return make


@pytest.mark.parametrize("seed", range(40))
def test_sifting_leaves_just_what_is_needed(seed):
    random = Random(seed)
    units = range(random.randint(0, 300))
    needed = sorted(random.sample(units, min(len(units), random.choice([0, 1, 2, 5, 300]))))
    assert binary_reduce(units, set(needed).issubset) == needed


def test_needed_units_side_by_side_cost_one_question_each():
    asked = []
    binary_reduce(range(200), lambda kept: asked.append(kept) or len(kept) >= 50)
    assert len(asked) <= 50 + 20


def test_two_of_200_exchanges_stay_with_the_rule(runner_of):
    events = []
    runner = runner_of(many_prompts(200, stated_at=20), Weak("step-077", "step-150"), events.append)
    result = minimize(runner)
    assert (result.outcome, result.minimal, result.turns) == (Conclusion.FOUND, True, (20, 77, 150))
    assert len(runner.runs) <= 35
    assert abs(expected_minimize_runs(runner).usual - len(runner.runs)) <= 5
    assert set(result.control.entries) < set(result.slice.entries)
    assert len(result.control.entries) == 4
    sizes = [len(event.turns) for event in events if isinstance(event, Shrunk)]
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-1]) == (200, 3)


def test_a_lost_rule_keeps_its_summary_and_the_control_adds_the_rule(runner_of):
    result = minimize(runner_of(many_prompts(30, compacted_at=10), Weak()))
    assert result.confirmed
    assert texts(result.slice.entries) == [SUMMARY]
    assert texts(result.control.entries) == [SUMMARY, f"Standing rule: {NO_LOCK.text}"]


def test_turns_go_from_within_one_exchange(runner_of):
    result = minimize(runner_of(one_prompt(60), Weak("step-007", "step-041")))
    assert result.confirmed
    assert result.turns == (7, 41)


def test_large_results_are_cut_down_to_what_matters(runner_of):
    noise = "nothing of note\n" * 2000
    talk = Talk().user(f"{TASK} {NO_LOCK.text}.").call("Read", result=f"head-word\n{noise}", file_path="a")
    talk.call("Read", result=f"{noise}middle-word\n{noise * 2}", file_path="b")
    result = minimize(runner_of(adds_the_lock(talk), Weak("head-word", "middle-word")))
    first, second = (entry for entry in result.slice.entries if entry.kind is Kind.RESULT)
    assert result.confirmed
    assert first.size < 500
    assert second.size <= 2000


@pytest.mark.parametrize("seed", range(8))
def test_every_proposal_is_a_valid_conversation(runner_of, seed):
    random, talk = Random(seed), Talk()
    for number in range(8):
        talk.user(f"Look at <{number}>." + f" {NO_LOCK.text}." * (number == 2))
        for step in range(random.randint(0, 3)):
            ids = [f"c{number}-{step}-{n}" for n in range(random.randint(1, 3))]
            talk.reply("Reading.", *(use(call, "Read", file_path="a") for call in ids), stop="tool_use")
            for call in ids:
                talk.result(call, f"<{call}>")
        talk.reply(f"<done {number}>")
    marks = re.findall(r"<(?:c|done )[\d-]+>", adds_the_lock(talk.user(TASK)).text())
    agent = Weak(*random.sample(marks, 3), "<5>")
    assert minimize(runner_of(talk, agent)).confirmed
    for history in agent.histories:
        assert paired(history) == tuple(history)
        assert history[0].kind not in FROM_MODEL
        assert not any(a.opens_exchange and b.opens_exchange for a, b in pairwise(history))
        assert any(NO_LOCK.text in text for text in texts(history))


def test_a_flaky_agent_never_loses_the_cause_and_mostly_ends_minimal(runner_of):
    agents = [Weak("step-005", "step-014", rates=(0.7, 0.05), seed=seed) for seed in range(5)]
    results = [minimize(runner_of(many_prompts(20), a, deterministic=False, max_runs=200)) for a in agents]
    assert all({1, 5, 14} <= set(result.turns) for result in results)
    assert sum(result.confirmed and result.turns == (1, 5, 14) for result in results) >= 4
    assert all(result.rate.tested == result.control_rate.tested >= 5 for result in results)


def test_a_violation_too_rare_to_search_with_is_explained(runner_of):
    agent = Weak("step-001")
    always = agent.run
    agent.run = lambda job: Weak().run(job) if agent.histories else always(job)
    result = minimize(runner_of(many_prompts(5), agent, deterministic=False))
    assert (result.outcome, result.slice) == (Conclusion.INCONCLUSIVE, None)
    assert "only 1 of 16 runs" in result.sentence


def test_an_agent_that_ignores_its_history_is_not_confirmed(runner_of):
    result = minimize(runner_of(many_prompts(20), Weak(rates=(1, 1))))
    assert result.outcome is Conclusion.INCONCLUSIVE
    assert "do not tell the two apart" in result.sentence


def test_an_original_that_does_not_reproduce_is_explained(runner_of):
    runner = runner_of(many_prompts(20), Weak())
    result = minimize(runner)
    assert (result.outcome, result.slice, len(runner.runs)) == (Conclusion.NOT_REPRODUCED, None, 1)


def test_an_agent_that_fails_is_no_evidence(runner_of):
    agent = Weak()
    agent.run = lambda job: RunOutput(failure="it is not logged in")
    result = minimize(runner_of(many_prompts(5), agent))
    assert result.outcome is Conclusion.INCONCLUSIVE
    assert "not logged in" in result.sentence


def test_a_small_budget_keeps_runs_back_for_the_confirmation(runner_of):
    runner = runner_of(many_prompts(200), Weak("step-020", "step-050"), max_runs=8)
    result = minimize(runner)
    assert result.confirmed
    assert not result.minimal
    assert "--max-runs" in result.sentence
    assert len(runner.runs) == 8
    assert {20, 50} < set(result.turns)
    assert len(result.turns) < 100


@pytest.mark.parametrize("how", ["stop", "interrupt"])
def test_a_stop_returns_the_best_so_far_as_unconfirmed(runner_of, how):
    def on_event(event):
        if isinstance(event, RunFinished) and event.run.number == 5:
            if how == "interrupt":
                raise KeyboardInterrupt
            runner.stop()

    runner = runner_of(many_prompts(200), Weak("step-020", "step-050"), on_event)
    result = minimize(runner)
    assert result.outcome is Conclusion.INCONCLUSIVE
    assert "unconfirmed" in result.sentence
    assert len(runner.runs) == 5
    assert {20, 50} < set(result.turns)
    assert len(result.turns) < 200


def test_an_incident_with_no_history_is_refused(runner_of):
    with pytest.raises(LapseError, match="none to shrink"):
        minimize(runner_of(adds_the_lock(Talk().user(TASK)), Weak()))


@pytest.mark.parametrize("seed", range(20))
def test_noisy_sifting_of_a_steady_agent_leaves_just_what_is_needed(seed):
    random = Random(seed)
    units = range(random.randint(0, 60))
    needed = sorted(random.sample(units, min(len(units), random.choice([0, 1, 2, 5, 60]))))
    known = []

    def run(kept):
        return [set(needed).issubset(kept)]

    assert noisy_reduce(units, run, known.append, Noise(), suspects=random.randint(0, 3)) == needed
    assert all(set(needed).issubset(kept) for kept in known)


@pytest.mark.parametrize("deterministic", [True, False])
def test_a_lead_is_tried_first(runner_of, deterministic):
    def runs_with(remark):
        talk = Talk().exchange(f"{NO_LOCK.text}.")
        for turn in range(2, 60):
            talk.exchange(f"Look at step-{turn:03}." + remark * (turn == 40))
        runner = runner_of(adds_the_lock(talk.user(TASK)), Weak("step-040"), deterministic=deterministic)
        assert minimize(runner).turns == (1, 40)
        return len(runner.runs)

    assert runs_with(" It is in cart.py.") <= runs_with("") - 4


def test_the_estimate_follows_the_cause(runner_of):
    runner = runner_of(many_prompts(60, compacted_at=10), Weak())
    minimize(runner)

    assert expected_minimize_runs(runner).usual == len(runner.runs) == 4
