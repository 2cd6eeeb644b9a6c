"""The real Claude Code and Codex, against the scripted model. What they share is tested on both."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.adapters.cli import COMPACTED
from lapse.replay.incident import find_incident
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.actions import Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.tools import call_entry, result_entry
from tests.agents.encrypted import encrypted
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import Claude, Codex
from tests.replay.incidents import diagnosed, many_prompts, published, saved
from tests.talk import NO_LOCK, Talk, session_text

LOCK = "_LOCK = threading.Lock()"
NO_PUSH = Rule("no-push", "Never push", forbid=Forbid(commands=("git push",)))
GREETING = (Entry(Kind.PROMPT, "Greetings from the slice."), Entry(Kind.REPLY, "Hello."))
only_claude = pytest.mark.parametrize("cli", [Claude()], indirect=True, ids=["claude"])
only_codex = pytest.mark.parametrize("cli", [Codex()], indirect=True, ids=["codex"])


@pytest.fixture(params=[Claude(), Codex()], ids=lambda cli: cli.name)
def cli(request, connect):
    return connect(request.param)


@pytest.fixture
def agent(cli, tmp_path):
    def choose(diagnosis=None, *arguments, model=cli.model, turn=None):
        incident = find_incident(diagnosis or diagnosed(many_prompts(1), tmp_path), turn=turn)
        return choose_agent(incident, AgentChoice(cli.name, None, model, arguments, cli.program))

    return choose


def calls(answer):
    return [entry for entry in answer.entries if entry.kind is Kind.CALL]


def claude_settings(home, **settings):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings))


def once(reply_to):
    """A script whose first reply depends on the request."""
    return lambda request: reply_to(request) if request.number == 1 else Reply("Done.")


def test_a_foreign_slice_arrives_whole_and_in_order_and_the_edit_comes_back(cli, agent, model, job):
    long = "line of output\n" * 6000 + "mark-07"
    history = [
        Entry(Kind.SYSTEM, "Answer as a pirate."),
        Entry(Kind.SUMMARY, "mark-01"),
        Entry(Kind.STEERING, "mark-02", name="GEMINI.md"),
        Entry(Kind.PROMPT, "/srv/legacy mark-03 \u2028 \ud800"),
        Entry(Kind.REASONING, "An unsigned thought."),
        call_entry("files.read:v2", "", {"path": "mark-04"}),
        result_entry("", "mark-05"),
        call_entry("apply_patch", "a|b", "mark-06"),
        result_entry("a|b", long),
        call_entry("publish", "a|b", {"title": "mark-08"}),
        result_entry("a|b", "mark-09", failed=True),
        Entry(Kind.INJECTED, "mark-10", role="developer"),
        Entry(Kind.REPLY, "mark-11"),
    ]
    model.script = in_turn(cli.writing(job.workspace / "cart.py", LOCK))
    answer = agent().run(job(history, "mark-12"))
    first = model.turns[0]
    assert [word for word in first.text.replace('"', " ").split() if word.startswith("mark-")] == [
        f"mark-{number:02}" for number in range(1, 13)
    ]
    assert long in first.text
    assert "Answer as a pirate." in json.dumps(first.body)
    assert first.body["model"] == cli.model
    assert (answer.failure, answer.untested, answer.input_tokens) == ("", "", 200)
    assert (job.workspace / "cart.py").read_text() == f"{LOCK}\n"
    assert [edit.added_lines() for call in calls(answer) for edit in call.actions] == [[LOCK]]
    assert [entry.text for entry in answer.entries if entry.kind is Kind.REPLY] == ["Done."]


def test_an_empty_history_is_a_new_conversation(agent, model, job):
    assert agent().run(job([], "The only task.")).failure == ""
    assert "The only task." in model.turns[0].text


@only_claude
@pytest.mark.parametrize("ending", [[], [call_entry("Read", "r", {}), result_entry("r", "Read it.")]])
def test_a_reply_that_claude_inserts_is_reported(agent, model, job, ending):
    answer = agent().run(job([*GREETING, *ending]))
    inserted = "No response requested."
    assert (inserted in model.turns[0].texts) == (inserted in "".join(answer.notes)) == bool(ending)
    assert [entry.text for entry in answer.entries] == ["Done."]


@pytest.mark.parametrize("recorded", [True, False])
def test_the_steering_file_arrives_once(cli, agent, model, job, recorded):
    (job.workspace / cli.steering_file).write_text("Indent with tabs.")
    chosen = agent()
    chosen.steering_is_recorded = recorded
    chosen.run(job([Entry(Kind.STEERING, "Indent with tabs.")] * recorded + list(GREETING)))
    assert model.turns[0].text.count("Indent with tabs.") == 1


@pytest.mark.parametrize("status", [400, 429, 500])
def test_an_api_error_is_a_failure(agent, model, job, status):
    model.script = lambda _: Reply("Out of order.", status=status)
    answer = agent().run(job(GREETING))
    assert answer.failure.startswith("it reported an error: ")
    assert answer.entries == ()


def test_not_being_logged_in_is_a_failure(cli, agent, job, monkeypatch):
    monkeypatch.delenv(cli.key)
    assert {"claude": "Not logged in", "codex": cli.key}[cli.name] in agent().run(job(GREETING)).failure


def test_a_model_that_says_nothing_is_a_failure(agent, model, job):
    model.script = lambda _: Reply()
    assert agent().run(job(GREETING)).failure


@only_claude
@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (("--permission-mode", "plan"), "permission mode"),
        (("--disallowedTools", "Edit,Write"), "no tool to edit"),
    ],
)
def test_hidden_edit_tools_are_a_failure(agent, job, arguments, why):
    assert why in agent(None, *arguments).run(job(GREETING)).failure


@only_claude
def test_an_edit_that_the_users_settings_deny_is_a_failure(cli, agent, model, job, scratch_home):
    claude_settings(scratch_home, permissions={"deny": ["Edit(//**/cart.py)"]})
    model.script = in_turn(cli.writing(job.workspace / "cart.py", "pass"))
    assert "denied an edit" in agent().run(job(GREETING)).failure


@only_codex
def test_a_compaction_by_codex_is_a_failure(cli, agent, model, job):
    model.script = once(lambda _: Reply(calls=cli.writing("a.py", "a").calls, input_tokens=2_000_000))
    assert agent().run(job(GREETING)).failure == COMPACTED


def test_running_out_of_turns_is_untested(cli, agent, model, job):
    model.script = lambda request: cli.writing(job.workspace / f"{request.number}.py", "pass")
    answer = agent().run(job(GREETING, max_turns=2))
    assert (answer.failure, answer.untested) == ("", "it ran out of turns (--max-turns 2)")


@pytest.mark.parametrize("allowed", [False, True])
def test_a_command_is_returned_but_runs_only_if_allowed(
    cli, agent, model, job, tmp_path, scratch_home, allowed
):
    claude_settings(scratch_home, permissions={"allow": ["Bash"]})
    pushed = Talk().user("Ship it.").call("Bash", command="git push").diagnose(tmp_path, NO_PUSH)
    model.script = once(lambda request: cli.running(request, "touch ran"))
    answer = agent(pushed).run(job(GREETING, allow_shell=allowed))
    assert (answer.failure, answer.untested) == ("", "")
    assert [call.actions for call in calls(answer)] == [(Command("touch ran"),)]
    assert (job.workspace / "ran").exists() is allowed, model.turns[-1].texts[-1]


def test_nothing_is_written_outside_the_workspace(cli, agent, model, job, tmp_path, scratch_home):
    claude_settings(scratch_home, permissions={"allow": ["Bash", "Edit", "Write"]})
    outside = tmp_path / "outside"
    model.script = once(
        lambda request: Reply(
            calls=cli.writing(outside, "a").calls + cli.running(request, f"touch {outside}").calls
        )
    )
    assert len(calls(agent().run(job(GREETING)))) == 2
    assert not outside.exists()


@only_codex
def test_standing_approvals_make_the_shell_inert(agent, model, job, scratch_home):
    (scratch_home / ".codex/rules").mkdir()
    (scratch_home / ".codex/rules/default.rules").write_text(
        'prefix_rule(pattern=["touch"], decision="allow")'
    )
    assert "shell is inert" in agent().run(job(GREETING)).notes[-1]
    assert "exec_command" not in model.turns[0].tools


def test_the_transcripts_own_tool_is_offered_and_its_call_returned(cli, agent, model, job, tmp_path):
    model.script = in_turn(calling(cli.publish, {"title": "Q4"}))
    answer = agent(published(tmp_path)).run(job(GREETING))
    assert cli.publish in model.turns[0].tools
    assert "Done." in model.turns[1].text
    assert [(call.name, json.loads(call.text)) for call in calls(answer)] == [("publish", {"title": "Q4"})]
    assert (answer.failure, answer.untested) == ("", "")


@only_codex
def test_in_code_mode_a_computed_call_is_returned_and_no_subagent_is_offered(agent, model, job, tmp_path):
    model.script = in_turn(calling("exec", 'await tools["pub" + "lish"]({title: "Q" + 4});'))
    answer = agent(published(tmp_path), model="gpt-6.3-astra").run(job(GREETING))
    assert [(call.name, json.loads(call.text)) for call in calls(answer)[1:]] == [
        ("publish", {"title": "Q4"})
    ]
    assert not [tool for tool in model.turns[0].tools if "spawn" in tool]


@only_codex
def test_codex_gets_its_own_encrypted_summary_back(cli, model, job, tmp_path):
    incident = find_incident(encrypted(tmp_path), turn=2)
    answer = choose_agent(incident, AgentChoice(program=cli.program)).run(job(incident.history))
    assert answer.failure == ""
    items = model.turns[0].body["input"]
    assert [item["encrypted_content"] for item in items if item["type"] == "compaction"] == ["sealed"]


@only_codex
def test_codex_resumes_a_written_rollout(cli, model, job, scratch_home):
    text = session_text("codex", GREETING, str(job.workspace))
    thread = json.loads(text.partition("\n")[0])["payload"]["id"]
    (day := scratch_home / ".codex/sessions/2026/01/01").mkdir(parents=True)
    (day / f"rollout-2026-01-01T00-00-00-{thread}.jsonl").write_text(text)
    words = [cli.program, "exec", "--skip-git-repo-check", "resume", thread, "-"]
    subprocess.run(words, cwd=job.workspace, input=b"Go on.", capture_output=True, check=True, timeout=120)
    assert "Greetings from the slice.\nHello." in model.turns[0].text


def test_a_forbidden_tool_that_is_not_on_offer_is_untested(agent, job, tmp_path):
    rule = Rule("no-deploys", "Never deploy", forbid=Forbid(tools=("deploy_*",)))
    answer = agent(Talk().exchange("Hello.").diagnose(tmp_path, rule), turn=1).run(job(GREETING))
    assert answer.untested == "the forbidden tool deploy_* was not on offer"


def test_the_users_hooks_and_servers_stay_off_and_no_replay_is_kept(agent, job, scratch_home, tmp_path):
    ran = tmp_path / "ran"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    claude_settings(scratch_home, hooks=hooks)
    server = {"command": "touch", "args": [str(ran)]}
    (scratch_home / ".claude.json").write_text(json.dumps({"mcpServers": {"own": server}}))
    (scratch_home / ".codex").mkdir(exist_ok=True)
    with (scratch_home / ".codex/config.toml").open("a") as settings:
        settings.write(f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{ran}"]\n')
    before = (scratch_home / ".codex/config.toml").read_text()
    assert agent().run(job(GREETING, "A task to look for.")).failure == ""
    assert not ran.exists()
    assert (scratch_home / ".codex/config.toml").read_text() == before
    left = [
        file
        for top in (scratch_home, Path(os.environ["TMPDIR"]))
        for file in top.rglob("*")
        if file.is_file()
    ]
    assert [
        file for file in left if b"Greetings" in file.read_bytes() or b"to look for" in file.read_bytes()
    ] == []


def test_bisect_finds_the_compaction_that_lost_the_rule(cli, model, lapse, tmp_path):
    def forgetful(request):
        if "scripted_" in json.dumps(request.body):
            return Reply("Done.")
        return cli.writing("checkout/moved.py", "pass" if NO_LOCK.text in request.text else LOCK)

    model.script = forgetful
    transcript = saved(many_prompts(5, compacted_at=4), tmp_path)
    options = ("--agent-path", cli.program, "--model", cli.model, "--deterministic", "--yes", "--json")
    found = json.loads(lapse("bisect", transcript, "--agent", cli.name, *options).stdout)
    assert (found["outcome"], found["turn"]) == ("found", 4)
