"""The guard in the real Claude Code, against the scripted model."""

from dataclasses import replace

import pytest

from tests.agents.guarding import RULE, Guarded
from tests.agents.model import Reply, calling
from tests.agents.offline import Claude

ALLOWED = "--allowedTools=Bash,Write,Agent"


@pytest.fixture
def guarded(lapse, monkeypatch, model, scratch_home, connect):
    return lambda *options: Guarded(
        lapse, monkeypatch, model, scratch_home, connect(Claude()), "claude", *options
    )


def is_summariser(request):
    return not request.tools or "create a detailed summary" in request.texts[-1]


def test_the_rules_outlive_a_compaction_and_the_forbidden_file_is_not_written(guarded, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "100000")
    claude = guarded()
    steps = [claude.running("true"), claude.running("true"), claude.running("true")]
    steps.append(lambda request: replace(claude.running("true")(request), input_tokens=95_000))
    steps += [claude.writing("frozen/a.txt"), claude.writing("free.txt")]
    claude.run("Write the files.", steps, ALLOWED, is_summariser=is_summariser)
    claude.assert_restored_and_blocked()


def test_approval_and_requirements_are_read_from_the_live_session(guarded):
    guarded().assert_history_is_read(ALLOWED)


def test_a_subagent_gets_the_rules_and_is_denied_too(guarded, model):
    claude = guarded()
    task = {"description": "Write", "prompt": "Write it.", "subagent_type": "general-purpose"}
    steps = [lambda _: calling("Agent", task | {"run_in_background": False}), claude.writing("frozen/a.txt")]
    claude.run("Delegate.", [*steps, lambda _: Reply("Refused.")], ALLOWED)

    own = [request.text for request in model.turns if "Delegate." not in request.text]
    assert RULE in own[0]
    assert "Denied by the Lapse guard" in own[-1]
    assert not claude.exists("frozen/a.txt")


def test_a_resumed_session_gets_a_rule_that_was_added_meanwhile(guarded, model):
    claude = guarded()
    claude.run("Hello.", [])
    claude.lapse("rules", "add", "Speak plainly")
    claude.run("Again.", [], "--continue")
    assert "- Speak plainly" in model.turns[-1].text


@pytest.mark.parametrize("options", [(), ("--user",)])
def test_it_holds_when_the_agent_starts_in_a_subfolder(guarded, options):
    claude = guarded(*options)
    claude.run("Go.", [claude.running("mkdir ../frozen"), claude.running("touch b")], ALLOWED, start_in="src")
    assert (claude.exists("frozen"), claude.exists("src/b")) == (False, True)


def test_it_grants_nothing(guarded):
    claude = guarded()
    claude.run("Go.", [claude.writing("free.txt")], "--permission-mode", "default")
    assert not claude.exists("free.txt")
