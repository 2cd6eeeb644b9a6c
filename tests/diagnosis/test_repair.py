import copy
import gc
import json
from pathlib import Path

import pytest

import lapse as package
from lapse.diagnosis.repair import repair
from lapse.diagnosis.repair.truncated_json import record_in
from lapse.errors import LapseError
from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.talk import Talk, texts, use


@pytest.fixture
def fix(lapse, tmp_path):
    """Repairs a text into `fix.out`, and gives what the command says of it."""

    def run(text):
        (tmp_path / "damaged").write_bytes(text if isinstance(text, bytes) else text.encode())
        return json.loads(lapse("audit", "damaged", "--fix", run.out, "--force", "--json").stdout)["fix"]

    run.out = tmp_path / "repaired"
    return run


def final(path):
    return texts(load(path).main.final_context)


def test_dropping_an_empty_reply_leads_on_to_merging_the_prompts_and_other_lines_stay(fix):
    talk = Talk().exchange("Hello.").exchange("Keep it small.", "").exchange("Fix the race.").exchange("Bye.")
    lines = talk.text().replace("\n", "\r\n").encode().splitlines(keepends=True)

    done = fix(b"".join(lines))

    assert done["clean"]
    assert {(4, "empty-message"), (5, "role-order")} <= {(c["line"], c["code"]) for c in done["changes"]}
    repaired = fix.out.read_bytes().splitlines(keepends=True)
    assert repaired[:2] + repaired[3:] == lines[:2] + lines[5:]
    assert [b["text"] for b in json.loads(repaired[2])["message"]["content"]] == [
        "Keep it small.",
        "Fix the race.",
    ]
    assert repaired[2].endswith(b"}\r\n")


def test_a_fragment_that_says_something_is_closed_and_one_that_does_not_is_dropped(fix):
    talk = Talk().exchange("One.").exchange("Two.").user("Which?").reply("Use 15. It is saf", stop=None)
    fix(talk.user("Yes.").reply("I ha", stop=None).exchange("Go on.").text())

    assert final(fix.out)[4:] == [
        "Which?",
        "Use 15. It is saf\n\n[This reply was cut off.]",
        "Yes.",
        "Go on.",
        "Done.",
    ]


def test_a_prompt_that_was_rewound_is_not_merged_into_the_live_branch(fix):
    talk = Talk().exchange("Hello.").user("Read it.").user("Delete it all.").reply("Deleted.")
    fix(talk.reply("Read.", parentUuid="u3").text())

    assert [e.text for e in load(fix.out).main.final_context if e.is_human] == ["Hello.", "Read it."]


def test_a_late_result_moves_to_its_call(fix):
    talk = Talk().user("Look.").reply(use("a", "Read"), stop="tool_use").exchange("Well?")
    assert fix(talk.result("a", "The file.").reply("Seen.").text())["clean"]

    assert final(fix.out) == ["Look.", "{}", "The file.", "Well?", "Done.", "Seen."]


@pytest.mark.parametrize("later", [0, 2], ids=["at the end", "before a further record"])
def test_a_torn_prompt_keeps_its_words_and_its_place(fix, later):
    talk = Talk().exchange("Hello.").exchange("Never touch legacy/, and keep the API.")
    lines = talk.text().splitlines(keepends=True)

    done = fix("".join([*lines[:2], lines[2].partition(" the API")[0], *lines[3 : 3 + later]]))

    assert done["clean"]
    assert final(fix.out)[:3] == ["Hello.", "Done.", "Never touch legacy/, and keep"]


def test_a_torn_line_that_is_dropped_is_quoted(fix):
    text = Talk().exchange("Hello.").text()

    assert fix(text + '{"uuid": "u')["changes"][0]["removed"] == '{"uuid": "u'
    assert fix.out.read_text() == text


def test_every_start_of_a_record_gives_a_start_of_its_text():
    text = 'größer "q" \\ \n {[ 😀'
    for ascii_only in (True, False):
        line = json.dumps(
            {"n": 1.5, "id": "u12", "parts": [{"text": text}], "x": None}, ensure_ascii=ascii_only
        ).encode()
        read = [record_in(line[:end]) for end in range(1, len(line) + 1)]
        kept = [(record.get("parts") or [{}])[0].get("text", "").rstrip("\ud83d") for record in read]

        assert all(text.startswith(words) for words in kept)
        assert kept == sorted(kept, key=len)
        assert {record.get("id") for record in read} == {None, "u12"}


def test_an_indented_document_keeps_its_layout_even_when_cut_off(fix):
    def document(*pairs):
        return json.dumps({"messages": [{"role": r, "content": c} for r, c in pairs]}, indent=2)

    fix(document(("user", "A"), ("assistant", ""), ("user", "B"), ("assistant", "C")))
    assert fix.out.read_text() == document(("user", "A\n\nB"), ("assistant", "C"))

    assert fix(document(("user", "A"), ("assistant", "B"), ("user", "Keep it small")).partition(" small")[0])[
        "clean"
    ]
    assert final(fix.out) == ["A", "B", "Keep it"]


def test_a_refused_request_is_repaired(fix):
    sent = [
        {"role": "user", "content": "A"},
        {"role": "assistant", "content": ""},
        {"role": "user", "content": "B"},
    ]
    requests = [{"body": {"messages": sent[:1]}}, {"body": {"messages": sent}, "status": 400}]

    assert fix("".join(json.dumps(request) + "\n" for request in requests))["clean"]
    messages = json.loads(fix.out.read_text().splitlines()[1])["body"]["messages"]
    assert all(message["content"] for message in messages)


def test_a_logged_response_stays_and_the_copy_says_so_but_the_request_that_sent_it_back_is_repaired(fix):
    answer = {"role": "assistant", "content": [{"type": "text", "text": ""}]}
    sent = [{"role": "user", "content": "A"}, answer, {"role": "user", "content": "B"}]
    lines = [
        {"sent": "r1", "body": {"messages": sent[:1]}},
        {"ended": "r1", "status": 200, "response": answer},
        {"sent": "r2", "body": {"messages": sent}},
        {"ended": "r2", "status": 400},
    ]
    text = "".join(json.dumps({"lapse_record": 1} | line) + "\n" for line in [{}, *lines])

    done = fix(text)

    assert (done["clean"], [left["code"] for left in done["left"]]) == (False, ["empty-message"])
    repaired = fix.out.read_text().splitlines()
    assert repaired[:3] == text.splitlines()[:3]
    assert [m["content"] for m in json.loads(repaired[3])["body"]["messages"]] == [
        "A",
        "[No reply was recorded.]",
        "B",
    ]
    assert fix(fix.out.read_text())["changes"] == []


def test_a_result_that_gemini_doubled_on_resume_leaves_its_list_of_messages_too(fix):
    def message(name, sort, part):
        return {"id": name, "type": sort, "content": [part]}

    result = {"functionResponse": {"id": "c", "name": "ls", "response": {"output": "a.py"}}}
    noted = {"toolCalls": [{"id": "c", "name": "ls", "args": {}, "result": [result]}], "model": "m"}
    asked = [message("u", "user", {"text": "Look."}), message("g", "gemini", {"text": "On it."}) | noted]
    answered = [message("r", "user", result), message("s", "gemini", {"text": "Seen."}) | {"model": "m"}]
    resumed = {"$set": {"messages": [*asked, message("g_response", "user", result), *answered]}}
    lines = [{"sessionId": "s", "projectHash": "p"}, *asked, *answered, resumed]

    done = fix("".join(json.dumps(line) + "\n" for line in lines))

    assert (done["clean"], done["changes"][0]["code"]) == (True, "duplicate-call-id")
    assert final(fix.out).count("a.py") == 1


def test_a_repair_leaves_no_file_open():
    def open_files():
        gc.collect()
        return len(list(Path("/dev/fd").iterdir()))

    before = open_files()
    package.normalize_messages([{"role": "user", "content": "A"}, {"role": "user", "content": "B"}])

    assert open_files() <= before


def test_what_cannot_be_repaired_is_named_and_the_copy_is_not_called_clean(lapse, tmp_path):
    path = Talk().exchange("Hello.").row(type="user").exchange("Bye.").save(tmp_path)

    said = lapse("audit", path, "--fix", "out").stdout

    assert "It is not clean" in said
    assert "line 3: bad-record: not repaired" in said


def test_nothing_is_replaced_unless_forced(lapse, tmp_path):
    path = Talk().exchange("Hello.", "").exchange("Bye.").save(tmp_path)
    (tmp_path / "other").write_text("Mine.")

    result = lapse("audit", path, "--fix", "other")
    assert (result.exit_code, "already exists" in result.stderr) == (2, True)
    assert (tmp_path / "other").read_text() == "Mine."

    lapse("audit", path, "--fix", "other", "--force")
    assert lapse("audit", "other").exit_code == 0


def test_the_copy_is_for_its_owner_alone_and_has_a_result_for_each_call(fix):
    fix(
        Talk()
        .user("Look.")
        .reply(use("a", "Read"), use("a", "Grep"), stop="tool_use")
        .exchange("Well?")
        .text()
    )

    entries = list(load(fix.out).main.final_context)
    assert [e.call_id for e in entries if e.kind in (Kind.CALL, Kind.RESULT)] == ["a", "a_2", "a", "a_2"]
    assert fix.out.stat().st_mode & 0o777 == 0o600


def call(call_id):
    return {"id": call_id, "type": "function", "function": {"name": "read", "arguments": "{}"}}


def test_openai_messages_are_normalized_in_their_own_style():
    messages = [
        {"role": "user", "content": "A \ud83d"},
        {"role": "assistant", "content": None},
        {"role": "user", "content": "B"},
        {"role": "assistant", "content": None, "tool_calls": [call("x"), call("y")]},
        {"role": "tool", "tool_call_id": "x", "content": "ok"},
        {"role": "user", "content": "C"},
    ]
    untouched = copy.deepcopy(messages)

    normal = package.normalize_messages(messages)

    assert messages == untouched
    assert normal[:3] == [{"role": "user", "content": "A \ufffd\n\nB"}, *messages[3:5]]
    assert [(m["role"], m.get("tool_call_id")) for m in normal[3:]] == [("tool", "y"), ("user", None)]
    assert package.normalize_messages(normal) == normal


def test_anthropic_messages_get_all_their_results_first_in_one_message():
    thought, image = {"type": "thinking", "thinking": "Hm."}, {"type": "image", "source": {"data": "AA"}}
    result = {"type": "tool_result", "tool_use_id": "x", "content": "ok"}
    messages = [
        {"role": "user", "content": [image]},
        {"role": "user", "content": "What is it?"},
        {"role": "assistant", "content": [thought, use("x", "read"), use("y", "read")]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "A cart."},
    ]

    normal = package.normalize_messages(messages)

    assert normal[0]["content"] == [image, {"type": "text", "text": "What is it?"}]
    assert normal[1]["content"] == messages[2]["content"][1:]
    assert [block["tool_use_id"] for block in normal[2]["content"]] == ["x", "y"]
    assert normal[3:] == messages[4:]


@pytest.mark.parametrize("bad", ["text", {"role": "narrator"}, {"role": "user", "content": object()}])
def test_what_is_no_message_is_refused(bad):
    with pytest.raises(ValueError, match=r"messages\[0\]"):
        package.normalize_messages([bad])


def test_a_file_that_has_gone_is_said_to_have_gone(tmp_path):
    transcript = Talk().user("One.").exchange("Two.").load(tmp_path)
    transcript.path.unlink()

    with pytest.raises(LapseError, match="moved or deleted"):
        repair(transcript)
