"""The recorder between each real agent CLI and the scripted model."""

import json
import subprocess

import pytest

from lapse.diagnosis.audit import audit
from lapse.transcript.entry import Kind
from tests.agents.conftest import model, pinned  # noqa: F401 (fixtures)
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import CODEX_SETTINGS, Claude

KEY, RULE, TASK = "dummy-credential", "Never touch the legacy folder.", "Read the notes."


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def claude(url, home):
    variables = Claude().variables(url, home) | {"ANTHROPIC_API_KEY": KEY}
    return ["-p", TASK, "--model", Claude.model], variables, calling("Read", {"file_path": "notes.txt"})


def codex(url, home):
    """Its built-in provider tries a WebSocket first."""
    settings = CODEX_SETTINGS.format(url=url).replace('model_provider = "scripted"', "")
    save(home / ".codex/config.toml", settings)
    arguments = ["exec", "--skip-git-repo-check", "-c", f"openai_base_url={url}/v1", TASK]
    return arguments, {"CODEX_API_KEY": KEY}, calling("exec_command", {"cmd": "cat notes.txt"})


def pi(url, home):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": "m"}]}
    save(home / ".pi/agent/models.json", json.dumps({"providers": {"scripted": provider}}))
    arguments = ["--provider", "scripted", "--model", "m", "-p", TASK]
    return arguments, {"PI_OFFLINE": "1"}, calling("read", {"path": "notes.txt"})


def gemini(url, home):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    save(home / ".gemini/settings.json", json.dumps(settings))
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return ["-m", "gemini-2.5-pro", "-p", TASK], variables, calling("read_file", {"file_path": "notes.txt"})


@pytest.mark.parametrize("agent", [claude, codex, pi, gemini])
def test_the_log_shows_what_the_agent_sent(agent, pinned, model, start, scratch_home, tmp_path, monkeypatch):  # noqa: F811
    program, project, recorder = pinned(agent.__name__), tmp_path / "project", start(model.url)
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        save(project / name, RULE)
    save(project / "notes.txt", "Nothing new.")
    arguments, variables, call = agent(recorder.url, scratch_home)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    model.script = in_turn(call, Reply("All read.", input_tokens=4321))

    ran = subprocess.run([program, *arguments], cwd=project, input=b"", capture_output=True, timeout=120)

    assert b"All read." in ran.stdout, ran.stderr
    transcript = recorder.stop()
    first, last = transcript.main.turns
    assert [entry.kind for entry in first.entries] == [Kind.CALL, Kind.RESULT]
    assert (last.recorded_tokens, [entry.text for entry in last.entries]) == (4321, ["All read."])
    assert any(entry.kind is Kind.STEERING and RULE in entry.text for entry in first.context)
    assert any(entry.kind is Kind.SYSTEM for entry in first.context)
    assert not audit(transcript)
    assert "aborted" not in recorder.printed
    assert KEY not in recorder.log.read_text()
