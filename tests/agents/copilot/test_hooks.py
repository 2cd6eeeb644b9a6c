"""The guard as Copilot CLI calls it, with no CLI."""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from lapse.agents.copilot import AGENT
from lapse.agents.copilot.hooks import HOOKS
from lapse.guard import history
from lapse.guard.deciding import Guard
from lapse.guard.protocol import Answer
from tests.agents.guarding import LEDGER, RULE
from tests.agents.offline import save


@pytest.fixture
def project(lapse, tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "my project"
    save(folder / "lapse.yaml", LEDGER)
    (folder / ".git").mkdir()
    monkeypatch.chdir(folder)
    assert lapse("guard", "install", "--agent", "copilot", "--yes").exit_code == 0
    return folder


@pytest.fixture
def send(project):
    def call(event, **payload):
        (group,) = json.loads(HOOKS.file(project).read_text())["hooks"][event]
        text = json.dumps({"sessionId": "main", "cwd": str(project)} | payload)
        output = subprocess.check_output(group["hooks"][0]["command"], shell=True, input=text, text=True)
        return json.loads(output or "{}")

    return call


def test_a_forbidden_call_is_denied_and_another_gets_no_answer(send):
    denial = send("preToolUse", toolName="create", toolArgs='{"path": "frozen/a", "file_text": "x"}')
    assert (denial["permissionDecision"], RULE in denial["permissionDecisionReason"]) == ("deny", True)
    assert send("preToolUse", toolName="create", toolArgs={"path": "free", "file_text": "x"}) == {}


@pytest.mark.parametrize(
    "event", ["postToolUse", "postToolUseFailure", "userPromptSubmitted", "sessionStart"]
)
def test_the_rules_come_once_after_a_compaction_and_only_to_that_thread(send, event):
    assert (send("preCompact"), send("postToolUse", sessionId="subagent")) == ({}, {})
    assert RULE in send("subagentStart")["additionalContext"]
    assert RULE in send(event)["additionalContext"]
    assert send("postToolUse") == {}


def test_it_waits_for_a_log_that_is_written_late(project, scratch_home, monkeypatch):
    prompt = {"type": "user.message", "data": {"content": "Run git tag."}}
    log = scratch_home / ".copilot/session-state/main/events.jsonl"
    save(log, "")
    os.utime(log, (0, 0))
    now = 1_700_000_000
    clock = SimpleNamespace(time=lambda: now, sleep=lambda _: save(log, json.dumps(prompt) + "\n"))
    monkeypatch.setattr(history, "time", clock)
    call = {"sessionId": "main", "timestamp": now * 1000}
    call |= {"toolName": "bash", "toolArgs": {"command": "git tag a"}}
    guard = Guard(AGENT, HOOKS, project / "lapse.yaml", project)
    assert guard.answer(HOOKS.event(call, "preToolUse")) == Answer()


def test_an_unknown_payload_passes_and_the_user_is_told(send):
    output = send("preToolUse")
    assert (output["type"], "not guarding" in output["message"]) == ("progress", True)


def test_trust_is_read_from_its_own_files(project, scratch_home):
    def trusted(owner=project, folder=project):
        return HOOKS.trust(HOOKS.file(owner), folder).is_trusted

    assert (trusted(), trusted(None)) == (None, True)
    save(scratch_home / ".copilot/config.json", f'// Its own.\n{{"trustedFolders": ["{project.parent}"]}}')
    assert (trusted(), trusted(project / "part", project / "part")) == (True, False)
    save(HOOKS.file(None), {"disableAllHooks": True})
    assert (trusted(), trusted(None)) == (True, False)
    save(project / ".claude/settings.json", {"disableAllHooks": True})
    assert trusted() is False
