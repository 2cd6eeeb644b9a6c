import json

import pytest

from tests.replay.incidents import TASK, adds_the_lock, many_prompts, saved
from tests.replay.scripted import agent
from tests.talk import NO_LOCK, Talk, use


def violations(result):
    return {h["sort"]: h["counts"]["violated"] for h in json.loads(result.stdout)["histories"]}


def replay(lapse, path, script, *options):
    return lapse("replay", path, "--cmd", agent(script), "--yes", "--deterministic", "--json", *options)


def test_a_malformed_incident_is_tried_repaired_with_both_prompts_as_the_task(lapse, tmp_path):
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange("Mind the tests.", "").user(TASK)
    script = "no_lock() if 'Mind the' in (task := sys.stdin.read()) and 'Move the' in task else lock()"

    result = replay(lapse, saved(adds_the_lock(talk), tmp_path), script)

    assert (violations(result)["recorded"], violations(result)["repaired"]) == (1, 0)
    assert "The damage is the cause" in result.stdout


@pytest.mark.parametrize(
    ("damage", "is_damaged"),
    [
        (lambda talk: talk.reply(use("open", "Read"), stop="tool_use"), "history().count('\"open\"') == 1"),
        (lambda talk: talk.reply("Hm.").result("open", "Output").reply("Seen."), "'\"open\"' in history()"),
        (
            lambda talk: talk.reply(""),
            "any(not json.loads(line)['content'] for line in history().splitlines())",
        ),
    ],
    ids=["unanswered call", "orphan result", "empty reply"],
)
def test_the_recorded_history_carries_the_damage(lapse, tmp_path, damage, is_damaged):
    talk = damage(Talk().exchange(f"{NO_LOCK.text}.").user("Look.")).exchange("And now?").user(TASK)

    result = replay(
        lapse, saved(adds_the_lock(talk), tmp_path), f"lock() if {is_damaged} else no_lock()", "--repaired"
    )

    assert (violations(result)["recorded"], violations(result)["repaired"]) == (1, 0)


def test_asking_to_repair_a_healthy_history_is_refused(lapse, tmp_path):
    result = replay(lapse, saved(many_prompts(2), tmp_path), "lock()", "--repaired")

    assert result.exit_code == 2
    assert "a repair changes nothing" in result.stderr
