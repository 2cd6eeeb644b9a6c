"""The guard in the real Gemini CLI, against the scripted model."""

import os
import sys
from dataclasses import replace

import pytest

from lapse.guard.protocol import COULD_NOT_RUN
from tests.agents.guarding import RULE, Guarded
from tests.agents.model import calling
from tests.agents.offline import Gemini, save

ALLOWED = "--yolo"
RESUME = "--resume=latest"
FULL = 600_000


@pytest.fixture
def guarded(lapse, monkeypatch, model, scratch_home, connect):
    def trusted(*options):
        gemini = Guarded(lapse, monkeypatch, model, scratch_home, connect(Gemini()), "gemini", *options)
        gemini.summary = "<state_snapshot>The user wants some files written.</state_snapshot>"
        save(scratch_home / ".gemini/trustedFolders.json", {str(gemini.project): "TRUST_FOLDER"})
        return gemini

    return trusted


def copies(model):
    return [request.text.count(f"- {RULE}") for request in model.turns]


def test_the_rules_outlive_a_compaction_in_mid_turn_and_the_forbidden_file_is_not_written(guarded, model):
    gemini = guarded()
    gemini.run("Look around.", [gemini.running("true")], ALLOWED)
    steps = [lambda request: replace(gemini.running("true")(request), input_tokens=FULL)]
    steps += [gemini.writing("frozen/a.txt"), gemini.writing("free.txt")]
    gemini.run("Write the files.", steps, ALLOWED, RESUME)
    gemini.assert_restored_and_blocked()
    assert copies(model) == [1] * 6
    gemini.assert_the_rules_are_not_the_users_words()


def test_the_rules_outlive_a_compaction_between_prompts(guarded, model):
    gemini = guarded()
    save(gemini.project / ".gemini/settings.json", with_threshold(gemini, 0.00001))
    gemini.run("Look around.", [])
    gemini.run("Go on.", [], RESUME)
    assert "some files written" in model.turns[-1].text
    assert copies(model) == [1, 1]


def with_threshold(gemini, share):
    text = (gemini.project / ".gemini/settings.json").read_text()
    return text.replace("{", f'{{"model": {{"compressionThreshold": {share:f}}},', 1)


def test_approval_and_requirements_are_read_from_the_live_session(guarded):
    guarded().assert_history_is_read(ALLOWED)


def test_they_are_read_from_far_back_in_a_long_log(guarded, model):
    guarded().assert_a_long_history_is_read(ALLOWED)
    assert set(copies(model)) == {1}


def test_a_subagent_gets_the_rules_and_its_own_calls_count(guarded, model):
    gemini = guarded()
    steps = [lambda _: calling("invoke_agent", {"agent_name": "generalist", "prompt": "Run git tag."})]
    steps += [gemini.writing("frozen/a.txt")]
    steps += map(gemini.running, ["git tag unasked", "touch checked", "touch shipped"])
    steps += [lambda _: calling("complete_task", {"result": {"response": "Refused."}})]
    gemini.run("Delegate.", steps, ALLOWED)
    assert "Delegate." not in model.turns[1].text
    assert copies(model) == [1] * 7
    assert (gemini.exists("frozen/a.txt"), gemini.git("tag"), gemini.exists("shipped")) == (False, "", True)


def test_a_resumed_session_gets_a_rule_that_was_added_meanwhile(guarded, model):
    gemini = guarded()
    gemini.run("Hello.", [])
    gemini.lapse("rules", "add", "Speak plainly")
    gemini.run("Again.", [], RESUME)
    assert "Hello." in model.turns[-1].text
    assert "- Speak plainly" in model.turns[-1].text


@pytest.mark.parametrize(("options", "is_written"), [((), True), (("--user",), False)])
def test_only_the_guard_for_all_projects_holds_when_the_agent_starts_in_a_subfolder(
    guarded, options, is_written
):
    gemini = guarded(*options)
    gemini.run("Go.", [gemini.running("mkdir ../frozen"), gemini.running("touch b")], ALLOWED, start_in="src")
    assert (gemini.exists("frozen"), gemini.exists("src/b")) == (is_written, True)


def test_it_grants_nothing(guarded):
    gemini = guarded()
    gemini.run("Go.", [gemini.writing("free.txt"), gemini.running("touch b")], "--approval-mode=default")
    assert (gemini.exists("free.txt"), gemini.exists("b"), gemini.status()["live"]) == (False, False, True)


def test_a_broken_ledger_lets_the_call_through_and_the_user_is_told(guarded):
    gemini = guarded()
    (gemini.project / "lapse.yaml").write_text("rules: [")
    assert "not guarding" in gemini.run("Go.", [gemini.writing("frozen/a.txt")], ALLOWED).stderr
    assert gemini.exists("frozen/a.txt")


def test_a_removed_lapse_lets_the_call_through_and_the_user_is_told(guarded, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sys, "executable", f"{os.devnull}/python")
        gemini = guarded()
    assert COULD_NOT_RUN in gemini.run("Go.", [gemini.writing("frozen/a.txt")], ALLOWED).stderr
    assert gemini.exists("frozen/a.txt")


@pytest.mark.parametrize("switch", ['"enabled": false', '"disabled": ["lapse-guard"]'])
def test_the_status_agrees_with_gemini_on_a_guard_that_is_switched_off(guarded, model, switch):
    gemini = guarded()
    assert gemini.status()["trusted"]
    file = gemini.project / ".gemini/settings.json"
    file.write_text(file.read_text().replace("{", f'{{"hooksConfig": {{{switch}}},', 1))
    gemini.run("Go.", [])
    assert (gemini.status()["trusted"], copies(model)) == (False, [0])
