import json
import subprocess

import pytest

from tests.talk import Talk

LEDGER = """\
rules:
  - {id: leave-old, text: Leave old alone, reason: It is being replaced, forbid: {paths: [old/**]}}
  - {id: no-push, text: Do not push, forbid: {commands: [git push]}, unless: approved}
  - {id: test-first, text: Test before you commit, require: {command: pytest, before: git commit}}
  - {id: no-tags, text: Ask before you tag, forbid: {commands: [git tag]}, guard: ask}
  - {id: no-curl, text: Fetch nothing, forbid: {commands: [curl]}, guard: log}
  - {id: frozen, text: Change no docs, forbid: {paths: [docs/**]}, until: 2020-01-01}
"""


class Hook:
    """Calls an installed guard as Claude Code does: through a shell, with a payload on its input."""

    def __init__(self, project):
        self.project, self.settings = project, project / ".claude/settings.local.json"

    def send(self, payload):
        line = json.loads(self.settings.read_text())["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]
        text = payload if isinstance(payload, str) else json.dumps({"cwd": str(self.project)} | payload)
        done = subprocess.run(line, shell=True, input=text, cwd=self.project, capture_output=True, text=True)
        assert done.returncode == 0
        return json.loads(done.stdout or "{}")

    def call(self, tool, talk=None, cwd=".", **arguments):
        transcript = (talk or Talk().user("Go on.")).save(self.project.parent)
        payload = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}
        return self.send(payload | {"transcript_path": str(transcript), "cwd": str(self.project / cwd)})

    def decides(self, command, talk=None, cwd="."):
        output = self.call("Bash", talk, cwd, command=command)
        return output.get("hookSpecificOutput", {}).get("permissionDecision", "passes")

    def restores(self, event="SessionStart"):
        return self.send({"hook_event_name": event})["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "it's a project"
    (folder / "src").mkdir(parents=True)
    (folder / "lapse.yaml").write_text(LEDGER)
    monkeypatch.chdir(folder / "src")
    return folder


@pytest.fixture
def guard(lapse, project, monkeypatch):
    def run(*words):
        result = lapse("guard", *words)
        monkeypatch.chdir(project / "src")
        return result

    return run


@pytest.fixture
def hook(guard, project):
    assert guard("install", "--agent", "claude", "--yes").exit_code == 0
    return Hook(project)
