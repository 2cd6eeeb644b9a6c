"""Codex's payloads, answers and approvals, with no CLI."""

import json

import pytest

from lapse.agents.codex.hooks import HOOKS
from tests.agents.guarding import LEDGER, RULE, answer_to
from tests.agents.offline import save

SESSION, CHILD = "01a2aecd-1f3c-7633-8be3-7bf0774524bb", "01a2aecd-2040-7740-91ed-ccef0e83b3ef"
PATCH = "*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n"


@pytest.fixture
def project(tmp_path):
    save(tmp_path / "my project/lapse.yaml", LEDGER)
    return tmp_path / "my project"


def said(role, text):
    item = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"type": "response_item", "payload": item}


def rollout(home, day, thread, *lines):
    path = home / f".codex/sessions/2026/01/{day}/rollout-2026-01-{day}T10-00-00-{thread}.jsonl"
    save(path, "".join(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines))
    return str(path)


def decision(project, tool, command, **more):
    call = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"command": command}}
    return answer_to("codex", project, call | more).get("hookSpecificOutput", {}).get("permissionDecision")


@pytest.mark.parametrize(
    ("tool", "command", "expected"),
    [
        ("apply_patch", PATCH.format("frozen/a"), "deny"),
        ("apply_patch", PATCH.format("free"), None),
        ("Bash", "touch frozen/a", "deny"),
        ("Bash", "ls frozen", None),
    ],
)
def test_patches_and_commands_are_judged(project, tool, command, expected):
    assert decision(project, tool, command) == expected


@pytest.mark.parametrize(
    ("users", "parents", "expected"), [("Run git tag.", "Go.", None), ("Go.", "Run git tag.", "deny")]
)
def test_only_the_user_approves_for_a_subagent(project, scratch_home, users, parents, expected):
    rollout(scratch_home, "01", SESSION, said("user", users))
    own = rollout(scratch_home, "02", CHILD, said("user", parents))
    ids = {"session_id": SESSION, "agent_id": CHILD}
    assert decision(project, "Bash", "git tag v1", transcript_path=own, **ids) == expected


@pytest.mark.parametrize(
    ("commands", "expected"),
    [(["touch checked", "touch shipped"], None), (["touch shipped", "touch checked"], "deny")],
)
def test_only_the_earlier_calls_of_a_running_script_meet_a_requirement(
    project, scratch_home, commands, expected
):
    script = "".join(f'await tools.exec_command({{cmd: "{command}"}});' for command in commands)
    call = {"type": "custom_tool_call", "name": "exec", "call_id": "outer", "input": script}
    log = rollout(
        scratch_home, "01", SESSION, said("user", "Go."), {"type": "response_item", "payload": call}
    )
    assert decision(project, "Bash", "touch shipped", transcript_path=log, tool_use_id="inner") == expected


@pytest.mark.parametrize(
    ("source", "later", "is_restored"),
    [("resume", [], False), ("resume", [{"type": "compacted", "payload": {}}], True), ("compact", [], True)],
)
def test_a_resume_adds_no_second_copy(project, scratch_home, source, later, is_restored):
    start = {"hook_event_name": "SessionStart"}
    rules = answer_to("codex", project, start)["hookSpecificOutput"]["additionalContext"]
    log = rollout(scratch_home, "01", SESSION, said("developer", rules), *later)
    answer = answer_to("codex", project, start | {"source": source, "transcript_path": log})
    assert (RULE in str(answer)) == is_restored


TRUSTED = '[projects."{project}"]\ntrust_level = "trusted"\n'
STATE = '[hooks.state."{file}:pre_tool_use:1:0"]\n'
APPROVED = (
    STATE + 'trusted_hash = "sha256:ff2b1a621dca725555714f722ec6179eeec41892820122c06d07e9032298d9d2"\n'
)


@pytest.mark.parametrize(
    ("config", "is_trusted", "advice"),
    [
        (APPROVED, False, "trust the project"),
        (TRUSTED, False, "Approve each"),
        (TRUSTED + APPROVED, True, "new session"),
        (TRUSTED + STATE + 'trusted_hash = "sha256:0"', False, "has changed"),
        (TRUSTED + APPROVED + "enabled = false", False, "switched off"),
        (TRUSTED + APPROVED + "[features]\nhooks = false", False, "Hooks are off"),
        ("not = [toml", False, "trust the project"),
    ],
)
def test_trust_is_read_from_the_config(project, scratch_home, config, is_trusted, advice):
    file = HOOKS.file(project)
    groups = [{"hooks": [{"type": "command", "command": line}]} for line in ("true", "python -m lapse.guard")]
    save(file, {"hooks": {"PreToolUse": groups}})
    save(scratch_home / ".codex/config.toml", config.format(project=project, file=file))
    trust = HOOKS.trust(file, project)
    assert (trust.is_trusted, advice in trust.advice) == (is_trusted, True)
