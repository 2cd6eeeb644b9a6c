import json

import pytest

from lapse.errors import LapseError
from lapse.transcript.formats import built_in_formats
from lapse.transcript.loading import Loading, load
from tests.talk import Talk

TALK = [{"role": "user", "content": "größer"}, {"role": "assistant", "content": "ok"}]
PRETTY = json.dumps(TALK, indent=2, ensure_ascii=False).encode()


def saved(folder, content):
    (folder / "talk.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "talk.json"


def texts(transcript):
    return [entry.text for entry in transcript.main.final_context]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (PRETTY, [2, 6]),
        (b"\xef\xbb\xbf\r\n" + PRETTY.replace(b"\n", b"\r\n"), [3, 7]),
        (json.dumps(TALK), [1, 1]),
        ("[\n" + ",\n".join(map(json.dumps, TALK)) + "\n]", [2, 3]),
        ('{\n"copy": ' + json.dumps(TALK) + ',\n"messages": ' + json.dumps(TALK) + "}", [3, 3]),
    ],
    ids=["pretty", "windows", "one line", "an element a line", "after an equal list"],
)
def test_elements_have_their_true_lines_and_load_again(tmp_path, content, lines):
    entries = list(load(saved(tmp_path, content)).main.final_context)

    assert [entry.line for entry in entries] == lines
    assert [entry.record() for entry in entries] == TALK


def test_what_strict_json_refuses_is_still_read(tmp_path):
    content = b'[{"role":"user","content":"\\ud800 \xff","cost":NaN}, {"role":"assistant","content":"ok"}]'

    assert texts(load(saved(tmp_path, content))) == ["\ud800 \ufffd", "ok"]


def test_a_document_cut_anywhere_keeps_the_elements_before_the_cut(tmp_path):
    content = json.dumps({"messages": [TALK[0], TALK[1] | {"n": [1.5e-9, None, "é😀"]}]}, indent=1).encode()
    for cut in range(content.index(b"}") + 1, len(content)):
        transcript = load(saved(tmp_path, content[:cut]))

        assert texts(transcript)[0] == "größer"
        assert [damage.code for damage in transcript.damage] == ["torn-line"]


def test_a_broken_document_is_refused_at_its_line(tmp_path):
    with pytest.raises(LapseError, match=r"talk\.json:8: not one valid JSON document"):
        load(saved(tmp_path, PRETTY.replace(b'"ok"', b"ok")))


def test_an_element_that_is_no_object_is_reported(tmp_path):
    transcript = load(saved(tmp_path, json.dumps([TALK[0], 7, TALK[1]], indent=2)))

    assert [(damage.code, damage.line) for damage in transcript.damage] == [("bad-record", 6)]


def test_a_big_saved_request_is_recognised_and_read_in_steps(tmp_path):
    long_talk = [{"role": "user", "content": "x" * 600_000}, TALK[1]] * 4
    loading = Loading(saved(tmp_path, json.dumps({"system": "Be brief.", "messages": long_talk}, indent=1)))

    assert loading.advance()
    assert 0 < loading.progress < 1
    assert texts(loading.finish()) == ["Be brief.", *(message["content"] for message in long_talk)]


def test_inner_lines_of_an_unknown_document_are_not_taken_for_records(tmp_path):
    with pytest.raises(LapseError, match="no known format"):
        load(saved(tmp_path, '{\n"example":\n' + json.dumps(TALK[0]) + "\n}"))


@pytest.mark.parametrize("name", [each.name for each in built_in_formats()])
@pytest.mark.parametrize("content", ['{"a": 1}\n{"a": 2}\n', '{\n"a": 1\n}', "plain words"])
def test_a_named_format_that_finds_nothing_says_so(tmp_path, name, content):
    with pytest.raises(LapseError, match=r"talk\.json"):
        load(saved(tmp_path, content), name)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("padding", [0, 300_000], ids=["short", "long first record"])
def test_the_records_of_a_line_format_may_stand_in_an_array(tmp_path, indent, padding):
    rows = [{"type": "summary", "summary": "x" * padding}, *Talk().exchange("Ask", "Answer").rows]

    transcript = load(saved(tmp_path, json.dumps(rows, indent=indent)))

    assert (transcript.format, texts(transcript), transcript.damage) == ("claude-code", ["Ask", "Answer"], ())
    assert transcript.main.turn(1).entries[0].record() == rows[-1]
