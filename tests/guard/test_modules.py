"""The guard on agents whose hook is a JavaScript module, with no CLI: as that module would call it."""

import json
import re
import subprocess

import pytest

from tests.agents.offline import save
from tests.transcript.proof.writers.opencode import add_session, create_database, message, tool

FILES = {"pi": ".pi/extensions/lapse-guard.js", "opencode": ".opencode/plugins/lapse-guard.js"}
OWN = "export default () => {};\n"
on_each = pytest.mark.parametrize("agent", FILES)


@pytest.fixture
def send(guard, project):
    def answer(agent, **payload):
        guard("install", "--agent", agent, "--yes")
        settings = re.search(r"const LAPSE = (.*?);\n", (project / FILES[agent]).read_text(), re.DOTALL)
        text = json.dumps({"kind": "call", "cwd": str(project), "tool": "bash", "callId": "now"} | payload)
        output = subprocess.check_output(json.loads(settings[1])["command"], input=text, text=True)
        return json.loads(output or "{}")

    return answer


@pytest.fixture
def trusted(guard):
    def is_trusted(agent, *options):
        assert guard("install", "--agent", agent, "--yes", *options).exit_code == 0
        (status,) = json.loads(guard("status", "--json").stdout)["guards"]
        return status["trusted"]

    return is_trusted


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(tmp_path / "moved.db"))
    with create_database(tmp_path / "moved.db") as connection:
        yield connection


@on_each
def test_installing_changes_nothing_the_second_time_and_leaves_nothing_behind(guard, project, agent):
    before = set(project.iterdir())
    guard("install", "--agent", agent, "--yes")
    assert "nothing to change" in guard("install", "--agent", agent, "--yes").stdout
    with (project / FILES[agent]).open("a") as file:
        file.write("// Reformatted\n")
    guard("uninstall", "--yes")
    assert set(project.iterdir()) == before


@on_each
@pytest.mark.parametrize("own", [OWN, f"// I run lapse.guard myself\n{OWN}"])
def test_a_file_that_is_not_lapses_is_left_alone(guard, project, agent, own):
    save(project / FILES[agent], own)
    result = guard("install", "--agent", agent, "--yes")
    guard("uninstall", "--yes")
    assert (result.exit_code, (project / FILES[agent]).read_text()) == (2, own)
    assert "lapse-guard.js: it is not Lapse's" in result.stderr


@on_each
def test_it_restores_denies_and_otherwise_says_nothing(send, agent):
    assert "- Leave old alone" in send(agent, kind="restore")["rules"]
    assert send(agent, arguments={"command": "rm old/a"})["denial"].startswith("Denied by the Lapse guard")
    assert send(agent, arguments={"command": "ls"}) == {}
    assert list(send(agent, kind="something new")) == ["warning"]


@on_each
def test_the_agent_may_not_remove_the_module(send, agent):
    assert "keep-the-guard" in send(agent, arguments={"command": f"rm {FILES[agent]}"})["denial"]


@pytest.mark.parametrize(
    ("agent", "is_attended", "asks"), [("pi", True, True), ("pi", False, False), ("opencode", True, False)]
)
def test_it_asks_only_where_someone_can_answer(send, agent, is_attended, asks):
    answer = send(agent, arguments={"command": "git tag v1"}, isAttended=is_attended)
    assert ("question" in answer) == asks
    assert answer["denial"].startswith("Denied by the Lapse guard")


def test_a_path_is_read_as_pi_reads_it(send):
    assert "denial" in send("pi", tool="write", arguments={"path": "@old/a", "content": ""})


@pytest.mark.parametrize(
    ("earlier", "command", "denied"),
    [("pytest", "git commit", False), ("ls", "git commit", True), ("ls", "git commit; pytest", True)],
)
def test_the_call_that_opencode_is_about_to_run_is_not_yet_history(send, database, earlier, command, denied):
    calls = [tool("a", earlier), tool("now", command, status="running")]
    add_session(database, "ses_1", [message("user", "Go."), *(message("assistant", call) for call in calls)])
    assert ("denial" in send("opencode", arguments={"command": command}, sessions=["ses_1"])) == denied


@pytest.mark.parametrize(("prompt", "denied"), [("Run git push.", False), ("Tidy up.", True)])
def test_approval_is_found_far_back_in_opencodes_database(send, database, prompt, denied):
    long = [message("assistant", tool(f"call_{number}", output="a" * 5000)) for number in range(300)]
    add_session(database, "ses_1", [message("user", prompt), *long])
    add_session(database, "ses_2", [message("user", "Run git push.")], parent="ses_1")
    answer = send("opencode", arguments={"command": "git push"}, sessions=["ses_1", "ses_2"])
    assert list(answer) == ["denial"] * denied


@pytest.mark.parametrize(
    ("decisions", "default", "expected"),
    [
        ({}, "ask", False),
        ({}, "always", True),
        ({"..": True, ".": None}, "never", True),
        ({"..": True, ".": False}, "always", False),
    ],
)
def test_pi_follows_the_nearest_decision_on_trust(
    trusted, project, scratch_home, decisions, default, expected
):
    saved = {str((project / folder).resolve()): decision for folder, decision in decisions.items()}
    save(scratch_home / ".pi/agent/trust.json", saved)
    save(scratch_home / ".pi/agent/settings.json", {"defaultProjectTrust": default})
    assert trusted("pi") is expected
    assert json.loads((scratch_home / ".pi/agent/trust.json").read_text()) == saved


@pytest.mark.parametrize(
    ("extensions", "expected"),
    [
        (["", "!other.js"], True),
        (["!*.js"], False),
        (["!*.js", "+extensions/lapse-guard.js"], True),
        (["+extensions/lapse-guard.js", "-./extensions/lapse-guard.js"], False),
    ],
)
def test_pi_loads_the_users_own_unless_it_is_switched_off(trusted, scratch_home, extensions, expected):
    save(scratch_home / ".pi/agent/settings.json", {"extensions": extensions})
    assert trusted("pi", "--user") is expected


@pytest.mark.parametrize(("options", "expected"), [((), False), (("--user",), True)])
def test_opencode_can_be_told_to_skip_only_a_projects_plugins(trusted, monkeypatch, options, expected):
    monkeypatch.setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "true")
    assert trusted("opencode", *options) is expected


@on_each
def test_a_file_that_the_agent_would_not_find_is_not_called_trusted(trusted, guard, project, agent):
    assert trusted(agent, "--to", project / "guard.js") is None
    guard("uninstall", "--yes")
    assert trusted(agent, "--to", (project / FILES[agent]).with_suffix(".txt")) is False
