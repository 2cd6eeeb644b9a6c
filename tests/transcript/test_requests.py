import json

import pytest

from lapse.diagnosis.as_json import report_json
from lapse.diagnosis.diagnose import diagnose
from lapse.rules.judges import text_judge
from lapse.rules.ledger.loading import load_ledger
from lapse.transcript.entry import Kind
from lapse.transcript.formats import base
from lapse.transcript.loading import load


def user(content):
    return {"role": "user", "content": content}


def model(content):
    return {"role": "assistant", "content": content}


def call(call_id, name="bash", **arguments):
    return model([{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])


def result(call_id, output):
    return user([{"type": "tool_result", "tool_use_id": call_id, "content": output}])


def body(*messages, system="You fix bugs.", tools=("bash", "Task"), **more):
    return {"system": system, "tools": [{"name": name} for name in tools], "messages": messages, **more}


@pytest.fixture
def read(tmp_path):
    def read(*records):
        path = tmp_path / "log.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return load(path)

    return read


def texts(entries):
    return [entry.text for entry in entries if entry.kind is not Kind.SYSTEM]


def compactions(thread):
    return [(compaction.turn, compaction.kind) for compaction in thread.compactions]


OPENING = [user("Fix the parser."), call("a", command="ls"), result("a", "parser.py")]


def test_an_answer_is_what_the_next_request_adds(read):
    transcript = read(body(*OPENING[:1]), body(*OPENING))
    first, second = transcript.main.turns

    assert transcript.format == "requests"
    assert texts(first.entries) == ['{"command":"ls"}', "parser.py"]
    assert (second.entries, second.estimated) == ([], True)


def test_a_logged_answer_takes_its_call_id_from_the_next_request(read):
    outlined = {"body": body(*OPENING[:1]), "reply": [["tool", "bash", {"command": "ls"}]]}
    thread = read(outlined, {"body": json.dumps(body(*OPENING)), "reply": "Done."}).main

    assert [(entry.line, entry.call_id) for entry in thread.turn(1).entries] == [(1, "a"), (2, "a")]
    assert (texts(thread.turn(2).entries), compactions(thread)) == (["Done."], [])


def test_failures_retries_and_errands_are_no_turns(read):
    thread = read(
        body(user("Fix the parser."), system="Write a title.", tools=()),
        {"body": body(*OPENING[:1]), "status": 529},
        body(*OPENING[:1]),
        body(*OPENING[:1]),
        {"body": body(*OPENING), "path": "/v1/messages/count_tokens"},
        body(*OPENING),
    ).main

    assert [turn.line for turn in thread.turns] == [4, 6]
    assert compactions(thread) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([user("Go.")], [user([{"type": "text", "text": "Go.", "cache_control": {}}])]),
        ([user("Go. Today is 2026-01-01.")], [user("Go. Today is 2026-01-02.")]),
        ([user("<system-reminder>One</system-reminder>"), user("Go.")], [user("Go.")]),
        ([user("Go."), user("Now.")], [user("Go.\n\nNow.")]),
        (
            [user("Go."), model([{"type": "thinking", "thinking": "Hm"}, {"text": "Yes"}]), user("On")],
            [user("Go."), model("Yes"), user("On")],
        ),
    ],
)
def test_churn_is_no_compaction(read, before, after):
    thread = read(body(*before, *OPENING[1:]), body(*after, *OPENING[1:], model("Done."), user("More."))).main

    assert (len(thread.turns), compactions(thread)) == (2, [])
    assert texts(thread.turn(1).entries) == ["Done."]


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        ([], "truncated"),
        ([user("[2 messages omitted]")], "truncated"),
        ([user("We fix a parser.")], "summary"),
    ],
)
def test_what_stands_in_for_a_lost_start_names_the_compaction(read, start, kind):
    tail = [model("Found it."), user("Go on.")]
    thread = read(body(*OPENING, *tail), body(*start, *tail, model("Done."), user("More."))).main

    assert compactions(thread) == [(2, kind)]
    assert (thread.turn(2).context.history[0].kind is Kind.SUMMARY) == (kind == "summary")


def test_the_summarisers_request_is_no_turn_but_shows_the_last_answer(read):
    thread = read(
        body(*OPENING),
        body(*OPENING, model("Found it."), user("Summarise all this."), system="You condense.", tools=()),
        body(user("We fix a parser."), user("Go on.")),
    ).main

    assert (texts(thread.turn(1).entries), compactions(thread)) == (["Found it."], [(2, "summary")])
    assert [entry.kind for entry in thread.turn(2).context.history] == [Kind.SUMMARY, Kind.PROMPT]


def test_interleaved_subagents_get_threads_of_their_own(read):
    spawns = [call("x", "Task", prompt="Find callers."), call("y", "Task", prompt="Find tests.")]
    transcript = read(
        body(user("Look around.")),
        body(user("Find callers.")),
        body(user("Find tests.")),
        body(user("Find callers."), *OPENING[1:]),
        body(user("Look around."), *spawns, result("x", "None."), result("y", "Two.")),
    )

    told = [([turn.line for turn in thread.turns], thread.spawned_by) for thread in transcript.threads]
    assert told == [([1, 5], ""), ([2, 4], "x"), ([3], "y")]


def test_another_session_is_another_thread(read):
    first, second = ({"prompt_cache_key": f"{n * 8}-0000-0000-0000-{n * 12}"} for n in "ab")
    transcript = read(body(*OPENING[:1], **first), body(*OPENING, **second))

    assert [(thread.id, len(thread.turns)) for thread in transcript.threads] == [("main", 1), ("fork-1", 1)]


def test_a_stored_response_continues_its_context(read):
    def exchange(number, previous):
        request = {"input": f"Ask {number}", "previous_response_id": previous}
        return {"request": request, "response": {"id": f"r{number}", "output": [model(f"Say {number}")]}}

    thread = read(exchange(1, None), exchange(2, "r1"), exchange(3, "r1")).main

    assert texts(thread.turn(2).context) == ["Ask 1", "Say 1", "Ask 2"]
    assert texts(thread.turn(3).context) == ["Ask 1", "Say 1", "Ask 3"]
    assert compactions(thread) == [(3, "rewind")]
    assert read(exchange(2, "r1")).main.turn(1).context.history[0].opaque


def test_a_steering_file_is_found_in_the_system_prompt(read):
    system = "Working directory: /app\nInstructions from: /app/AGENTS.md\nUse tabs."
    transcript = read(body(user("Go."), system=system))

    steering = [entry for entry in transcript.main.turn(1).context if entry.kind is Kind.STEERING]
    assert ([entry.name for entry in steering], transcript.project) == (["/app/AGENTS.md"], "/app")


def test_a_steering_file_that_was_never_sent_is_not_unknown(read, tmp_path):
    (tmp_path / "lapse.yaml").write_text("rules: [{text: Never use tabs, source: AGENTS.md}]")
    transcript = read(body(user("Go.")))
    diagnosis = diagnose(transcript, load_ledger(tmp_path / "lapse.yaml"), text_judge())

    assert report_json(diagnosis, transcript.main)["rules"][0]["timeline"][0]["state"] == "unstated"


def test_text_loads_again_from_its_own_message(read, monkeypatch):
    monkeypatch.setattr(base, "_HELD_BYTES", -(10**9))
    long = [user("a" * 500), model("b" * 500), user("c" * 500)]
    context = read(body(*long[:1]), body(*long)).main.turn(2).context

    assert texts(context) == [message["content"] for message in long]
    assert [entry.record() for entry in context.history] == long


def test_a_sliding_window_over_calls_without_ids_clears_nothing(read):
    def steps(*numbers):
        contents = [{"role": "user", "parts": [{"text": "Go."}]}]
        for number in numbers:
            asked, told = {"name": "sh", "args": {"n": number}}, {"name": "sh", "response": f"Out {number}"}
            contents += [{"role": "model", "parts": [{"functionCall": asked}]}]
            contents += [{"role": "user", "parts": [{"functionResponse": told}]}]
        return {"contents": contents}

    thread = read(steps(1, 2), steps(2, 3)).main

    assert compactions(thread) == [(2, "truncated")]
    assert not any(entry.cleared for entry in thread.turn(2).context)


def test_the_provider_ignores_what_precedes_its_own_compaction(read):
    answer = [{"type": "compaction", "content": "We fix a parser."}, {"type": "text", "text": "Fixed."}]
    thread = read(
        {"body": body(*OPENING[:1]), "response": OPENING[1]},
        {"body": body(*OPENING), "response": model(answer)},
        {"body": body(*OPENING, model(answer), user("Thanks.")), "response": model("Welcome.")},
    ).main

    assert compactions(thread) == [(2, "summary")]
    assert texts(thread.turns[1].context) == ["We fix a parser."]
    assert texts(thread.turns[2].context) == ["We fix a parser.", "Fixed.", "Thanks."]


def test_results_that_the_provider_cleared_leave_the_context_once(read):
    longer = [*OPENING, call("b", command="pwd"), result("b", "/srv")]
    cleared = {"context_management": {"applied_edits": [{"cleared_tool_uses": 1}]}}
    thread = read(
        {"body": body(*OPENING), "response": longer[3]},
        {"body": body(*longer), "response": model("Done.") | cleared},
        {"body": body(*longer, model("Done."), user("More.")), "response": model("No.") | cleared},
    ).main

    assert compactions(thread) == [(2, "cleared")]
    assert [entry.cleared for entry in thread.turns[2].context if entry.kind is Kind.RESULT] == [True, False]


@pytest.mark.parametrize("named", ["conv_a", {"id": "conv_a"}])
def test_a_conversation_that_the_provider_stores_loses_nothing(read, named):
    def asked(text, conversation):
        return {
            "body": {"input": text, "conversation": conversation},
            "response": {"output": [model("Yes.")]},
        }

    main, other = read(asked("One", named), asked("Other", "conv_b"), asked("Two", named)).threads

    assert (texts(main.turns[1].context), compactions(main)) == (["One", "Yes.", "Two"], [])
    assert texts(other.turns[0].context) == ["Other"]
