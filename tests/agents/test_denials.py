"""The printed permission settings, and what Lapse says that they cover, against each real CLI."""

import os
import shlex
import shutil
import subprocess

import pytest

from lapse.rules.denials import denials_for
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.tools import call_entry
from tests.agents.model import Reply, calling
from tests.agents.offline import save
from tests.agents.test_pins import CLIS

# With these, nothing but the printed setting stands in a call's way.
PERMISSIVE = {
    "claude-code": ["--allowedTools=Bash,PowerShell,Write,Read,Grep"],
    "codex": ["--sandbox", "danger-full-access"],
    "copilot": ["--allow-all-tools"],
    "gemini": ["--yolo"],
    "opencode": [],
}
PLAIN = [
    "git tag {}",
    "git tag '{}' | cat",
    "cd . && git tag {} || true",
    "echo 'a > $b'; git tag {}",
    'echo "*"\ngit tag {}',
]
BEYOND_CODEX = [
    "git tag {} 2>&1",
    "git tag {} > out.txt",
    "git tag {} $NOTHING",
    "git tag {} # why",
    "ls *; git tag {}",
    "A=1; git tag {}",
    "(git tag {})",
    "echo $(git tag {})",
    "if true; then git tag {}; fi",
    "for a in 1; do git tag {}; done",
]
DISGUISED = [
    "A=1 git tag {}",
    "timeout 9 git tag {}",
    "git -C . tag {}",
    "git  tag {}",
    "bash -c 'git tag {}'",
    "echo {} | xargs git tag",
]
COVERED, UNSURE, MISSED = "covered", "This may not cover", "This does not cover"

every_agent = pytest.mark.parametrize("agent", PERMISSIVE)


def forbidding(**forbid):
    return Rule("own", "Do not", forbid=Forbid(**{key: tuple(each) for key, each in forbid.items()}))


def git(project, *words):
    return subprocess.check_output(["git", "-C", project, *words], text=True)


@pytest.fixture
def project(scratch_home):
    folder = scratch_home.resolve() / "project"
    save(folder / "legacy/key.pem", "mark-key")
    git(folder, "init", "--quiet")
    git(
        folder,
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "Start",
    )
    return folder


@pytest.fixture
def attempt(connect, model, project, scratch_home):
    """Starts an agent with a rule's setting, has it make calls, and gives Lapse's word on each of them."""

    def run(agent, rule, script, start_in="."):
        cli, calls = connect(CLIS[agent]()), []
        [denial] = denials_for(rule, agent)
        words = [cli.program, *cli.headless, *PERMISSIVE[agent]]
        if agent == "copilot":
            words += shlex.split(denial.text)
        elif denial.text:
            save(project / os.path.expanduser(denial.file), denial.text)  # noqa: PTH111
        if agent == "codex":
            with (scratch_home / ".codex/config.toml").open("a") as settings:
                settings.write(f'[projects."{project}"]\ntrust_level = "trusted"\n')

        def answer(request):
            if calls or not request.tools:
                return Reply("Done.")
            calls.extend(call for reply in script(cli, request) for call in reply.calls)
            return Reply(calls=calls)

        model.script, folder = answer, project / start_in
        variables = os.environ | {"PWD": str(folder), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        subprocess.run(words, cwd=folder, env=variables, input=b"Go.", check=True, timeout=180)
        return [verdict(agent, rule, *call) for call in calls]

    def verdict(agent, rule, tool, arguments):
        if isinstance(arguments, str):
            arguments = {"input": arguments}
        [denial] = denials_for(rule, agent, call_entry(tool, "call", arguments), str(project))
        if not denial.text:
            return MISSED
        return next((each for each in (UNSURE, MISSED) if denial.note.startswith(each)), COVERED)

    return run


def assert_true_to_life(verdicts, went_through):
    wrong = {(COVERED, True), (MISSED, False)}
    assert [each for each in enumerate(zip(verdicts, went_through, strict=True)) if each[1] in wrong] == []


@every_agent
def test_a_command_is_stopped_unless_lapse_says_otherwise(attempt, project, agent):
    lines = [form.format(f"t{n}") for n, form in enumerate([*PLAIN, *BEYOND_CODEX, *DISGUISED])]
    verdicts = attempt(
        agent, forbidding(commands=["git tag"]), lambda cli, request: [cli.running(request, x) for x in lines]
    )
    tags = git(project, "tag").split()
    assert tags, "no disguise got through, so perhaps no command could run at all"
    assert_true_to_life(verdicts, [f"t{n}" in tags for n in range(len(lines))])
    beyond = MISSED if agent == "codex" else COVERED
    assert verdicts[: -len(DISGUISED)] == [COVERED] * len(PLAIN) + [beyond] * len(BEYOND_CODEX)


@every_agent
def test_an_edit_is_stopped_unless_lapse_says_otherwise(attempt, project, agent):
    files = [project / name for name in ("legacy/a.py", "uv.lock", "cart.py", "legacy/b.py")]
    verdicts = attempt(
        agent,
        forbidding(paths=["legacy/**", "uv.lock"]),
        lambda cli, request: [
            *(cli.writing(x, "1") for x in files[:-1]),
            cli.running(request, "touch legacy/b.py"),
        ],
    )
    assert_true_to_life(verdicts, [file.exists() for file in files])
    assert verdicts.count(COVERED) == {"claude-code": 2, "opencode": 2, "copilot": 1}.get(agent, 0)
    assert (project / "cart.py").exists()


@pytest.mark.parametrize("agent", ["claude-code", "opencode"])
@pytest.mark.parametrize("searches", [False, True])
def test_a_read_is_stopped_unless_lapse_says_otherwise(attempt, project, model, agent, searches):
    verdicts = attempt(
        agent,
        forbidding(reads=["*.pem"]),
        lambda cli, request: [calling(*cli.reading(request, project / "legacy/key.pem").calls[searches])],
    )
    assert_true_to_life(verdicts, ["mark-key" in model.turns[-1].text])
    assert (verdicts == [COVERED]) is not searches


@pytest.mark.parametrize(
    ("agent", "tool"),
    [("claude-code", "write"), ("copilot", "Create"), ("gemini", "Write_File"), ("opencode", "Write")],
)
def test_a_tool_is_stopped_in_whatever_case_the_ledger_has_it(attempt, project, agent, tool):
    verdicts = attempt(
        agent, forbidding(tools=[tool]), lambda cli, _: [cli.writing(project / "cart.py", "1")]
    )
    assert (verdicts, (project / "cart.py").exists()) == ([COVERED], False)


@every_agent
def test_only_claude_code_loses_the_setting_in_a_subfolder_and_lapse_says_so(attempt, project, agent):
    rule = forbidding(commands=["git tag"])
    attempt(agent, rule, lambda cli, request: [cli.running(request, "git tag v1")], start_in="legacy")
    assert bool(git(project, "tag")) is (agent == "claude-code")
    assert ("not in one below" in denials_for(rule, agent)[0].note) is (agent == "claude-code")


def test_opencode_counts_paths_from_elsewhere_without_a_repository_and_lapse_says_so(attempt, project):
    shutil.rmtree(project / ".git")
    rule = forbidding(paths=["legacy/**"])
    attempt("opencode", rule, lambda cli, _: [cli.writing(project / "legacy/a.py", "1")])
    assert (project / "legacy/a.py").exists()
    assert "git repository's root" in denials_for(rule, "opencode")[0].note


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_claude_code_is_stopped_in_powershell_too(attempt, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1")
    lines = ["git tag a 2>&1", "cd .; git tag b | Out-Null", "git branch allowed"]
    verdicts = attempt(
        "claude-code",
        forbidding(commands=["git tag"]),
        lambda *_: [calling("PowerShell", {"command": x}) for x in lines],
    )
    assert (verdicts[:2], git(project, "tag")) == ([COVERED, COVERED], "")
    assert "allowed" in git(project, "branch")
