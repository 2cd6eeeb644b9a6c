"""Copilot CLI's event log. `test_real_cli` compares the same reader with the requests that the CLI sends."""

import json

import pytest

from lapse.agents.copilot.events import usage_in
from lapse.diagnosis.audit import audit
from lapse.diagnosis.diagnose import diagnose
from lapse.rules.judges import text_judge
from lapse.rules.rule import Ledger
from lapse.transcript.actions import Command, Edit, Hunk, Read
from lapse.transcript.dialect import any_agents_user_text
from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.talk import NO_LOCK


def event(event_type, agent=None, **data):
    return {"type": event_type, "data": data} | ({"agentId": agent} if agent else {})


def user(text, **data):
    sent = f"<current_datetime>at 1 pm</current_datetime>\n\n{text}"
    return event("user.message", **{"content": text, "transformedContent": sent} | data)


def answer(text="", *calls, **data):
    requests = [{"toolCallId": call_id, "name": name, "arguments": given} for call_id, name, given in calls]
    return event("assistant.message", content=text, toolRequests=requests, **{"model": "usual"} | data)


def run(call_id, command="ls"):
    return (call_id, "bash", {"command": command})


def result(call_id, text="out", **data):
    return event(
        "tool.execution_complete", toolCallId=call_id, success=True, result={"content": text}, **data
    )


def failure(call_id, message, code):
    error = {"message": message, "code": code}
    return event("tool.execution_complete", toolCallId=call_id, success=False, error=error)


def summary(text="We worked."):
    return event("session.compaction_complete", success=True, summaryContent=text)


@pytest.fixture
def read(tmp_path):
    def read_events(*events):
        start = event("session.start", sessionId="s", copilotVersion="1.0.70", context={"cwd": "/srv/shop"})
        path = tmp_path / "events.jsonl"
        path.write_text("".join(json.dumps(each) + "\n" for each in (start, *events)))
        return load(path)

    return read_events


def texts(context):
    return [entry.text for entry in context if entry.name != "current_datetime"]


def test_tokens_are_estimated_unless_the_log_counts_them(read):
    usage = event("session.usage_record", usage={"inputTokens": 9000, "maxPromptTokens": 50_000})
    transcript = read(user("Go."), answer("One."), user("More."), usage, answer("Two."))
    first, second = transcript.main.turns
    assert (transcript.format, transcript.project, transcript.main.window) == ("copilot", "/srv/shop", 50_000)
    assert (first.estimated, first.input_tokens > 0) == (True, True)
    assert (second.estimated, second.input_tokens) == (False, 9000)


def test_only_typed_words_are_the_users(read):
    transcript = read(
        user("1", transformedContent="<current_datetime>at 1 pm</current_datetime>\n\n1\n\nNever push."),
        user("A skill's text.", source="skill-tidy"),
        answer("", ("a", "ask_user", {}), run("b"), ("c", "exit_plan_mode", {})),
        result("a", "User responded: Use spaces"),
        failure("b", "The user rejected this tool call. User feedback: Leave it", "denied"),
        result("c", "Plan not approved. User feedback:\n\nNo new tables\n\nPlease update the plan."),
        event("user.message", content="Hurry"),
        answer("Done."),
        user("Keep going.", isAutopilotContinuation=True),
        user("/review api", transformedContent="Review the code under api."),
        answer("Fine."),
    )
    human = [(entry.words, entry.opens_exchange) for _, entry in transcript.main.entries() if entry.is_human]
    assert human == [
        ("1", True),
        ("Use spaces", False),
        ("Leave it", False),
        ("No new tables", False),
        ("Hurry", False),
        ("/review api", True),
    ]


def test_tools_become_actions(read):
    calls = [
        ("a", "create", {"path": "a.py", "file_text": "x"}),
        ("b", "edit", {"path": "a.py", "old_str": "x", "new_str": "y"}),
        ("c", "view", {"path": "a.py", "view_range": [1, 2]}),
        ("d", "rg", {"pattern": "x", "paths": ["src", ".env"]}),
        ("e", "write_bash", {"input": "git push"}),
        ("f", "apply_patch", "*** Begin Patch\n*** Delete File: b.py\n*** End Patch\n"),
    ]
    [turn] = read(user("Go."), answer("", *calls)).main.turns
    assert [action for entry in turn.entries for action in entry.actions] == [
        Edit("a.py", "write", (Hunk("", "x"),)),
        Edit("a.py", "modify", (Hunk("x", "y"),)),
        Read("a.py", whole=False),
        Read("src", whole=False, pattern="x"),
        Read(".env", whole=False, pattern="x"),
        Command("git push"),
        Edit("b.py", "delete"),
    ]


@pytest.mark.parametrize(
    ("outcome", "failed", "refused"),
    [
        (result("a", "ok\n<exited with exit code 0>"), False, False),
        (result("a", "Access denied by the server\n<shellId: 4 completed with exit code 1>"), True, False),
        (failure("a", "Path does not exist", "failure"), True, False),
        (failure("a", "No one could approve this.", "denied"), True, True),
        (failure("a", "Tool 'bash' does not exist.", "failure"), True, True),
    ],
)
def test_a_failure_is_told_from_a_refusal(read, outcome, failed, refused):
    found = read(user("Go."), answer("", run("a")), outcome).main.final_context
    assert (list(found)[-1].failed, list(found)[-1].refused) == (failed, refused)


def test_a_summary_keeps_the_typed_prompts_and_what_came_while_it_was_written(read):
    transcript = read(
        user("Go.", transformedContent="Go.\n\nA hook's note."),
        answer("Old.", run("a")),
        result("a"),
        answer("Running.", run("b")),
        event("session.compaction_start"),
        result("b", "late"),
        event("session.compaction_complete", success=False),
        event("session.compaction_start"),
        answer("New.", run("c")),
        result("c", "newest"),
        summary(),
        answer("Done."),
    )
    assert [(each.turn, each.line, each.kind) for each in transcript.main.compactions] == [(4, 12, "summary")]
    assert texts(transcript.main.context_at(4)) == ["Go.", "We worked.", "New.", '{"command":"ls"}', "newest"]
    assert audit(transcript) == []


def test_a_summary_never_parts_a_result_from_its_call(read):
    events = (user("Go."), answer("", run("a")), event("session.compaction_start"), result("a"), summary())
    assert audit(read(*events, answer("Done."))) == []


@pytest.mark.parametrize(
    ("before", "after", "extra", "state"),
    [
        (2, 30, (), "kept"),
        (3, 15, (), "kept"),
        (3, 17, (), "dropped"),
        (3, 17, (event("session.plan_changed", operation="create"),), "unknown"),
    ],
)
def test_a_rule_is_lost_only_from_the_middle_of_a_long_session(read, before, after, extra, state):
    prompts = [*["Hello."] * before, f"{NO_LOCK.text}.", *["More."] * after]
    talk = [each for prompt in prompts for each in (user(prompt), answer("Yes."))]
    transcript = read(*talk, *extra, summary(), user("Go."), answer("Done."))
    [report] = diagnose(transcript, Ledger(rules=(NO_LOCK,)), text_judge()).rules
    assert report.timelines["main"].standings[-1].state == state


@pytest.mark.parametrize("ending", ["abort", "session.error", "session.resume"])
def test_work_that_was_stopped_is_no_damage(read, ending):
    stopped = (user("Go."), answer("", run("a")), event(ending), user("Wait."), event(ending))
    transcript = read(*stopped, user("Again."), result("a", "too late"), answer("Done."))
    assert audit(transcript) == []
    assert "too late" not in texts(transcript.main.final_context)


def test_a_lost_result_is_damage(read):
    transcript = read(user("Go."), answer("", run("a")), answer("Done."))
    assert [(finding.code, finding.line) for finding in audit(transcript)] == [("unanswered-call", 3)]


def test_notes_wait_for_the_last_result(read):
    note = event("system.notification", content="A shell ended.")
    transcript = read(user("Go."), answer("", run("a"), run("b")), result("a", "1"), note, result("b", "2"))
    assert texts(transcript.main.final_context)[-3:] == ["1", "2", "A shell ended."]


def test_a_turn_is_one_request(read):
    transcript = read(
        user("Go."),
        answer("First part.", apiCallId="r1"),
        answer("Second part.", run("a"), apiCallId="r1"),
        result("a"),
        answer("", ("b", "read_bash", {}), model=None),  # The CLI's own.
        result("b"),
        answer("Done.", apiCallId="r1"),
    )
    assert [turn.line for turn in transcript.main.turns] == [3, 8]
    assert audit(transcript) == []


def test_reasoning_does_not_outlast_a_resume(read):
    events = (user("Go."), answer("One.", reasoningText="Hm."), user("More."), answer("Two."))
    main = read(*events, event("session.resume"), user("Again."), answer("Three.")).main
    assert ["Hm." in texts(turn.context) for turn in main.turns] == [False, True, False]


def test_subagents_with_and_without_ids_of_their_own(read):
    transcript = read(
        user("Go."),
        answer("", ("outer", "task", {"description": "Survey", "prompt": "Look around."})),
        event("subagent.started", toolCallId="outer"),
        answer("", ("inner", "task", {"prompt": "Count."}), parentToolCallId="outer"),
        event("subagent.started", "second", toolCallId="inner"),
        user("Count.", agent="second", source="agent-outer"),
        answer("Three.", agent="second"),
        result("inner", parentToolCallId="outer"),
        result("outer"),
        answer("Done."),
    )
    main, outer, inner = transcript.threads
    assert [(t.parent, t.spawned_by, len(t.turns)) for t in (outer, inner)] == [
        ("main", "outer", 1),
        ("outer", "inner", 1),
    ]
    assert (outer.title, texts(outer.context_at(1))) == ("Survey", ["Look around."])
    assert [entry.words for entry in inner.context_at(1) if entry.is_human] == ["Count."]
    assert (len(main.turns), audit(transcript)) == (2, [])


def test_steering_files_are_set_apart_and_a_new_system_prompt_replaces_the_old(read):
    def system(rule):
        content = f"Help.\n<custom_instruction>\n{rule}\n</custom_instruction>\nBe kind."
        return event("system.message", role="system", content=content)

    main = read(
        system("Use tabs."), user("Go."), answer("A."), system("Use spaces."), user("On."), answer("B.")
    ).main
    steering = [
        [e.text.split("\n")[1] for e in turn.context if e.kind is Kind.STEERING] for turn in main.turns
    ]
    assert (steering, main.compactions) == ([["Use tabs."], ["Use spaces."]], ())


def test_a_cleared_context_keeps_no_prompt(read):
    main = read(user("Go."), answer("A."), event("session.context_cleared"), summary(), answer("B.")).main
    assert [each.kind for each in main.compactions] == ["truncated", "summary"]
    assert texts(main.context_at(2)) == ["We worked."]


def test_its_notes_are_known_in_a_request_log():
    dated = any_agents_user_text("<current_datetime>x</current_datetime>\n\nGo.\n\n<system_reminder>y")
    assert dated.words == "Go."
    assert any_agents_user_text("<system_notification>\nIt ended.").kind is Kind.INJECTED
    assert any_agents_user_text("The conversation history has been summarized.").kind is Kind.SUMMARY


def test_cache_writes_are_taken_from_the_bill_where_the_totals_lack_them():
    bill = {
        "tokenDetails": [
            {"tokenType": "input", "tokenCount": 2},
            {"tokenType": "cache_write", "tokenCount": 88},
        ]
    }
    usage = usage_in({"inputTokens": 100, "cacheReadTokens": 10, "cacheWriteTokens": 0, "copilotUsage": bill})
    assert (usage.uncached, usage.cache_read, usage.cache_write) == (2, 10, 88)
