"""What the adapters share. None of this needs a real CLI."""

import sys
import threading

import pytest

from lapse.errors import LapseError
from lapse.process import Dialogue, Ending, run_process
from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.adapters.cli import COMPACTED
from lapse.replay.adapters.offer import Offer
from lapse.replay.incident import find_incident
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.resumable import resumable_messages
from lapse.transcript.loading import load
from lapse.transcript.tools import call_entry, result_entry
from tests.agents.encrypted import encrypted
from tests.replay.incidents import DRAFT_ONLY, diagnosed, many_prompts
from tests.talk import Talk, session_text


@pytest.fixture
def incident(tmp_path):
    return find_incident(diagnosed(many_prompts(1), tmp_path))


def test_the_usual_agent_and_model_are_those_of_the_transcript(incident):
    assert choose_agent(incident, AgentChoice()).name == "claude:scripted"
    assert choose_agent(incident, AgentChoice("codex")).name == "codex"


def test_the_model_and_the_arguments_are_part_of_the_key(incident):
    choices = (AgentChoice(), AgentChoice(model="other"), AgentChoice(arguments=("--effort", "low")))
    assert len({choose_agent(incident, choice).key for choice in choices}) == len(choices)


def test_a_missing_cli_is_named_with_the_ways_out(incident, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LapseError, match=r"'codex' was not found; install Codex, .*--agent-path"):
        choose_agent(incident, AgentChoice("codex"))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_cli_that_ends_without_an_answer_is_a_failure(incident, job, name):
    assert "it ended" in choose_agent(incident, AgentChoice(name, program="true")).run(job([])).failure


def test_a_compaction_by_claude_is_a_failure(incident, job, tmp_path):
    program = tmp_path / "compacting-claude"
    program.write_text(
        """#!/bin/sh\necho '{"type": "system", "subtype": "compact_boundary"}'\necho '{"type": "result"}'\n"""
    )
    program.chmod(0o755)
    assert choose_agent(incident, AgentChoice(program=str(program))).run(job([])).failure == COMPACTED


def test_a_codex_that_ignores_the_sandbox_is_given_no_task(incident, job, tmp_path):
    program = tmp_path / "old-codex"
    program.write_text(
        f"#!{sys.executable} -u\nimport json, sys\nfor line in sys.stdin:\n"
        "    print(json.dumps({'id': json.loads(line)['id'], 'result': {}}) if '\"id\"' in line else '')\n"
    )
    program.chmod(0o755)
    answer = choose_agent(incident, AgentChoice("codex", program=str(program))).run(job([]))
    assert "upgrade Codex" in answer.failure
    assert "turn/start" not in answer.output


def test_stored_runs_lapse_when_the_users_own_steering_file_changes(incident, scratch_home):
    before = choose_agent(incident, AgentChoice("codex")).key
    (scratch_home / ".codex").mkdir()
    (scratch_home / ".codex/AGENTS.md").write_text("Be brief.")
    assert choose_agent(incident, AgentChoice("codex")).key != before


def test_only_its_author_takes_an_encrypted_summary(tmp_path):
    with pytest.raises(LapseError, match=r"encrypted summary.*--agent codex"):
        choose_agent(find_incident(encrypted(tmp_path), turn=2), AgentChoice("claude"))


def test_an_encrypted_summary_that_was_removed_is_not_left_out_in_silence(tmp_path):
    history = find_incident(encrypted(tmp_path, sealed=""), turn=2).history
    with pytest.raises(LapseError, match="no longer in the log"):
        session_text("codex", history, "/work")


def test_only_the_transcripts_own_tools_are_made_inert(tmp_path):
    talk = Talk().user("Go.").call("Bash", command="ls").call("mcp__cms__publish", title="Q3", tags=["a"])
    offer = Offer(find_incident(talk.diagnose(tmp_path, DRAFT_ONLY)))
    (tool,) = offer.tools
    assert (tool.server, tool.name, list(tool.schema["properties"])) == ("cms", "publish", ["title", "tags"])
    assert offer.lacking([tool.recorded], shell=False) == ""
    assert "publish was not on offer" in offer.lacking(["Bash"], shell=True)


def test_a_rule_about_commands_needs_a_shell(tmp_path):
    rule = Rule("no-push", "Never push", forbid=Forbid(commands=("git push",)))
    offer = Offer(find_incident(Talk().user("Go.").call("Bash", command="git push").diagnose(tmp_path, rule)))
    assert (bool(offer.lacking([], shell=False)), offer.lacking([], shell=True)) == (True, "")


def test_every_call_gets_a_legal_id_of_its_own_and_one_result():
    entries = [
        *(call_entry("a.b", "x|y", {}), call_entry("c", "", {}), call_entry("d", "", {})),
        *(result_entry("x|y", "first"), result_entry("", "second"), result_entry("", "third")),
        *(result_entry("unasked", "stray"), call_entry("e", "call_1", {})),
    ]
    flat = [entry for message in resumable_messages(entries) for entry in message]
    calls = {entry.call_id: entry.name for entry in flat if entry.kind is Kind.CALL}
    results = {calls[entry.call_id]: entry.text for entry in flat if entry.kind is Kind.RESULT}
    assert all(call_id.isidentifier() for call_id in calls)
    assert results == {"a_b": "first", "c": "second", "d": "third", "e": "(The result was not recorded.)"}
    assert [entry.text for entry in flat if entry.kind is Kind.INJECTED] == ["stray"]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_written_session_reads_back(tmp_path, name):
    history = [
        Entry(Kind.PROMPT, "List them."),
        call_entry("shell", "c", {"command": "ls"}),
        result_entry("c", "a"),
    ]
    path = tmp_path / "session.jsonl"
    path.write_text(session_text(name, [*history, Entry(Kind.REPLY, "One file.")], "/srv/shop"))
    transcript = load(path)
    assert (transcript.format, transcript.project) == (name, "/srv/shop")
    read = transcript.threads[0].context_at(2)
    assert [(entry.kind, entry.text) for entry in read] == [(entry.kind, entry.text) for entry in history]


def converse(program, dialogue, folder, timeout):
    words = [sys.executable, "-uc", program]
    return run_process(words, folder=folder, stdin=dialogue, timeout=timeout, stop=threading.Event())


def test_a_dialogue_carries_more_than_a_pipe_holds_and_ends_by_closing_it(tmp_path):
    replies = iter(["abc\n", None])
    dialogue = Dialogue("x" * 999_999 + "\n", lambda _: next(replies))
    finished = converse("import sys\nfor line in sys.stdin: print(len(line))", dialogue, tmp_path, 60)
    assert (finished.ending, finished.output.split()) == (Ending.EXITED, ["1000000", "4"])


def test_a_program_that_never_reads_cannot_block_a_dialogue(tmp_path):
    dialogue = Dialogue("x" * 999_999, lambda _: "")
    assert converse("import signal; signal.pause()", dialogue, tmp_path, 0.2).ending is Ending.TIMED_OUT
