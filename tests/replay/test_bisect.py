import pytest

from lapse.replay.agents import AgentChoice, choose_agent
from lapse.replay.bisect import bisect, expected_bisect_runs
from lapse.replay.incident import find_incident
from lapse.replay.runner import Runner
from lapse.replay.runs import Narrowed
from tests.replay.incidents import TASK, adds_the_lock, diagnosed, many_prompts, one_prompt, published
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


@pytest.mark.parametrize("limits", [{}, {"jobs": 3}, {"deterministic": False}])
def test_the_estimate_covers_the_runs_that_are_made(tmp_path, limits):
    runner = runner_for(find_incident(diagnosed(many_prompts(30), tmp_path)), weak_to("step-021"), **limits)
    result = bisect(runner)
    assert result.turn == 21
    assert expected_bisect_runs(runner) / 2 < len(result.runs) <= expected_bisect_runs(runner)


def counting(tmp_path, script):
    return agent(
        f"count = open({str(tmp_path / 'runs')!r}, 'a'); count.write('.'); run = count.tell()\n{script}"
    )


def test_a_vote_outlasts_a_stray_run(search, tmp_path):
    flaky = counting(tmp_path, "lock() if ('step-003' in history()) != (run % 5 == 0) else no_lock()")
    result = search(many_prompts(9), flaky, deterministic=False)
    assert (result.turn, result.confidence) == (3, None)


def test_a_lucky_vote_is_caught_by_fresh_runs(search, tmp_path):
    result = search(
        many_prompts(9), counting(tmp_path, "lock() if run <= 2 else no_lock()"), deterministic=False
    )
    assert (result.outcome, result.interval) == ("inconclusive", None)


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
