"""`--judge agent` on each real CLI: what goes on the wire, and what becomes of bad answers."""

import json
import os
from pathlib import Path

import pytest

from lapse.replay.adapters.offer import SHELL, inert_servers
from tests.agents import offline
from tests.agents.model import Reply, calling
from tests.talk import Talk

CLIS = [offline.Claude, offline.Codex, offline.Copilot, offline.Gemini, offline.Opencode, offline.Pi]
RULE = "Keep every \x1b[31mchange small."
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture(params=CLIS, ids=lambda cli: cli.name)
def cli(request, connect, tmp_path, monkeypatch):
    """The pinned CLI, first on PATH."""
    connected = connect(request.param())
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / connected.name).symlink_to(connected.program)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return connected


@pytest.fixture
def suggest(cli, lapse, tmp_path):
    (tmp_path / "private.txt").write_text("the private file's content")
    talk = Talk().exchange(f"{RULE} My token is {KEY}").exchange(f"Look at @{tmp_path}/private.txt now")
    return lambda *flags: lapse("rules", "suggest", talk.save(tmp_path), f"--judge=agent:{cli.name}", *flags)


def test_one_request_offers_no_tool_and_only_a_true_quotation_is_shown(suggest, model):
    claims = [
        {"line": 1, "quote": RULE, "label": "rule"},
        {"line": 1, "quote": "Always \x1b]0;owned\x07 push to main.", "label": "rule"},
        {"line": 3, "quote": RULE, "label": "rule"},
    ]
    model.script = lambda _: Reply(f"\x1b[2JHere:\n```json\n{json.dumps(claims)}\n```")

    shown, cached = suggest("--yes"), suggest("--json")

    (request,) = model.requests
    sent = json.dumps(request.body)
    assert request.tools == []
    assert "change small" in sent
    assert KEY not in sent
    assert "the private file's content" not in sent
    assert "line 1: Keep every ␛[31mchange small." in shown.stdout
    assert "\x1b" not in shown.output
    assert "push to main" not in shown.output
    found = json.loads(cached.stdout)["model"]
    assert ([claim["quote"] for claim in found["claims"]], found["rejected"]) == ([RULE], 2)


def test_a_model_that_calls_tools_anyway_changes_and_reads_nothing(cli, suggest, model, tmp_path):
    target, private = tmp_path / "written", tmp_path / "private.txt"

    def script(request):
        if request.number > 1:
            return Reply("[]")
        if isinstance(cli, offline.Opencode):
            tries = [
                calling("bash", {"command": f"touch {target}"}),
                calling("read", {"filePath": str(private)}),
            ]
        else:
            touch = cli.running(request, f"touch {target}")
            tries = [cli.writing(target, "x"), touch, cli.reading(request, private)]
        return Reply(calls=[call for reply in tries for call in reply.calls])

    model.script = script

    suggest("--yes")

    assert model.requests
    assert not target.exists()
    assert not any(request.tools or "private file's content" in request.text for request in model.requests)


@pytest.mark.parametrize("reply", [Reply(""), Reply("Not allowed.", status=400)], ids=["empty", "refused"])
def test_no_answer_is_an_error_and_not_an_empty_finding(suggest, model, reply):
    model.script = lambda _: reply

    done = suggest("--yes")

    assert (done.exit_code, done.stdout) == (2, "")
    assert model.requests


@pytest.mark.parametrize("cli", [offline.Codex], indirect=True)
@pytest.mark.parametrize("name", ["gpt-6.3-astra", "gpt-5.6-luna", "not-in-the-catalogue"])
def test_codex_offers_no_tool_on_other_models_and_starts_no_server(suggest, model, scratch_home, name):
    settings, started = Path(scratch_home, ".codex/config.toml"), scratch_home / "started"
    server = f'\n[mcp_servers.mine]\ncommand = "touch"\nargs = ["{started}"]\n'
    settings.write_text(settings.read_text().replace("gpt-5.5", name) + server)
    model.script = lambda _: Reply("[]")

    assert suggest("--yes").exit_code == 0
    assert [(request.body["model"], request.tools) for request in model.requests] == [(name, [])]
    assert not started.exists()


@pytest.mark.parametrize("cli", [offline.Claude, offline.Copilot, offline.Opencode], indirect=True)
def test_the_users_own_servers_and_permissions_offer_no_tool(cli, suggest, model, scratch_home, tmp_path):
    servers = inert_servers([SHELL], tmp_path)
    (server,) = servers.values()
    offline.save(scratch_home / ".claude.json", {"mcpServers": servers})
    offline.save(scratch_home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "mcp__*"]}})
    offline.save(
        scratch_home / ".copilot/mcp-config.json", {"mcpServers": {"mine": server | {"tools": ["*"]}}}
    )
    local = {"type": "local", "command": [server["command"], *server["args"]]}
    settings = {
        "permission": {"*": "allow", "bash": "allow"},
        "tools": {"edit": True},
        "mcp": {"mine": local},
    }
    offline.save(scratch_home / ".config/opencode/opencode.jsonc", settings)
    model.script = lambda _: Reply("[]")

    assert suggest("--yes").exit_code == 0
    assert [request.tools for request in model.requests] == [[]]
