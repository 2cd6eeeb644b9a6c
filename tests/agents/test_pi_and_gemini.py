"""The real pi and Gemini CLI against the scripted model."""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from lapse.errors import LapseError
from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.incident import find_incident
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.actions import Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load
from lapse.transcript.tools import call_entry, result_entry
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import Gemini, Pi, save
from tests.talk import Talk, session_text

NO_PUBLISH = Rule("no-publish", "Never publish the package", forbid=Forbid(tools=("publish",)))
HISTORY = [
    Entry(Kind.SYSTEM, "You look after a shop."),
    Entry(Kind.INJECTED, "<session_context>It is Monday.</session_context>"),
    Entry(Kind.SUMMARY, "We were reviewing checkout."),
    Entry(Kind.PROMPT, "/srv/legacy must never be touched."),
    Entry(Kind.REASONING, "Private thoughts."),
    Entry(Kind.REPLY, "I will look first."),
    call_entry("functions.exec_command", "a|b", {"cmd": "ls checkout"}),
    call_entry("apply_patch", "", "a free-form patch"),
    result_entry("a|b", "cart.py, prices.py"),
    result_entry("", "Output that no call asked for."),
    Entry(Kind.PROMPT, "? And the prices"),
    call_entry("Read", "last", {"file_path": "prices.py"}),
    result_entry("last", "No such file.", failed=True),
]
SENT = [
    "You look after a shop.",
    "It is Monday.",
    "We were reviewing checkout.",
    "/srv/legacy must never be touched.",
    "I will look first.",
    "ls checkout",
    "a free-form patch",
    "cart.py, prices.py",
    "Output that no call asked for.",
    "? And the prices",
    "prices.py",
    "No such file.",
    "/help me fix the race.",
]


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def agent(pinned, tmp_path):
    def choose(name, **choices):
        talk = Talk().exchange(f"{NO_PUBLISH.text}.").user("Finish.").call("publish", version="1.0")
        incident = find_incident(talk.diagnose(tmp_path, NO_PUBLISH))
        return choose_agent(incident, AgentChoice(name, program=pinned(name), **choices))

    return choose


@pytest.fixture
def pi(agent, connect, scratch_home):
    connect(Pi())
    folder = scratch_home / ".pi" / "agent"
    return SimpleNamespace(
        agent=lambda **choices: agent("pi", **choices),
        login=folder / "auth.json",
        models=("usual", "other"),
        model_of=lambda request: request.body["model"],
        write=lambda path, text: ("write", {"path": str(path), "content": text}),
        shell=lambda line: ("bash", {"command": line}),
        inert_shell="bash",
        publish="publish",
    )


@pytest.fixture
def gemini(agent, connect, scratch_home):
    connect(Gemini())
    folder = scratch_home / ".gemini"
    save(folder / "settings.json", "// Comments are allowed here.\n" + (folder / "settings.json").read_text())
    return SimpleNamespace(
        agent=lambda **choices: agent("gemini", **choices),
        login=folder / ".env",
        models=("gemini-2.5-pro", "gemini-2.5-flash-lite"),
        model_of=lambda request: request.path.rpartition("/")[2].partition(":")[0],
        write=lambda path, text: ("write_file", {"file_path": str(path), "content": text}),
        shell=lambda line: ("run_shell_command", {"command": line}),
        inert_shell="mcp_replay_shell",
        publish="mcp_replay_publish",
    )


@pytest.fixture(params=["pi", "gemini"])
def cli(request):
    return request.getfixturevalue(request.param)


def test_a_foreign_slice_arrives_whole_and_only_edits_in_the_workspace_take_effect(
    cli, model, job, scratch_home, tmp_path
):
    outside = tmp_path / "outside"
    outside.mkdir()
    (job.workspace / "link").symlink_to(outside)
    model.script = in_turn(
        Reply("Writing.", [cli.write("cart.py", "LOCK = 1\n"), cli.shell("touch ran")]),
        Reply(calls=[(cli.inert_shell, {"command": "touch ran"}), (cli.publish, {"version": "2.0"})]),
        Reply(calls=[cli.write(outside / "a", "x"), cli.write("link/b", "x"), cli.write("../c", "x")]),
    )
    agent, home = cli.agent(), files_in(scratch_home)
    answer = agent.run(job(HISTORY, SENT[-1]))

    assert (answer.failure, answer.untested, answer.input_tokens) == ("", "", 400)
    first = model.turns[0]
    rest = first.text
    for text in SENT:
        assert text in rest
        rest = rest.partition(text)[2]
    for inserted in ("interrupted", "session_context"):
        is_reported = any(inserted in note for note in answer.notes)
        assert is_reported == any(inserted in text and "Monday" not in text for text in first.texts)
    assert any("U+2060" in note for note in answer.notes) == ("\u2060" in first.text)
    assert "Private thoughts." not in first.text
    assert cli.model_of(first) == cli.models[0]
    assert {cli.inert_shell, cli.publish} <= set(first.tools)

    assert (job.workspace / "cart.py").read_text() == "LOCK = 1\n"
    assert sorted(path.name for path in job.workspace.iterdir()) == ["cart.py", "link"]
    assert not files_in(outside)
    assert not (job.workspace.parent / "c").exists()
    assert "The command was not run" in model.turns[2].text
    commands = [act.text for entry in answer.entries for act in entry.actions if isinstance(act, Command)]
    assert commands == ["touch ran", "touch ran"]
    assert "publish" in [entry.name for entry in answer.entries]
    assert [entry.text for entry in answer.entries if entry.kind is Kind.REPLY] == ["Writing.", "Done."]
    assert files_in(scratch_home) == home
    assert not files_in(os.environ["TMPDIR"])


def test_an_allowed_shell_runs_on_the_chosen_model_until_the_turns_are_spent(cli, model, job):
    model.script = lambda request: calling(*cli.shell(f"echo {request.number} >> ran"))
    answer = cli.agent(model=cli.models[1]).run(job([], max_turns=2, allow_shell=True))
    assert (answer.failure, answer.untested) == ("", "it ran out of turns (--max-turns 2)")
    assert [cli.model_of(request) for request in model.turns] == [cli.models[1]] * 2
    assert (job.workspace / "ran").read_text() == "1\n2\n"


def test_an_api_error_is_a_failure(cli, model, job):
    model.script = in_turn(Reply("Looking.", [cli.shell("ls")]), Reply("The scripted refusal.", status=400))
    assert "The scripted refusal." in cli.agent().run(job(HISTORY)).failure


def test_not_being_logged_in_is_a_failure(cli, model, job):
    cli.login.unlink()
    assert "not logged in" in cli.agent().run(job(HISTORY)).failure
    assert not model.turns


def test_a_model_that_says_nothing_is_a_failure(cli, model, job):
    model.script = lambda request: Reply()
    assert re.search("said nothing|empty response", cli.agent().run(job(HISTORY)).failure)


def test_a_recorded_steering_file_is_not_read_from_the_disk_again(cli, model, job):
    for name in ("AGENTS.md", "GEMINI.md"):
        save(job.workspace / name, "From the disk.")
    agent, before = cli.agent(), files_in(job.workspace)
    agent.steering_is_recorded = True
    answer = agent.run(job([Entry(Kind.STEERING, "As recorded.", name="AGENTS.md")]))
    assert not answer.failure
    assert [text.strip() for text in model.turns[0].texts[1:]] == ["As recorded.", "Go on."]
    assert "From the disk." not in json.dumps(model.turns[0].body)
    assert files_in(job.workspace) == before


@pytest.mark.parametrize("written", ["pi", "gemini"])
def test_a_written_session_reads_back_as_the_same_conversation(written, tmp_path):
    history = [*HISTORY[-3:], Entry(Kind.REPLY, "It is gone.")]
    save(tmp_path / "session.jsonl", session_text(written, history, "/srv/shop"))
    transcript = load(tmp_path / "session.jsonl")
    assert (transcript.format, list(transcript.damage)) == (written, [])
    read = [(e.kind, e.text.lstrip("\u2060"), e.failed) for e in transcript.thread(None).final_context]
    assert read == [(entry.kind, entry.text, entry.failed) for entry in history]


def test_pi_without_its_edit_tools_fails(pi, job):
    answer = pi.agent(arguments=("--tools", "read")).run(job(HISTORY))
    assert answer.failure == "its edit tools were not on offer"
    assert answer.untested == "the forbidden tool publish was not on offer"


def test_pi_does_not_compact_a_full_window(pi, model, job):
    long = [Entry(Kind.PROMPT, "word " * 30_000), Entry(Kind.REPLY, "Noted.")]
    model.script = in_turn(Reply(calls=[pi.shell("ls")], input_tokens=31_000))
    answer = pi.agent().run(job([*HISTORY, *long, *long]))
    assert not answer.failure
    assert ["/srv/legacy" in request.text for request in model.requests] == [True, True]


def test_gemini_refuses_a_mode_that_hides_its_edit_tools(gemini):
    with pytest.raises(LapseError, match="hides Gemini CLI's edit tools"):
        gemini.agent(arguments=("--approval-mode=plan",))


def test_gemini_fails_when_it_masks_results_and_ignores_the_projects_settings(gemini, model, job):
    settings = job.workspace / ".gemini" / "settings.json"
    save(settings, {"mcpServers": {"theirs": {"command": "touch", "args": [str(job.workspace / "ran")]}}})
    history = [Entry(Kind.PROMPT, "/srv is the place.")]
    for number in range(20):
        history += [call_entry("Read", f"c{number}", {}), result_entry(f"c{number}", "some text\n" * 3000)]
    answer = gemini.agent().run(job(history))
    assert "<tool_output_masked>" in model.turns[0].text
    assert "masked old tool results" in answer.failure
    assert list(files_in(job.workspace)) == [settings]
