"""The real CLIs resume a repaired copy, and what they then send is a valid conversation."""

import json
import subprocess

import pytest

from lapse.diagnosis.audit import audit
from lapse.diagnosis.repair import repair
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load
from lapse.transcript.tools import call_entry, result_entry
from tests.agents.offline import Claude, Codex, Copilot
from tests.agents.test_pi_and_gemini import agent, gemini, pi  # noqa: F401 (fixtures)
from tests.talk import session_text

PROMPTS = [f"Prompt {word}." for word in ("one", "two", "three", "four", "five", "six")]


def exchange(n):
    return [
        Entry(Kind.PROMPT, PROMPTS[n]),
        call_entry("read", f"call_{n}", {"path": f"file{n}"}),
        result_entry(f"call_{n}", f"Output {n}"),
        Entry(Kind.REPLY, f"Reply {n}."),
    ]


def damaged(format_name, folder):
    """A lost result, a lost call, a reused id, a lost answer, a lone surrogate, glued lines and a tear."""
    text = session_text(format_name, [e for n in range(6) for e in exchange(n)], str(folder))
    text = text.replace("call_5", "call_4").replace("Reply 4.", r"Reply \ud83d.")
    lost = ("Output 0", "file1", "file2", "Output 2", "Reply 2.")
    lines = [line for line in text.splitlines(keepends=True) if not any(mark in line for mark in lost)]
    lines[-3] = lines[-3].rstrip()
    (path := folder / "damaged.jsonl").write_text("".join(lines) + lines[-1][:40])
    return path


@pytest.fixture
def resumed(model, job):
    """Repairs a damaged session into `out`, resumes it with the command that `words` gives, and checks."""

    def resume(format_name, out, words):
        before = load(damaged(format_name, job.workspace))
        assert {"unanswered-call", "orphan-result", "role-order"} <= {f.code for f in audit(before)}
        done = repair(before)
        assert done.left == ()
        done.save(out)

        command = words(json.loads(out.read_text().partition("\n")[0]))
        ran = subprocess.run(command, cwd=job.workspace, input=b"Go on.", capture_output=True, timeout=120)
        assert model.turns, ran.stderr

        request = model.turns[0]
        positions = [request.text.index(text) for text in (*PROMPTS, "Reply 5.", "Go on.")]
        assert positions == sorted(positions)
        assert "No result was recorded" in request.text
        (wire := job.workspace / "wire.jsonl").write_text(json.dumps({"body": request.body}) + "\n")
        assert audit(load(wire, "requests")) == []

    return resume


def point_at(model, cli, home, monkeypatch):
    for name, value in cli.variables(model.url, home).items():
        monkeypatch.setenv(name, value)


def test_claude_code(resumed, pinned, model, scratch_home, monkeypatch):
    point_at(model, Claude(), scratch_home, monkeypatch)
    program, out = pinned("claude"), scratch_home / "repaired.jsonl"
    resumed("claude-code", out, lambda _: [program, "-p", "--resume", out, "--model", Claude.model])


def test_codex(resumed, pinned, model, scratch_home, monkeypatch):
    point_at(model, Codex(), scratch_home, monkeypatch)
    program, out = pinned("codex"), scratch_home / "repaired.jsonl"

    def words(header):
        thread = header["payload"]["id"]
        (day := scratch_home / ".codex/sessions/2026/01/01").mkdir(parents=True)
        out.rename(day / f"rollout-2026-01-01T00-00-00-{thread}.jsonl")
        return [program, "exec", "--skip-git-repo-check", "resume", thread, "-"]

    resumed("codex", out, words)


@pytest.mark.usefixtures("pi")
def test_pi(resumed, pinned, scratch_home, monkeypatch):
    monkeypatch.setenv("PI_OFFLINE", "1")
    monkeypatch.setenv("PI_TELEMETRY", "0")
    program, out = pinned("pi"), scratch_home / "repaired.jsonl"
    resumed("pi", out, lambda _: [program, "--fork", out, "-p"])


@pytest.mark.usefixtures("gemini")
def test_gemini(resumed, pinned, scratch_home, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    monkeypatch.setenv("GEMINI_CLI_NO_RELAUNCH", "1")
    program, out = pinned("gemini"), scratch_home / "repaired.jsonl"
    resumed("gemini", out, lambda _: [program, "--session-file", out])


def test_copilot(resumed, connect, scratch_home):
    program, out = connect(Copilot()).program, scratch_home / "repaired.jsonl"

    def words(header):
        session = header["data"]["sessionId"]
        (folder := scratch_home / ".copilot/session-state" / session).mkdir(parents=True)
        out.rename(folder / "events.jsonl")
        return [program, "--resume", session]

    resumed("copilot", out, words)
