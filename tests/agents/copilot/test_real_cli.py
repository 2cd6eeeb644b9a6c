"""The real Copilot CLI against the scripted model: Lapse's contexts beside the wire, and replays."""

import re
import shlex
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

from lapse.agents.copilot.writer import WRITER
from lapse.diagnosis.audit import audit
from lapse.replay.adapters.offer import NOT_RUN
from lapse.transcript.actions import Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load
from lapse.transcript.permissions import denials
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import Copilot, save
from tests.agents.test_pi_and_gemini import HISTORY, SENT, agent, files_in  # noqa: F401 (a fixture)

MARK = re.compile(r"\bmark-[\w-]+")


def shell(command):
    return ("bash", {"command": command, "description": "A command"})


def asks_for_summary(request):
    return "detailed summary" in request.texts[-1]


@pytest.fixture
def copilot(connect):
    return connect(Copilot())


@pytest.fixture
def say(copilot, job, scratch_home):
    """`say(prompt, *options)` goes on with one session, and returns its log as Lapse reads it."""
    session = str(uuid4())
    subprocess.run(["git", "init", "--quiet", job.workspace], check=True)

    def run(prompt, *options):
        words = [copilot.program, "--session-id", session, "--allow-all-tools", *options]
        subprocess.run(words, cwd=job.workspace, input=prompt.encode(), check=True, timeout=120)
        return load(scratch_home / ".copilot/session-state" / session / "events.jsonl")

    return run


def assert_contexts_match(transcript, model):
    """Each turn of each thread holds the marks that its request held, in the same order."""
    turns = sorted(
        (turn for thread in transcript.threads for turn in thread.turns), key=lambda turn: turn.line
    )
    read = [MARK.findall("\n".join(entry.text for entry in turn.context)) for turn in turns]
    assert read == [MARK.findall(request.text) for request in model.turns if not asks_for_summary(request)]
    assert (audit(transcript), transcript.unknown_records) == ([], 0)


def test_steering_hooks_skills_and_a_subagent_are_read_as_they_were_sent(say, model, job, scratch_home):
    save(job.workspace / "AGENTS.md", "Be brief. mark-steering")
    save(
        job.workspace / ".github/instructions/all.instructions.md", '---\napplyTo: "**"\n---\nmark-all-paths'
    )
    save(
        job.workspace / ".github/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tidies.\n---\nmark-skill",
    )
    hooks = {
        event: [{"type": "command", "bash": f"""echo '{{"additionalContext": "mark-{event}"}}'"""}]
        for event in ("sessionStart", "userPromptSubmitted", "postToolUse", "postToolUseFailure")
    }
    save(scratch_home / ".copilot/hooks/own.json", {"version": 1, "hooks": hooks})
    task = {
        "agent_type": "general-purpose",
        "description": "Look around",
        "name": "look",
        "prompt": "mark-task",
    }
    model.script = in_turn(
        Reply("mark-reply", [("skill", {"skill": "tidy"})]),
        calling("view", {"path": str(job.workspace / "absent")}),
        calling("task", task),
        Reply(calls=[shell("echo mark-inner")]),
        Reply("mark-report"),
        Reply(calls=[shell("git push origin")]),
        Reply(calls=[shell("exit 3")]),
    )
    [denial] = denials("copilot", commands=["git push"])
    say("Never push. mark-first", *shlex.split(denial.text))
    transcript = say("mark-second")

    assert_contexts_match(transcript, model)
    main, subagent = transcript.threads
    assert (subagent.title, transcript.spawning_turn(subagent), len(subagent.turns)) == ("Look around", 3, 2)
    assert [entry.words for _, entry in main.entries() if entry.is_human] == [
        "Never push. mark-first",
        "mark-second",
    ]
    steering = [MARK.findall(entry.text) for entry in main.context_at(1) if entry.kind is Kind.STEERING]
    assert steering == [["mark-steering"], ["mark-all-paths"]]
    results = [turn.entries[-1] for turn in main.turns[3:5]]
    assert [(result.failed, result.refused) for result in results] == [(True, True), (True, False)]
    assert {turn.input_tokens for turn in main.turns} == {100}


def test_the_denials_of_a_file_and_a_tool_take_effect(say, model, job):
    files = [job.workspace / name for name in ("uv.lock", "cart.py")]
    model.script = in_turn(*(calling("create", {"path": str(file), "file_text": "x"}) for file in files))
    [denial] = denials("copilot", tools=["glob"], paths=["uv.lock"])
    say("Go.", *shlex.split(denial.text))
    assert [file.exists() for file in files] == [False, True]
    assert "glob" not in model.turns[0].tools


def long_work(summary):
    """A script that fills a small window several times over."""
    steps = (Reply(f"mark-step-{n}", [shell(f"echo mark-out-{n}; seq 1000 2000")]) for n in range(14))
    work = in_turn(calling("skill", {"skill": "tidy"}), Reply("mark-hello"), *steps)
    return lambda request: summary(request) if asks_for_summary(request) else work(request)


@pytest.fixture
def small_window(job, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "30000")
    save(
        job.workspace / ".github/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tidies.\n---\nmark-skill",
    )


@pytest.mark.usefixtures("small_window")
def test_background_compactions_are_read_as_they_were_sent(say, model, monkeypatch):
    model.script = long_work(lambda request: Reply(f"mark-summary-{request.number}"))
    say("mark-first")
    say("mark-second")
    monkeypatch.delenv("COPILOT_PROVIDER_MAX_PROMPT_TOKENS")
    transcript = say("mark-third")

    assert_contexts_match(transcript, model)
    summaries = [each for each in transcript.main.compactions if each.kind == "summary"]
    assert len(summaries) >= 2
    assert {each.trigger for each in summaries} == {"automatic"}


@pytest.mark.usefixtures("small_window")
def test_a_history_that_is_cut_for_want_of_a_summary_is_read_as_it_was_sent(say, model):
    model.script = long_work(lambda _: Reply(status=400))
    say("mark-first")
    transcript = say("mark-second")

    assert_contexts_match(transcript, model)
    assert {each.kind for each in transcript.main.compactions} == {"truncated"}


@pytest.mark.parametrize(("prompts", "size"), [(25, 10), (12, 2900), (2, 40_000)])
def test_the_prompts_that_fit_beside_a_summary(copilot, model, job, scratch_home, monkeypatch, prompts, size):
    history = []
    for n in range(prompts):
        history += [
            Entry(Kind.PROMPT, f"mark-start-{n} {'. ' * (size // 2)} mark-end-{n}"),
            Entry(Kind.REPLY, "Yes."),
        ]
    save(job.workspace / "slice.jsonl", text := WRITER.session_text(history, "/srv/shop"))
    model.script = lambda request: Reply("mark-summary", input_tokens=1)
    monkeypatch.setenv("PATH", str(Path(copilot.program).parent), prepend=":")
    for command, prompt in (
        (WRITER.resume_command("slice.jsonl", text), "/compact"),
        ("copilot --continue", "Go on."),
    ):
        subprocess.run(
            ["sh", "-c", command], cwd=job.workspace, input=prompt.encode(), check=True, timeout=120
        )

    [log] = scratch_home.glob(".copilot/session-state/*/events.jsonl")
    read = MARK.findall(" ".join(entry.text for entry in load(log).main.turns[-1].context))
    assert read == MARK.findall(model.turns[-1].text)
    assert read[-1] == "mark-summary"
    assert len(read) <= 2 * prompts


@pytest.mark.usefixtures("copilot")
def test_a_foreign_slice_arrives_whole_and_leaves_no_session_behind(agent, model, job, scratch_home):  # noqa: F811
    model.script = in_turn(
        Reply("Writing.", [("create", {"path": str(job.workspace / "cart.py"), "file_text": "LOCK = 1\n"})]),
        Reply(calls=[shell("touch ran"), ("publish", {"version": "2.0"})]),
    )
    answer = agent("copilot").run(job(HISTORY, SENT[-1]))

    assert (answer.failure, answer.untested, answer.input_tokens) == ("", "", 300)
    rest = model.turns[0].text
    for text in SENT:
        assert text in rest
        rest = rest.partition(text)[2]
    assert [path.name for path in job.workspace.iterdir()] == ["cart.py"]
    assert NOT_RUN in model.turns[2].text
    assert [entry.name for entry in answer.entries if entry.kind is Kind.CALL] == [
        "create",
        "bash",
        "publish",
    ]
    assert Command("touch ran") in [action for entry in answer.entries for action in entry.actions]
    assert not [path for path in files_in(scratch_home) if "session" in path.parent.name + path.name]


@pytest.mark.usefixtures("copilot")
def test_an_allowed_shell_runs_on_the_chosen_model_until_the_turns_are_spent(agent, model, job):  # noqa: F811
    model.script = lambda request: Reply(calls=[shell(f"echo {request.number} >> ran")])
    answer = agent("copilot", model="other").run(job(HISTORY, max_turns=2, allow_shell=True))

    assert (answer.failure, answer.untested) == ("", "it ran out of turns (--max-turns 2)")
    assert (job.workspace / "ran").read_text() == "1\n2\n"
    assert model.turns[0].body["model"] == "other"


@pytest.mark.usefixtures("copilot")
def test_a_recorded_steering_file_takes_the_place_of_the_one_on_disk(agent, model, job):  # noqa: F811
    save(job.workspace / "AGENTS.md", "mark-on-disk")
    adapter = agent("copilot")
    adapter.steering_is_recorded = True
    adapter.run(job([Entry(Kind.STEERING, "mark-recorded"), *HISTORY]))
    assert MARK.findall(model.turns[0].text) == ["mark-recorded"]


@pytest.mark.usefixtures("copilot")
def test_an_api_error_is_a_failure(agent, model, job):  # noqa: F811
    model.script = lambda _: Reply(status=400)
    assert agent("copilot").run(job(HISTORY)).failure.startswith("the API failed: 400")


@pytest.mark.usefixtures("copilot")
def test_a_missing_login_is_named(agent, job, monkeypatch):  # noqa: F811
    monkeypatch.delenv("COPILOT_PROVIDER_BASE_URL")
    monkeypatch.delenv("COPILOT_OFFLINE")
    assert "copilot login" in agent("copilot").run(job(HISTORY)).failure
