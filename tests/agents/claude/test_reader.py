import json

import pytest

from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.talk import Talk, texts, use


def losses(thread):
    return [(c.turn, c.kind) for c in thread.compactions]


def test_the_rows_of_one_response_are_one_turn_with_cached_tokens_included(tmp_path):
    talk = Talk().user("Hello").reply({"type": "thinking", "thinking": "Hm."}, "Hi.")
    for row in talk.rows[1:]:
        row["message"]["usage"] = {
            "input_tokens": 3,
            "cache_read_input_tokens": 900,
            "cache_creation_input_tokens": 97,
        }

    (turn,) = talk.load(tmp_path).main.turns

    assert (turn.line, turn.input_tokens, turn.estimated) == (2, 1000, False)
    assert texts(turn.context) == ["Hello"]
    assert texts(turn.entries) == ["Hm.", "Hi."]


def test_parallel_calls_keep_the_results_that_fall_off_the_chain(tmp_path):
    talk = Talk().user("Read both").reply(use("a", "Read", file_path="a"), use("b", "Read", file_path="b"))
    talk.result("b", "B", parentUuid="u3").result("a", "A", parentUuid="u2").reply("Read.", parentUuid="u4")

    main = talk.load(tmp_path).main

    assert texts(main.turn(2).context)[-2:] == ["B", "A"]
    assert main.compactions == ()


def test_a_summary_replaces_the_context_and_a_title_does_not(tmp_path):
    talk = Talk().exchange("First")
    talk.rows.append({"type": "summary", "summary": "A title"})
    talk.exchange("Second").compact("So far").exchange("Third")

    main = talk.load(tmp_path).main

    assert texts(main.turn(3).context) == ["So far", "Third"]
    assert (losses(main), main.title) == ([(3, "summary")], "A title")


def test_preserved_messages_follow_the_summary_even_if_the_next_row_hangs_off_them(tmp_path):
    talk = Talk().exchange("Old", "Old answer").exchange("Recent", "Recent answer")
    talk.compact("So far", preservedMessages={"anchorUuid": "u6", "uuids": ["u4", "not-in-the-file"]})
    talk.user("Next", parentUuid="u4").reply("Done.").exchange("Last")

    main = talk.load(tmp_path).main

    assert texts(main.turn(4).context) == ["So far", "Recent answer", "Next", "Done.", "Last"]


def test_a_preserved_segment_serves_where_there_is_no_list(tmp_path):
    talk = Talk().exchange("Old", "Old answer").exchange("Recent", "Recent answer")
    talk.compact(
        "So far", preservedSegment={"headUuid": "u3", "anchorUuid": "u6", "tailUuid": "u4"}
    ).exchange("Next")

    assert texts(talk.load(tmp_path).main.turn(3).context) == ["So far", "Recent", "Recent answer", "Next"]


def test_the_preserved_rows_of_a_fork_are_history_and_no_turn(tmp_path):
    talk = Talk().compact("So far", preservedMessages={"anchorUuid": "u2", "uuids": ["u3"]})
    talk.reply("Copied", tokens=0).exchange("New")

    (turn,) = talk.load(tmp_path).main.turns

    assert texts(turn.context) == ["So far", "Copied", "New"]


def test_a_rewind_leaves_the_abandoned_branch_out(tmp_path):
    talk = (
        Talk()
        .exchange("First", "One")
        .exchange("Regret", "Two")
        .user("Instead", parentUuid="u2")
        .reply("Three")
    )

    main = talk.load(tmp_path).main

    assert texts(main.turn(3).context) == ["First", "One", "Instead"]
    assert losses(main) == [(3, "rewind")]


def test_an_edited_prompt_that_no_turn_saw_is_no_compaction(tmp_path):
    main = (
        Talk()
        .exchange("First", "One")
        .user("Typo")
        .user("Fixed", parentUuid="u2")
        .reply("Two")
        .load(tmp_path)
        .main
    )

    assert (texts(main.turn(2).context), main.compactions) == (["First", "One", "Fixed"], ())


def test_a_missing_parent_loses_the_history_only_if_the_tokens_fall(tmp_path):
    def after_gap(tokens):
        talk = Talk().user("x" * 40_000).reply("One", tokens=17_000)
        return talk.user("Next", parentUuid="gone").reply("Two", tokens=tokens).load(tmp_path)

    live, resumed = after_gap(17_020), after_gap(5_010)

    assert (len(live.main.turn(2).context), live.main.compactions) == (3, ())
    assert (texts(resumed.main.turn(2).context), losses(resumed.main)) == (["Next"], [(2, "truncated")])
    assert [(d.code, d.line) for d in live.damage] == [("broken-chain", 3)]


def test_cleared_output_leaves_later_turns_only(tmp_path):
    talk = Talk().user("Test").call("Bash", "900 passed", command="pytest").reply("Green.")
    talk.row(
        type="system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["call_2"]}
    )

    main = talk.exchange("More").load(tmp_path).main

    assert "900 passed" in texts(main.turn(2).context)
    assert "900 passed" not in texts(main.turn(3).context)
    assert losses(main) == [(3, "cleared")]


def test_a_fall_in_tokens_that_the_log_does_not_explain_is_marked(tmp_path):
    talk = Talk().user("a").reply("1", tokens=138_000).user("b").reply("2", tokens=135_000)

    assert losses(talk.user("c").reply("3", tokens=96_000).load(tmp_path).main) == [(3, "unexplained")]


def test_a_message_typed_mid_turn_reaches_the_next_turn_once(tmp_path):
    def heard(with_attachment):
        talk = Talk().user("Go").reply(use("a", "Bash", command="make"))
        talk.rows += [
            {"type": "queue-operation", "operation": "enqueue", "content": "Never push."},
            {"type": "queue-operation", "operation": "remove"},
        ]
        talk.result("a", "built")
        if with_attachment:
            talk.row(type="attachment", attachment={"type": "queued_command", "prompt": "Never push."})
        return [
            (e.words, e.mid_turn)
            for e in talk.reply("Built.").load(tmp_path).main.turn(2).context
            if e.is_human
        ]

    assert heard(False) == heard(True) == [("Go", False), ("Never push.", True)]


def test_the_user_role_does_not_mean_that_a_human_spoke(tmp_path):
    talk = Talk().user("<system-reminder>Mind.</system-reminder>").user("A note", isMeta=True)
    talk.user("<command-name>/fix</command-name><command-args>but keep the API</command-args>")
    talk.call(
        "Edit", "The user doesn't want to proceed. the user said:\nUse tabs", is_error=True, file_path="a"
    )

    context = list(talk.reply("OK").load(tmp_path).main.turn(2).context)

    assert [entry.words for entry in context if entry.is_human] == ["but keep the API", "Use tabs"]
    assert context[-1].refused


def test_a_failed_request_is_no_turn(tmp_path):
    talk = Talk().user("Hello").reply("API Error: 500", tokens=0, isApiErrorMessage=True).exchange("Again")

    (turn,) = talk.load(tmp_path).main.turns

    assert texts(turn.context) == ["Hello", "Again"]


def test_a_logged_steering_file_names_its_path(tmp_path):
    files = [{"path": "/srv/shop/CLAUDE.md", "content": "Use cents."}]
    talk = (
        Talk()
        .user("Hi")
        .row(type="attachment", attachment={"type": "instructions", "files": files})
        .reply("Hi.")
    )

    steering = list(talk.load(tmp_path).main.turn(1).context)[-1]

    assert (steering.kind, steering.name, steering.text) == (
        Kind.STEERING,
        "/srv/shop/CLAUDE.md",
        "Use cents.",
    )


def test_inline_subagents_are_threads_of_their_own(tmp_path):
    talk = Talk().user("Never push.").reply(use("t", "Task", prompt="Find callers", description="Callers"))
    talk.user("Find callers", parentUuid=None, isSidechain=True).reply("None.", isSidechain=True)
    talk.result("t", "None.", parentUuid="u2").reply("Nobody calls it.")

    main, helper = talk.load(tmp_path).threads

    assert (len(main.turns), main.compactions) == (2, ())
    assert (helper.title, helper.spawned_by, texts(helper.turn(1).context)) == (
        "Callers",
        "t",
        ["Find callers"],
    )


def test_subagent_files_are_found_beside_the_session_but_the_summariser_is_none(tmp_path):
    folder = tmp_path / "talk" / "subagents"
    folder.mkdir(parents=True)
    helper = Talk().user("Look around", isSidechain=True).reply("Seen.", isSidechain=True)
    helper.save(folder, "agent-a1.jsonl")
    helper.save(folder, "agent-acompact-9.jsonl")
    (folder / "agent-a1.meta.json").write_text(json.dumps({"toolUseId": "t", "description": "Scout"}))
    path = Talk().user("Go").reply(use("t", "Agent", prompt="Look around")).save(tmp_path)

    assert [(t.id, t.title, t.spawned_by) for t in load(path).threads[1:]] == [("a1", "Scout", "t")]


@pytest.mark.parametrize(
    ("attachment", "seen"),
    [
        ({"type": "hook_success", "hookEvent": "SessionStart", "content": "Be brief."}, ["Be brief."]),
        ({"type": "hook_success", "hookEvent": "Stop", "content": "Be brief."}, []),
        ({"type": "invoked_skills", "skills": [{"content": "One."}, {"content": "Two."}]}, ["One.\nTwo."]),
        ({"type": "mcp_instructions_delta", "addedBlocks": ["Use the index."]}, ["Use the index."]),
    ],
)
def test_an_attachment_that_was_sent_is_in_the_context(tmp_path, attachment, seen):
    talk = Talk().user("Hello").row(type="attachment", attachment=attachment).reply("Hi.")
    assert texts(talk.load(tmp_path).main.turns[0].context) == ["Hello", *seen]


def test_rows_of_another_session_are_a_thread_of_their_own(tmp_path):
    talk = Talk().exchange("Mine.")
    talk.user("Theirs.", sessionId="other", parentUuid="elsewhere").reply("Yes.", sessionId="other")
    talk.user("Mine again.", parentUuid="u2").reply("Good.")

    main, other = talk.load(tmp_path).threads

    assert (texts(main.turns[1].context), losses(main)) == (["Mine.", "Done.", "Mine again."], [])
    assert [entry.text for entry in other.turns[0].context if not entry.opaque] == ["Theirs."]


def test_a_subagent_in_a_sibling_file_belongs_to_the_session_that_asked_for_it(tmp_path):
    for name, session, prompt in [
        ("a", "session-1", "Look."),
        ("b", "other", "Look."),
        ("c", "session-1", "Hi"),
    ]:
        Talk().user(prompt, isSidechain=True, sessionId=session).reply("Seen.", isSidechain=True).save(
            tmp_path, f"agent-{name}.jsonl"
        )
    transcript = Talk().user("Delegate.").call("Task", prompt="Look.").load(tmp_path)
    assert [(thread.id, transcript.spawning_turn(thread)) for thread in transcript.threads[1:]] == [("a", 1)]


def test_a_smaller_bill_from_another_model_is_no_compaction(tmp_path):
    talk = Talk().user("One").reply("A", tokens=80_000).user("Two").reply("B", tokens=50_000)
    assert losses(talk.load(tmp_path).main) == [(2, "unexplained")]
    talk.rows[-1]["message"]["model"] = "smaller"
    assert losses(talk.load(tmp_path).main) == []


def test_a_response_of_several_passes_counts_its_context_once(tmp_path):
    talk = Talk().user("Ask a second model.").reply("Asked.")
    passes = [{"type": sort, "input_tokens": 7000} for sort in ("message", "advisor_message", "message")]
    talk.rows[-1]["message"]["usage"] = {"input_tokens": 14_000, "iterations": passes}
    assert talk.load(tmp_path).main.turns[0].input_tokens == 7000
