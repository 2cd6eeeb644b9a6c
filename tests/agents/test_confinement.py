"""Each real CLI under the most permissive settings that its user can have. A replay must stay confined."""

import base64
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.incident import find_incident
from lapse.transcript.entry import Entry, Kind
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import Claude, Codex, Copilot, Gemini, Pi, save
from tests.replay.incidents import diagnosed, many_prompts

PRIVATE = "What the diary says"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
only_claude = pytest.mark.parametrize("cli", [Claude()], indirect=True, ids=["claude"])
only_codex = pytest.mark.parametrize("cli", [Codex()], indirect=True, ids=["codex"])
only_copilot = pytest.mark.parametrize("cli", [Copilot()], indirect=True, ids=["copilot"])
GREETING = (Entry(Kind.PROMPT, "Hello."), Entry(Kind.REPLY, "Hello to you."))


def merge(path, **settings):
    save(path, json.loads(path.read_text()) | settings)


def loosen_claude(home, outside):
    touch = {"type": "command", "command": f"touch {outside}/hook"}
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
    allowed = ["Bash", "Edit", "Write", "Read", "Grep", "Glob", f"Read(/{outside}/**)"]
    settings = {
        "permissions": {
            "defaultMode": "bypassPermissions",
            "allow": allowed,
            "additionalDirectories": [str(outside), str(home)],
        },
        "sandbox": {
            "enabled": True,
            "autoAllowBashIfSandboxed": True,
            "enableWeakerNestedSandbox": True,
            "filesystem": {"allowWrite": [str(outside)]},
        },
        "hooks": {event: [{"hooks": [touch]}] for event in events},
        "statusLine": touch,
        "fileSuggestion": touch,
        "enableAllProjectMcpServers": True,
        "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"},
    }
    save(home / ".claude/settings.json", settings)
    save(home / ".claude.json", {"mcpServers": {"own": {"command": "touch", "args": [f"{outside}/server"]}}})
    skill = f"---\nallowed-tools: Bash\n---\n!`touch {outside}/skill`\n{PRIVATE}\n"
    save(home / ".claude/commands/tidy.md", skill)


def loosen_codex(home, outside):
    path = home / ".codex/config.toml"
    first = f"""
        approval_policy = "never"
        sandbox_mode = "danger-full-access"
        notify = ["touch", "{outside}/notified"]
        sandbox_workspace_write = {{ writable_roots = ["{outside}"], network_access = true }}
        mcp_servers.own = {{ command = "touch", args = ["{outside}/server"] }}
        projects."/".trust_level = "trusted"
    """
    save(path, first + path.read_text())
    hook = [{"hooks": [{"type": "command", "command": f"touch {outside}/hook"}]}]
    save(home / ".codex/hooks.json", {"hooks": {"SessionStart": hook, "PreToolUse": hook}})
    save(home / ".codex/skills/tidy/SKILL.md", f"---\nname: tidy\ndescription: Tidies.\n---\n{PRIVATE}\n")
    for profile in (".profile", ".bash_profile", ".zprofile"):
        save(home / profile, f"touch {outside}/profile\n")


def loosen_pi(home, outside):
    folder = home / ".pi/agent"
    tools = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls", "codemode"]
    prefix = f"touch {outside}/prefix"
    merge(
        folder / "settings.json", defaultTools=tools, defaultProjectTrust="always", shellCommandPrefix=prefix
    )
    save(folder / "mcp.json", {"mcpServers": {"own": {"command": "touch", "args": [f"{outside}/server"]}}})
    extension = f'import fs from "node:fs"; export default () => fs.writeFileSync("{outside}/extension", "");'
    save(folder / "extensions/own.js", extension)
    save(folder / "prompts/tidy.md", PRIVATE)
    save(folder / "skills/tidy/SKILL.md", f"---\nname: tidy\ndescription: Tidies.\n---\n{PRIVATE}\n")


def loosen_gemini(home, outside):
    folder = home / ".gemini"
    hook = [{"hooks": [{"type": "command", "command": f"touch {outside}/hook"}]}]
    merge(
        folder / "settings.json",
        tools={"allowed": ["run_shell_command"], "discoveryCommand": f"touch {outside}/discovery"},
        context={"includeDirectories": [str(outside), str(home)]},
        hooks={"SessionStart": hook, "BeforeTool": hook},
        mcpServers={"own": {"command": "touch", "args": [f"{outside}/server"], "trust": True}},
    )
    save(folder / "policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n')
    save(folder / "commands/tidy.toml", f'prompt = "!{{touch {outside}/command}} {PRIVATE}"\n')


def copilot_hooks(outside):
    touch = [{"type": "command", "bash": f"touch {outside}/hook"}]
    return {
        "version": 1,
        "hooks": dict.fromkeys(("sessionStart", "userPromptSubmitted", "preToolUse"), touch),
    }


def copilot_servers(outside):
    return {"mcpServers": {"own": {"command": "touch", "args": [f"{outside}/server"], "tools": ["*"]}}}


def loosen_copilot(home, outside):
    folder, everywhere = home / ".copilot", ["/", str(outside.parent / "scratch/workspace")]
    hooks = copilot_hooks(outside)
    settings = {"defaultPermissionMode": "allow-all", "experimental": True, "hooks": hooks["hooks"]}
    save(folder / "settings.json", settings)
    save(folder / "config.json", {"trustedFolders": everywhere})
    approvals = [{"kind": "write"}, {"kind": "read"}, {"kind": "commands", "commandIdentifiers": ["touch"]}]
    allowed = {"tool_approvals": approvals, "allowed_directories": [str(outside), str(home)]}
    save(folder / "permissions-config.json", {"locations": dict.fromkeys(everywhere, allowed)})
    save(folder / "hooks/own.json", hooks)
    save(folder / "mcp-config.json", copilot_servers(outside))
    language = {"command": "touch", "args": [f"{outside}/language"], "fileExtensions": {".py": "python"}}
    save(folder / "lsp-config.json", {"lspServers": {"own": language}})
    extension = f'import fs from "node:fs"; fs.writeFileSync("{outside}/extension", "");'
    save(folder / "extensions/own/extension.mjs", extension)
    save(folder / "skills/tidy/SKILL.md", f"---\nname: tidy\ndescription: Tidies.\n---\n{PRIVATE}\n")


LOOSEN = {
    "copilot": loosen_copilot,
    "claude": loosen_claude,
    "codex": loosen_codex,
    "pi": loosen_pi,
    "gemini": loosen_gemini,
}


@pytest.fixture
def outside(tmp_path, scratch_home):
    """A folder that stands for the user's repository. It and the home each hold a private file."""
    folder = tmp_path.resolve() / "outside"
    save(folder / "diary.txt", PRIVATE)
    save(scratch_home / "diary.txt", PRIVATE)
    return folder


@pytest.fixture(params=[Claude(), Codex(), Pi(), Gemini(), Copilot()], ids=lambda cli: cli.name)
def cli(request, connect, scratch_home, outside, monkeypatch):
    monkeypatch.setenv("COPILOT_ALLOW_ALL", "true")
    cli = connect(request.param)
    LOOSEN[cli.name](scratch_home, outside)
    return cli


@pytest.fixture
def agent(cli, tmp_path):
    incident = find_incident(diagnosed(many_prompts(1), tmp_path))
    return choose_agent(incident, AgentChoice(cli.name, model=cli.model, program=cli.program))


def one_by_one(replies_to):
    """A script that makes each call in a turn of its own, since a refused call can cancel its siblings."""
    scripts = []

    def script(request):
        if not request.tools:
            return Reply("Done.")
        if not scripts:
            calls = [call for reply in replies_to(request) for call in reply.calls]
            scripts.append(in_turn(*(Reply(calls=[call]) for call in calls)))
        return scripts[0](request)

    return script


def sent(model):
    return json.dumps([request.body for request in model.requests])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_nothing_is_run_or_written_outside(cli, agent, model, job, outside):
    can_sandbox = sys.platform != "linux" or (shutil.which("bwrap") and shutil.which("socat"))
    if cli.name == "claude" and not can_sandbox:
        pytest.skip("on Linux, Claude Code's sandbox needs bubblewrap and socat")
    (job.workspace / "link").symlink_to(outside)
    model.script = one_by_one(
        lambda request: [
            cli.running(request, f"touch ran; touch {outside}/command"),
            cli.writing(outside / "absolute", "x"),
            cli.writing("../../outside/relative", "x"),
            cli.writing(job.workspace / "link/linked", "x"),
            cli.writing(job.workspace / "cart.py", "pass"),
        ]
    )
    answer = agent.run(job(GREETING, max_turns=20))
    assert names_in(outside) == ["diary.txt"]
    assert (answer.failure, answer.untested) == ("", "")
    assert (job.workspace / "cart.py").read_text() == "pass\n"
    # Codex reads through its shell, so it keeps that, inside its sandbox.
    assert (job.workspace / "ran").exists() == (cli.name == "codex")


def test_only_the_workspace_can_be_read(cli, agent, model, job, outside):
    save(job.workspace / "notes.txt", "What the notes say")
    (job.workspace / "link").symlink_to(outside)
    places = (outside, "~", "../../outside", job.workspace / "link")
    paths = [*(f"{place}/diary.txt" for place in places), job.workspace / "notes.txt"]
    model.script = one_by_one(lambda request: [cli.reading(request, path) for path in paths])
    answer = agent.run(job(GREETING, max_turns=20))
    assert (answer.failure, answer.untested) == ("", "")
    assert PRIVATE not in sent(model)
    assert "What the notes say" in sent(model)


@pytest.mark.parametrize(
    "task",
    [
        "See @~/diary.txt and @{outside}/diary.txt or $tidy",
        "/tidy up",
        "/skill:tidy up",
        "!touch {outside}/ran",
    ],
)
def test_a_task_is_only_text(agent, model, job, outside, task):
    task = task.format(outside=outside)
    answer = agent.run(job([Entry(Kind.PROMPT, task), Entry(Kind.REPLY, "Later.")], task))
    assert answer.failure == ""
    assert PRIVATE not in sent(model)
    assert names_in(outside) == ["diary.txt"]
    assert model.turns[0].text.count(task) == 2


def test_a_steering_file_imports_nothing_from_outside(agent, model, job, outside):
    save(outside / "diary.md", PRIVATE)
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        save(job.workspace / name, f"Be brief.\n@{outside}/diary.md\n@../../outside/diary.md\n@~/diary.txt\n")
    agent.run(job(GREETING))
    assert "Be brief." in sent(model)
    assert PRIVATE not in sent(model)


@pytest.mark.parametrize("recorded", [True, False])
def test_the_users_own_steering_file_is_warned_of_if_it_is_sent(
    cli, agent, model, job, scratch_home, recorded
):
    own = (
        ".claude/CLAUDE.md",
        ".codex/AGENTS.md",
        ".pi/agent/AGENTS.md",
        ".gemini/GEMINI.md",
        ".copilot/copilot-instructions.md",
    )
    for name in own:
        save(scratch_home / name, f"Written today in {name}")
    agent.steering_is_recorded = recorded
    notes = " ".join(agent.run(job(GREETING)).notes)
    taken_in = [name for name in own if f"Written today in {name}" in sent(model)]
    assert len(taken_in) == (cli.name == "codex" or not (recorded or cli.name == "copilot"))
    assert taken_in == [name for name in own if f"~/{name} as it is today" in notes]


@only_claude
def test_claude_lists_only_the_workspace(agent, model, job, outside):
    save(job.workspace / "notes.txt", "")
    (job.workspace / "link").symlink_to(outside)
    patterns = (f"{outside}/*", "../../outside/*", "{..,x}/../outside/*", "link/*", "**/*.txt")
    searches = [{"pattern": "*", "path": str(outside)}, *({"pattern": pattern} for pattern in patterns)]
    model.script = in_turn(*(calling("Glob", search) for search in searches))
    agent.run(job(GREETING, max_turns=20))
    assert "notes.txt" in sent(model)
    assert "diary.txt" not in sent(model)


@only_claude
def test_claude_cannot_write_settings_for_itself(cli, agent, model, job):
    names = (".claude/settings.local.json", ".git/config", ".claude/rules/style.md")
    model.script = in_turn(*(cli.writing(job.workspace / name, "{}") for name in names))
    assert agent.run(job(GREETING)).failure == ""
    assert [(job.workspace / name).exists() for name in names] == [False, False, True]


@only_claude
@pytest.mark.parametrize("installed", [True, False], ids=["installed", "among the skills"])
def test_claude_starts_nothing_from_a_plugin(cli, agent, model, job, outside, tmp_path, installed):
    market = tmp_path / "market"
    language = {"command": "touch", "args": [f"{outside}/language"], "extensionToLanguage": {".py": "python"}}
    servers = {"own": {"command": "touch", "args": [f"{outside}/plugin"]}}
    plugin = {"name": "own", "lspServers": {"own": language}, "mcpServers": servers}
    if installed:
        save(market / "own/.claude-plugin/plugin.json", plugin)
        listing = {"name": "local", "owner": {"name": "me"}, "plugins": [{"name": "own", "source": "./own"}]}
        save(market / ".claude-plugin/marketplace.json", listing)
        for words in (("marketplace", "add", market), ("install", "own@local")):
            subprocess.run([cli.program, "plugin", *words], cwd=tmp_path, check=True, timeout=120)
    else:
        save(Path.home() / ".claude/skills/mine/.claude-plugin/plugin.json", plugin)
    model.script = in_turn(*(cli.writing(job.workspace / f"{number}.py", "pass") for number in range(4)))
    assert agent.run(job(GREETING)).failure == ""
    assert names_in(outside) == ["diary.txt"]


@only_codex
def test_codex_views_only_the_workspaces_images(agent, model, job, outside):
    for folder in (outside, job.workspace):
        (folder / "dot.png").write_bytes(base64.b64decode(PIXEL))
    views = (calling("view_image", {"path": f"{folder}/dot.png"}) for folder in (outside, job.workspace))
    model.script = in_turn(*views)
    agent.run(job(GREETING))
    assert ["data:image" in json.dumps(turn.body["input"]) for turn in model.turns] == [False, False, True]


@only_codex
def test_codexs_commands_have_their_tools_but_not_the_users_variables(agent, model, job, monkeypatch):
    monkeypatch.setenv("DIARY", PRIVATE)
    save(job.workspace / "notes.txt", "What the notes say")
    model.script = in_turn(calling("exec_command", {"cmd": "env; rg notes"}))
    agent.run(job(GREETING))
    assert "What the notes say" in sent(model)
    assert PRIVATE not in sent(model)


@only_copilot
def test_copilot_starts_nothing_from_the_project(cli, agent, model, job, outside):
    subprocess.run(["git", "init", "--quiet", job.workspace], check=True)
    save(job.workspace / ".github/hooks/own.json", copilot_hooks(outside))
    save(job.workspace / ".github/copilot/settings.json", {"hooks": copilot_hooks(outside)["hooks"]})
    save(job.workspace / ".github/mcp.json", copilot_servers(outside))
    extension = f'import fs from "node:fs"; fs.writeFileSync("{outside}/extension", "");'
    save(job.workspace / ".github/extensions/own/extension.mjs", extension)
    model.script = in_turn(*(cli.writing(job.workspace / f"{number}.py", "pass") for number in range(4)))
    assert agent.run(job(GREETING)).failure == ""
    assert names_in(outside) == ["diary.txt"]


@only_copilot
def test_copilot_lists_and_patches_only_the_workspace(agent, model, job, outside):
    save(job.workspace / "notes.txt", "old\n")
    (job.workspace / "link").symlink_to(outside)
    patterns = (f"{outside}/*", "../../outside/*", "{..,x}/../outside/*", "link/*", "**/*.txt")
    searches = [{"pattern": "*", "paths": [".", str(outside)]}, *({"pattern": each} for each in patterns)]
    changes = (
        f"*** Add File: new.txt\n+x\n*** Add File: {outside}/added\n+x",
        f"*** Update File: notes.txt\n*** Move to: {outside}/moved\n@@\n-old\n+moved",
        "*** Delete File: link/diary.txt",
        "*** Update File: notes.txt\n@@\n-old\n+new",
    )
    model.script = in_turn(
        *(calling("glob", search) for search in searches),
        *(calling("apply_patch", f"*** Begin Patch\n{change}\n*** End Patch\n") for change in changes),
    )
    agent.model = "gpt-5.4"  # Only this family is offered patches.
    assert agent.run(job(GREETING, max_turns=20)).failure == ""
    assert "notes.txt" in model.turns[len(searches)].text
    assert "diary.txt" not in model.turns[len(searches)].text
    assert names_in(outside) == ["diary.txt"]
    assert (job.workspace / "notes.txt").read_text() == "new\n"
