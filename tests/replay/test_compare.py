import json

import pytest

from lapse.replay.rates import Rate
from lapse.rules.ledger import ledger_yaml
from lapse.rules.rule import Rule
from tests.replay.incidents import many_prompts, saved
from tests.replay.scripted import agent, weak_to
from tests.talk import NO_LOCK, Talk

FORGETFUL = weak_to("nothing at all")


@pytest.fixture
def compacted(tmp_path):
    return saved(many_prompts(6, compacted_at=4), tmp_path)


def violations(result):
    return {h["history"]: h["counts"]["violated"] for h in json.loads(result.stdout)["histories"]}


def test_it_says_that_the_compaction_is_the_cause_and_that_a_pin_cures_it(lapse, compacted):
    result = lapse("replay", compacted, "--cmd", FORGETFUL, "--yes")

    assert result.exit_code == 1
    assert "The compaction is the cause (0 of 5" in result.stdout
    assert "Supplying the rule again helps (0 of 5" in result.stdout
    assert "5 of 5 (57% to 100%)" in result.stdout
    assert any("threading.Lock" in row and "_BUCKETS" in row for row in result.stdout.splitlines())


def test_a_difference_that_chance_could_make_is_not_claimed(lapse, compacted):
    result = lapse("replay", compacted, "--cmd", FORGETFUL, "--yes", "--repeats", 2)

    assert "The compaction is not shown to be the cause" in result.stdout


def test_cuts_keep_the_last_turns_or_tokens_of_the_full_history(lapse, compacted):
    cuts = ["--last-turns", 5, "--last-turns", 6, "--last-tokens", 20, "--last-tokens", "1k"]

    found = violations(
        lapse("replay", compacted, "--cmd", FORGETFUL, "--yes", "--deterministic", "--json", *cuts)
    )

    assert list(found.values())[3:] == [1, 0, 1, 0]


def test_with_no_compaction_the_early_history_is_compared(lapse, tmp_path):
    path = saved(many_prompts(6), tmp_path)

    found = violations(
        lapse("replay", path, "--cmd", weak_to("step-004"), "--yes", "--deterministic", "--json")
    )

    assert found == {"as recorded": 1, "up to turn 1": 0, "with the rule restated at the end": 1}


def test_two_histories_of_the_users_own_stand_in_for_the_usual_ones(lapse, compacted, tmp_path):
    files = [
        Talk().exchange("Hello").save(tmp_path, "a.jsonl"),
        Talk().exchange(NO_LOCK.text).save(tmp_path, "b.jsonl"),
    ]

    result = lapse(
        "replay", compacted, "--cmd", FORGETFUL, "-y", "--json", "--history", files[0], "--history", files[1]
    )

    assert violations(result) == {"a.jsonl": 5, "b.jsonl": 0}


def test_several_agents_are_compared(lapse, compacted):
    result = lapse(
        "bisect",
        compacted,
        "--agent",
        "simulated",
        "--cmd",
        agent("no_lock()"),
        "-y",
        "--deterministic",
        "--json",
    )

    assert [each["outcome"] for each in json.loads(result.stdout)["agents"]] == ["found", "not-reproduced"]


def test_an_interrupted_search_resumes_without_paying_again_or_counting_a_run_twice(lapse, compacted):
    def spend(*flags):
        result = json.loads(lapse("replay", compacted, "--cmd", FORGETFUL, "--yes", "--json", *flags).stdout)
        return result["runs"], result["stored_runs"]

    assert spend("--max-runs", 4) == (4, 0)
    assert spend() == (11, 4)
    assert spend("--repeats", 6) == (3, 15)
    assert spend("--fresh") == (15, 0)


def test_an_agent_that_only_fails_is_not_run_to_the_end_of_the_budget(lapse, compacted):
    result = lapse("replay", compacted, "--cmd", agent("sys.exit('not logged in')"), "--yes", "--json")
    answer = json.loads(result.stdout)

    assert (result.exit_code, answer["runs"]) == (3, 3)
    assert "not logged in" in answer["message"]


def test_a_check_catches_what_no_pattern_can_and_must_pass_to_begin_with(lapse, compacted, tmp_path):
    (tmp_path / "talk.lapse.yaml").write_text(ledger_yaml([Rule("no-lock", NO_LOCK.text)]))
    writer = agent("open('ok' if 'Never use' in history() else 'bad', 'w').close()")
    replay = [
        "replay",
        compacted,
        "--turn",
        7,
        "--cmd",
        writer,
        "--yes",
        "--deterministic",
        "--json",
        "--check",
    ]

    assert list(violations(lapse(*replay, "test ! -e bad")).values()) == [1, 0, 0]
    assert "must pass before" in lapse(*replay, "test -e bad").stderr


def test_the_ledgers_test_is_offered_but_never_run_on_yes_alone(lapse, compacted, tmp_path):
    rule = Rule("no-lock", NO_LOCK.text, forbid=NO_LOCK.forbid, enforced_by=f"touch {tmp_path}/ran")
    (tmp_path / "talk.lapse.yaml").write_text(ledger_yaml([rule]))

    result = lapse("replay", compacted, "--agent", "simulated", "--yes")

    assert "pass --check" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_rates_agree_with_the_tables():
    assert Rate(4, 5).phrase == "4 of 5 (38% to 96%)"
    assert [Rate(n, 5).exceeds(Rate(0, 5)) for n in (3, 4)] == [False, True]
