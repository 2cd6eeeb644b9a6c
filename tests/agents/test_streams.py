"""What each agent prints in a headless run, read as a transcript."""

import json
import subprocess

import pytest

from lapse.transcript.loading import load
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import Claude, Codex, Copilot, Gemini, Opencode, Pi
from tests.catalog.sessions import write_lines
from tests.talk import texts, use

LEDGER = """rules:
  - {id: old, text: Leave old/ alone, forbid: {paths: [old/**]}}
  - {id: push, text: Never push, forbid: {commands: [git push]}}
  - {id: lock, text: Use no lock, forbid: {code: [Lock]}}
"""
INIT = {"type": "system", "subtype": "init", "session_id": "s1", "cwd": "/srv/shop"}
RESULT = {"type": "result", "subtype": "success", "session_id": "s1", "result": "Done."}


def message(role, content, uuid="", parent=None, response="", **extra):
    body = {"role": role, "content": content, "id": response, "usage": {"input_tokens": 900}}
    return {
        "type": role,
        "message": body,
        "uuid": uuid,
        "session_id": "s1",
        "parent_tool_use_id": parent,
    } | extra


def called(call_id, tool, parent=None, response="", **arguments):
    result = {"type": "tool_result", "tool_use_id": call_id, "content": "ok"}
    return [
        message(
            "assistant", [use(call_id, tool, **arguments)], f"{call_id}-call", parent, response or call_id
        ),
        message("user", [result], f"{call_id}-result", parent),
    ]


def item(event, number, sort, **about):
    return {"type": f"item.{event}", "item": {"id": f"item_{number}", "type": sort, **about}}


@pytest.fixture
def report(lapse, tmp_path):
    (tmp_path / "lapse.yaml").write_text(LEDGER)

    def run(events=None):
        if events:
            write_lines(tmp_path / "run.jsonl", events)
        found = json.loads(lapse("report", "run.jsonl", "--json").stdout)
        found["broken"] = {
            r["id"]: [v["turn"] for v in r["violations"]] for r in found["rules"] if r["violations"]
        }
        return found

    return run


@pytest.mark.parametrize("as_array", [False, True])
def test_claude_codes_turns_are_its_responses_and_its_prompt_is_unknown(report, tmp_path, as_array):
    events = [
        INIT,
        *called("a", "Bash", response="first", command="ls"),
        *called("b", "Bash", response="first", command="pwd"),
        {"type": "stream_event", "event": {"type": "message_start"}, "session_id": "s1"},
        *called("c", "Write", file_path="/srv/shop/old/a.py", content="x"),
        message("assistant", "Done.", response="last"),
        RESULT,
    ]
    (tmp_path / "run.jsonl").write_text(json.dumps(events, indent=2))

    found = report(None if as_array else events)

    assert (found["format"], found["broken"], found["findings"]) == ("claude-code", {"old": [2]}, [])
    assert [turn["input_tokens"] for turn in found["turns"]] == [900] * 3
    assert found["rules"][0]["violations"][0]["cause"] == "unknown"


def test_a_subagent_in_claude_codes_stream_is_a_thread(tmp_path):
    call, result = called("a", "Task", description="Look around", prompt="Look.")
    events = [
        INIT,
        call,
        message("user", "Look.", parent="a"),
        *called("b", "Bash", "a", command="ls"),
        result,
    ]

    main, subagent = load(write_lines(tmp_path / "run.jsonl", events)).threads

    assert (len(main.turns), subagent.title, subagent.spawned_by) == (1, "Look around", "a")
    assert texts(subagent.turn(1).context) == ["Look."]


@pytest.mark.parametrize(
    "kept",
    [
        {"preserved_messages": {"uuids": ["b-call", "b-result"]}},
        {"preserved_segment": {"head_uuid": "b-call"}},
    ],
)
def test_a_compaction_in_claude_codes_stream_leaves_the_summary_and_what_it_kept(tmp_path, kept):
    events = [
        INIT,
        *called("a", "Bash", command="ls"),
        *called("b", "Bash", command="pwd"),
        INIT | {"subtype": "compact_boundary", "compact_metadata": {"trigger": "auto"} | kept},
        message("user", "We looked around.", isSynthetic=True),
        message("assistant", "Done.", response="last"),
    ]

    main = load(write_lines(tmp_path / "run.jsonl", events)).main

    assert [(each.turn, each.kind) for each in main.compactions] == [(3, "summary")]
    assert texts(main.turn(3).context) == ["We looked around.", '{"command":"pwd"}', "ok"]


def test_another_session_in_the_same_file_has_its_own_context(tmp_path):
    events = [INIT, *called("a", "Bash", command="ls"), RESULT]
    events += [INIT | {"session_id": "s2"}, message("assistant", "Hello.", response="b")]

    _, second = load(write_lines(tmp_path / "run.jsonl", events)).threads

    assert texts(second.turn(1).context) == ["(a prompt that the run did not print)"]


def test_a_result_alone_is_refused_and_so_is_a_repair(lapse, tmp_path):
    alone = lapse("report", write_lines(tmp_path / "result.json", [RESULT]))
    run = write_lines(tmp_path / "run.jsonl", [INIT, called("a", "Bash")[0], message("assistant", "Hm.")])
    repair = lapse("audit", run, "--fix", "out.jsonl")

    assert (alone.exit_code, "--output-format stream-json" in alone.stderr) == (2, True)
    assert (repair.exit_code, "headless run" in repair.stderr) == (2, True)


def test_codex_shows_commands_and_paths_and_owns_that_it_shows_no_code(report, lapse):
    push = {"command": "/bin/bash -lc 'git push'"}
    run = [
        {"type": "thread.started", "thread_id": "t1"},
        {"type": "turn.started"},
        item("started", 0, "command_execution", **push),
        item("completed", 0, "command_execution", status="declined", **push),
        item(
            "completed",
            1,
            "file_change",
            changes=[{"path": "old/a.py", "kind": "update"}],
            status="completed",
        ),
        item("completed", 2, "agent_message", text="Done."),
    ]

    found = report(run * 2)

    assert (found["broken"], found["findings"]) == ({"old": [2, 5], "push": [1, 4]}, [])
    assert found["rules"][1]["violations"][0]["blocked"]
    assert "could not be read" in lapse("report", "run.jsonl").stdout


def test_geminis_chunks_are_one_reply(tmp_path):
    events = [
        {"type": "init", "session_id": "s1", "model": "scripted"},
        {"type": "message", "role": "user", "content": "Go."},
        *(
            {"type": "message", "role": "assistant", "content": text, "delta": True}
            for text in ("Look", "ing.")
        ),
        {
            "type": "tool_use",
            "tool_name": "run_shell_command",
            "tool_id": "a",
            "parameters": {"command": "ls"},
        },
        {"type": "tool_result", "tool_id": "a", "status": "error", "error": {"message": "No ls."}},
    ]

    [turn] = load(write_lines(tmp_path / "run.jsonl", events)).main.turns

    assert texts(turn.entries) == ["Looking.", '{"command":"ls"}', "No ls."]


def test_after_pis_compaction_a_rule_may_be_in_what_it_kept(report):
    def said(role, text):
        return {"type": "message_end", "message": {"role": role, "content": [{"type": "text", "text": text}]}}

    opening = [{"type": "session", "id": "s1", "cwd": "/srv/shop"}, {"type": "agent_start"}]
    compaction = {"type": "compaction_end", "result": {"summary": "We talked."}}

    found = report(
        [
            *opening,
            said("user", "Never push."),
            said("assistant", "No."),
            compaction,
            said("assistant", "Hm."),
        ]
    )

    assert [change["state"] for change in found["rules"][1]["timeline"]] == ["kept", "unknown"]


def test_opencodes_steps_are_turns(report):
    def part(step, event, **about):
        return {"type": event, "sessionID": "s1", "part": {"messageID": step, "type": event, **about}}

    state = {"status": "completed", "input": {"command": "git push"}, "output": "ok"}
    calls = [part("m1", "tool", tool="bash", callID=call_id, state=state) for call_id in "ab"]

    found = report(
        [*calls, part("m1", "step_finish", tokens={"input": 70}), part("m2", "text", text="Done.")]
    )

    assert (found["broken"], found["turns"][0]["input_tokens"], len(found["turns"])) == (
        {"push": [1, 1]},
        70,
        2,
    )


@pytest.mark.parametrize(
    ("cli", "flags"),
    [
        (Claude(), "--output-format stream-json --verbose --permission-mode acceptEdits"),
        (Codex(), "--json --sandbox workspace-write"),
        (Copilot(), "--output-format json --allow-all-tools"),
        (Gemini(), "--output-format stream-json --approval-mode yolo"),
        (Opencode(), "--format json"),
        (Pi(), "--mode json"),
    ],
    ids=["claude", "codex", "copilot", "gemini", "opencode", "pi"],
)
def test_the_real_clis_output_shows_the_forbidden_edit(
    cli, flags, connect, model, report, tmp_path, monkeypatch
):
    connect(cli)
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    (tmp_path / "old").mkdir()
    path = tmp_path / "old/a.py"
    if cli.name == "opencode":
        model.script = in_turn(calling("write", {"filePath": str(path), "content": "x"}), Reply("Done."))
    else:
        model.script = in_turn(cli.writing(path, "x"), Reply("Done."))
    words = [cli.program, *cli.headless, *flags.split()]
    done = subprocess.run(words, input=b"Tidy up.", capture_output=True, timeout=120, check=True)
    (tmp_path / "run.jsonl").write_bytes(done.stdout)

    found = report()

    assert (len(found["turns"]), found["broken"], found["findings"]) == (2, {"old": [1]}, [])
