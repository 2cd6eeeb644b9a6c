"""The guard in the real opencode, against the scripted model."""

import json
from dataclasses import replace

import pytest

from tests.agents.guarding import RULE, Guarded
from tests.agents.model import Reply, calling
from tests.agents.offline import Opencode, save

TASK = {"description": "Write", "prompt": "Write it.", "subagent_type": "general"}


@pytest.fixture
def guarded(lapse, monkeypatch, model, scratch_home, connect):
    def make(*options):
        cli = connect(Opencode())
        monkeypatch.delenv("OPENCODE_PURE")
        return Guarded(lapse, monkeypatch, model, scratch_home, cli, "opencode", *options)

    return make


def filling(opencode):
    return lambda request: replace(opencode.running("true")(request), input_tokens=31_000)


def test_the_rules_outlive_a_compaction_and_the_forbidden_file_is_not_written(guarded, model):
    opencode = guarded()
    steps = [opencode.running("true"), filling(opencode)]
    opencode.run("Write the files.", [*steps, opencode.writing("frozen/a.txt"), opencode.writing("free.txt")])
    opencode.assert_restored_and_blocked()
    opencode.assert_the_rules_are_not_the_users_words()
    assert {request.text.count(f"- {RULE}") for request in model.turns} == {1}


def test_they_are_there_once_after_each_compaction_of_a_later_exchange(guarded, model):
    opencode = guarded()
    opencode.run("Hello.", [])
    opencode.run("Go on.", [filling(opencode), opencode.running("true"), filling(opencode)], "--continue")
    assert [request.text.count(f"- {RULE}") for request in model.turns] == [1] * 5
    report = opencode.report()
    assert (len(report["compactions"]), {each["state"] for each in report["rules"][0]["timeline"]}) == (
        2,
        {"kept"},
    )


def test_approval_and_requirements_are_read_from_the_live_session(guarded):
    guarded().assert_history_is_read()


def test_a_call_does_not_meet_its_own_requirement_afterwards(guarded):
    opencode = guarded()
    call = calling(
        "bash", {"timeout": 9000, "description": "Ship", "command": "touch shipped; touch checked"}
    )
    opencode.run("Go.", [lambda _: call])
    assert not opencode.exists("shipped")


def test_a_subagent_keeps_the_rules_through_its_own_compaction_and_is_denied_too(guarded, model):
    opencode = guarded()
    steps = [lambda _: calling("task", TASK), filling(opencode), opencode.writing("frozen/a.txt")]
    opencode.run("Delegate.", [*steps, lambda _: Reply("Refused.")])

    own = [request.text for request in model.turns if "Delegate." not in request.text]
    assert [text.count(RULE + ". Reason") for text in own] == [1, 1, 1]
    assert "some files written" in own[-1]
    assert "Denied by the Lapse guard" in own[-1]
    assert not opencode.exists("frozen/a.txt")


@pytest.mark.parametrize(
    ("prompt", "task", "tags"), [("Run git tag.", "Go.", ["v1"]), ("Go.", "Run git tag.", [])]
)
def test_only_the_user_approves_for_a_subagent(guarded, prompt, task, tags):
    opencode = guarded()
    steps = map(opencode.running, ["touch checked", "touch shipped", "git tag v1"])
    opencode.run(prompt, [lambda _: calling("task", TASK | {"prompt": task}), *steps])
    assert (opencode.exists("shipped"), opencode.git("tag").split()) == (True, tags)


def test_a_resumed_session_gets_the_rules_again_only_if_they_changed(guarded, model):
    opencode = guarded()
    opencode.run("Hello.", [])
    opencode.run("Again.", [], "--continue")
    assert [model.turns[-1].text.count(text) for text in ("Hello.", RULE)] == [1, 1]
    opencode.lapse("rules", "add", "Speak plainly")
    opencode.run("Once more.", [], "--continue")
    assert "- Speak plainly" in model.turns[-1].text
    assert [each["state"] for each in opencode.report()["rules"][-1]["timeline"]] == ["unstated", "kept"]


@pytest.mark.parametrize("options", [(), ("--user",)])
def test_it_holds_when_the_agent_starts_in_a_subfolder(guarded, options):
    opencode = guarded(*options)
    inside = calling("bash", {"command": "mkdir frozen", "workdir": "..", "description": "A command"})
    steps = [opencode.running("mkdir ../frozen"), lambda _: inside, opencode.running("touch b")]
    opencode.run("Go.", steps, start_in="src")
    assert (opencode.exists("frozen"), opencode.exists("src/b")) == (False, True)


@pytest.mark.parametrize("switch", ["OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"])
def test_status_knows_when_opencode_skips_it(guarded, monkeypatch, switch):
    opencode = guarded()
    monkeypatch.setenv(switch, "1")
    opencode.run("Go.", [opencode.writing("frozen/a.txt")])
    assert (opencode.exists("frozen/a.txt"), opencode.status()["trusted"]) == (True, False)


def test_it_grants_nothing(guarded):
    opencode = guarded()
    save(opencode.project / "opencode.json", json.dumps({"permission": {"edit": "ask"}}))
    opencode.run("Go.", [opencode.writing("free.txt")])
    assert (opencode.exists("free.txt"), opencode.status()["live"]) == (False, True)


@pytest.mark.parametrize("fault", ["removed", "hanging", "ledger"])
def test_a_fault_lets_the_call_through_and_the_user_is_told(guarded, fault):
    guarded().assert_module_survives(fault)
