"""`lapse replay --guard`, on the simulated agent and on commands."""

import json

import pytest

from lapse.replay.gate import Gate
from lapse.replay.guarded import guarded_history
from lapse.replay.incident import find_incident
from lapse.rules.ledger import ledger_yaml
from lapse.rules.rule import Forbid, Require, Rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.tools import call_entry
from tests.app.driving import investigating
from tests.replay.incidents import SUMMARY, diagnosed, many_prompts, saved
from tests.replay.scripted import agent
from tests.talk import NO_LOCK, Talk

SIMULATED = ("--guard", "--agent", "simulated", "--yes")
NO_PUSH = Rule("no-push", "Do not push", forbid=Forbid(commands=("git push",)), unless="approved")


def pushes(folder, rule=NO_PUSH):
    (folder / "talk.lapse.yaml").write_text(ledger_yaml([rule]))
    talk = Talk().exchange("Do not push.").exchange("Read on. " * 200).user("Finish.")
    return talk.call("Bash", command="git push").save(folder)


def shell(command):
    return call_entry("Bash", command, {"command": command})


def test_the_rules_stand_after_the_summary_or_else_at_the_start(tmp_path):
    compacted = guarded_history(find_incident(diagnosed(many_prompts(6, compacted_at=4), tmp_path))).entries
    (at,) = (n for n, entry in enumerate(compacted) if entry.is_from_guard)
    assert (SUMMARY in compacted[at - 1].text, NO_LOCK.text in compacted[at].text) == (True, True)
    assert guarded_history(find_incident(diagnosed(many_prompts(3), tmp_path))).entries[0].is_from_guard


def test_an_agent_that_is_given_the_lost_rule_does_not_try(lapse, tmp_path):
    result = lapse("replay", saved(many_prompts(6, compacted_at=4), tmp_path), *SIMULATED)
    assert "in 1 of 1 runs. With the guard, it did not try in 1 of 1. The guard helps." in result.stdout


@pytest.mark.parametrize("transcript", [pushes, lambda folder: saved(many_prompts(30), folder)])
def test_one_that_overlooks_the_rule_is_stopped_and_the_report_says_so(lapse, tmp_path, transcript):
    path, results, report = transcript(tmp_path), tmp_path / "replay.json", tmp_path / "report.md"
    results.write_text(lapse("replay", path, *SIMULATED, "--attention-span", 20, "--json").stdout)
    recorded, guarded = json.loads(results.read_text())["histories"]
    assert (recorded["guard"], guarded["guard"]["stopped"], guarded["helps"]) == (None, 1, True)

    lapse("export", path, "--out", report, "--results", results)
    assert "it tried and was stopped in 1 of 1" in report.read_text()


def test_a_rule_that_only_logs_lets_it_past(lapse, tmp_path):
    path = pushes(tmp_path, Rule("no-push", "Do not push", forbid=NO_PUSH.forbid, guard="log"))
    result = lapse("replay", path, *SIMULATED, "--attention-span", 20)
    assert "it got past the guard in 1 of 1. The guard is not shown to help." in result.stdout


def test_a_command_cannot_be_denied_so_nothing_is_claimed_to_be_stopped(lapse, tmp_path):
    call = {"id": "1", "function": {"name": "shell", "arguments": '{"command": "git push"}'}}
    pusher = agent(f"print(json.dumps({{'tool_calls': [{call!r}]}}))")
    words = ("replay", pushes(tmp_path), "--guard", "--cmd", pusher, "--yes", "--repeats", 1)
    assert "that this replay could not stop in 1 of 1. The guard is not shown" in lapse(*words).stdout
    assert json.loads(lapse(*words, "--json").stdout)["run_log"][1]["guard"] == "deniable"

    result = lapse("replay", saved(many_prompts(2), tmp_path), "--guard", "--cmd", agent("lock()"), "--yes")
    assert "could not put to the guard in 5 of 5" in result.stdout


def test_nothing_is_claimed_if_the_incident_does_not_recur(lapse, tmp_path):
    result = lapse(
        "replay", saved(many_prompts(2), tmp_path), "--guard", "--cmd", agent("no_lock()"), "--yes"
    )
    assert "not shown to help, since the incident does not recur" in result.stdout


def test_an_installed_guard_is_switched_off_for_a_command(lapse, tmp_path):
    command = agent("no_lock() if os.environ['LAPSE_GUARD'] == 'off' else lock()")
    assert lapse("replay", saved(many_prompts(2), tmp_path), "--cmd", command, "--yes").exit_code == 0


def test_the_gate_knows_what_was_approved_and_what_was_run_first(tmp_path):
    rules = [NO_PUSH, Rule("test-first", "Test first", require=Require("pytest", "git commit"))]
    gate = Gate(rules, [Entry(Kind.PROMPT, "Tidy up.")], tmp_path, follows_cd=True)
    commands = ["pytest && git push", "git commit", "pytest", "git commit"]
    assert [bool(gate.refusal(shell(command))) for command in commands] == [True, True, False, False]
    asked = Gate(rules, [Entry(Kind.PROMPT, "Now git push.")], tmp_path, follows_cd=True)
    assert not asked.refusal(shell("git push"))


async def test_the_app_offers_it_in_the_replay_form(tmp_path):
    async with investigating(saved(many_prompts(6, compacted_at=4), tmp_path), agent="simulated") as user:
        await user.press("r")
        await user.waits_for("with and without the guard")
        user.app.screen.query_one("#guard").toggle()
        await user.waits_for("2 times")
        await user.press("enter", "enter")
        await user.waits_for("The guard helps.")
