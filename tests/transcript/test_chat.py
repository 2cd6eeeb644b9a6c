import pytest

from lapse.errors import LapseError
from lapse.transcript.actions import Command
from lapse.transcript.formats.chat.writer import ChatWriter, plain_messages
from lapse.transcript.jsonl import json_lines
from lapse.transcript.loading import load
from tests.talk import Talk, texts, use


def chat(folder, *messages):
    (folder / "chat.jsonl").write_text(json_lines(messages))
    return load(folder / "chat.jsonl")


def said(role, content, **extra):
    return {"role": role, "content": content, **extra}


def test_both_styles_of_message_give_the_same_entries(tmp_path):
    call = {"id": "c", "type": "function", "function": {"name": "bash", "arguments": '{"command":"make"}'}}
    openai = [said("assistant", None, tool_calls=[call]), said("tool", "built", tool_call_id="c")]
    result = {"type": "tool_result", "tool_use_id": "c", "content": "built"}
    anthropic = [said("assistant", [use("c", "bash", command="make")]), said("user", [result])]

    for style in (openai, anthropic):
        call, result = chat(tmp_path, said("user", "Build"), *style).main.turn(1).entries

        assert (call.actions, call.result, result.text) == ((Command("make"),), result, "built")


def test_a_turn_without_usage_is_estimated_and_carries_the_last_overhead(tmp_path):
    first = said("assistant", "Hi", usage={"prompt_tokens": 1000})
    counted, guessed = chat(
        tmp_path, said("user", "Hi"), first, said("user", "x" * 340), said("assistant", "Ho")
    ).main.turns

    assert (counted.estimated, guessed.estimated) == (False, True)
    assert 1050 < guessed.input_tokens < 1200
    assert sum(guessed.split) == guessed.input_tokens


def test_the_split_fits_within_the_recorded_tokens(tmp_path):
    turn = chat(
        tmp_path, said("user", "x" * 9000), said("assistant", "Hi", usage={"prompt_tokens": 700})
    ).main.turn(1)

    assert (turn.split.conversation, turn.split.unrecorded) == (700, 0)


def test_a_summary_replaces_all_but_system_messages_and_the_kept_tail(tmp_path):
    before = [said("system", "Be brief"), said("user", "Old"), said("assistant", "Tail")]

    main = chat(tmp_path, *before, said("user", "So far", summary=True, keep=1), said("assistant", "On")).main

    assert texts(main.turn(2).context) == ["Be brief", "So far", "Tail"]
    assert [(c.turn, c.line, c.kind) for c in main.compactions] == [(2, 4, "summary")]


def test_a_file_from_a_newer_lapse_is_refused(tmp_path):
    with pytest.raises(LapseError, match=r"chat\.jsonl:1: a newer Lapse"):
        chat(tmp_path, {"lapse": 2}, said("user", "Hi"))


def test_written_turns_read_back_with_the_same_contexts_and_compactions(tmp_path):
    talk = Talk().exchange("Rule").user("Build").call("Bash", "built", command="make").reply("Built.")
    talk.compact("So far", preservedMessages={"anchorUuid": "u8", "uuids": ["u6"]}).exchange("Regret")
    original = talk.user("Instead \ud83d", parentUuid="u8").reply("Fine.").load(tmp_path).main
    writer = ChatWriter()
    for turn in original.turns:
        writer.turn(
            turn.context, turn.entries, turn, [c for c in original.compactions if c.turn == turn.number]
        )

    copy = chat(tmp_path, *writer.records).main

    assert [(texts(t.context), t.input_tokens) for t in copy.turns] == [
        (texts(t.context), t.input_tokens) for t in original.turns
    ]
    assert [(c.turn, c.kind) for c in copy.compactions] == [(4, "summary"), (5, "rewind")]


def test_results_follow_their_calls_message_at_once(tmp_path):
    talk = (
        Talk()
        .user("Go")
        .reply(use("a", "Read"), use("b", "Read"))
        .result("a", "A")
        .user("A note", isMeta=True)
    )

    context = talk.result("b", "B").reply("Done.").load(tmp_path).main.turn(2).context

    assert [message["role"] for message in plain_messages(context)] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "user",
    ]


def test_a_turn_of_several_messages_takes_its_usage_and_ending_from_any(tmp_path):
    first = said("assistant", "One", id="a", finish_reason="length")
    second = said("assistant", "Two", id="a", usage={"prompt_tokens": 900})

    (turn,) = chat(tmp_path, said("user", "Go"), first, second).main.turns

    assert (turn.recorded_tokens, turn.stop) == (900, "length")


def test_edits_that_were_sent_as_a_string_are_read(tmp_path):
    call = use("c", "edit", path="a.py", edits='[{"oldText": "old", "newText": "new"}]')

    (edit,) = chat(tmp_path, said("assistant", [call])).main.turn(1).entries[0].actions

    assert edit.added_lines() == ["new"]
