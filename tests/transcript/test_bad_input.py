import gzip

import pytest

from lapse.transcript.loading import Loading, load
from tests.talk import Talk, texts

CLEAN = (
    Talk()
    .exchange("Grüße\u2028aus Köln", "Hallo")
    .exchange("Second", "Two")
    .text()
    .replace("\\u2028", "\u2028")
)


def story(path):
    return [(texts(turn.context), texts(turn.entries)) for turn in load(path).main.turns]


def saved(folder, data):
    (folder / "t.jsonl").write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / "t.jsonl"


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.rstrip("\n"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        gzip.compress(CLEAN[:100].encode()) + gzip.compress(CLEAN[100:].encode()),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline", "utf-16", "unmarked utf-16", "gzip in two members"],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, data):
    expected = story(saved(tmp_path, CLEAN))

    assert (story(saved(tmp_path, data)), load(tmp_path / "t.jsonl").damage) == (expected, ())


@pytest.mark.parametrize(
    ("data", "code", "line"),
    [
        (CLEAN.replace("\n", "", 1), "glued-lines", 1),
        (CLEAN.replace("\n", '\n{"parentUuid": "u1", "mess', 1), "torn-line", 2),
        (CLEAN.replace("\n", "\nwarning: disk almost full\n", 1), "torn-line", 2),
        (CLEAN.replace("\n", "\n" + "[" * 100_000 + "\n", 1), "torn-line", 2),
        (CLEAN + '{"parentUuid": "u4", "mess', "torn-line", 5),
    ],
    ids=["glued", "stump before a record", "stray text", "deep nesting", "torn end"],
)
def test_a_damaged_line_is_named_and_the_rest_loads(tmp_path, data, code, line):
    expected = story(saved(tmp_path, CLEAN))

    assert story(saved(tmp_path, data)) == expected
    assert [(damage.code, damage.line) for damage in load(tmp_path / "t.jsonl").damage] == [(code, line)]


def test_invalid_utf8_is_replaced_and_reported(tmp_path):
    transcript = load(saved(tmp_path, CLEAN.encode().replace(b"Second", b"Sec\xe9nd")))

    assert texts(transcript.main.turn(2).context)[-1] == "Sec\ufffdnd"
    assert [(damage.code, damage.line) for damage in transcript.damage] == [("invalid-utf8", 3)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "no such file"),
        (b" \n", "the file is empty"),
        (bytes(range(1, 256)) * 9 + b"\0", "a binary file"),
        (b"Dear diary\n", "not a transcript"),
        (b'{"temperature": 21}\n', "no known format (its first record has the keys temperature)"),
        (b"\x1f\x8b\x08" + b"\xff" * 40, "gzip data is damaged"),
    ],
)
def test_a_file_that_is_no_transcript_gets_one_message(lapse, tmp_path, data, cause):
    if data is not None:
        saved(tmp_path, data)

    result = lapse("report", "t.jsonl")

    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert result.stderr.startswith("lapse: t.jsonl: ")
    assert cause in result.stderr


def test_reading_goes_on_where_it_stopped_once_a_half_line_is_finished(tmp_path):
    data = CLEAN.encode()
    loading = Loading(saved(tmp_path, data[:-40]))
    before = loading.finish()
    saved(tmp_path, data)

    after = loading.finish()

    assert (len(before.main.turns), len(before.damage)) == (1, 1)
    assert (len(after.main.turns), after.main.turn(2).line, after.damage) == (2, 4, ())


def test_text_beyond_the_memory_budget_loads_again_and_notices_a_changed_file(tmp_path):
    talk = Talk().user("Go")
    for letter in "abcdefghijkl":
        talk.write("big.txt", letter * 700_000)
    calls = [turn.entries[0] for turn in talk.load(tmp_path).main.turns]

    assert [call.actions[0].hunks[0].new[-2:] for call in calls] == [letter * 2 for letter in "abcdefghijkl"]
    (tmp_path / "talk.jsonl").write_text("{}")
    assert any("the file changed" in call.text for call in calls)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("report /dev/zero", "is a device"),
        ("report -", "is longer than the limit"),
        ("check --ledger /dev/zero", "is larger than the limit"),
    ],
)
def test_input_without_an_end_is_refused(lapse, monkeypatch, command, cause):
    monkeypatch.setattr("lapse.transcript.input.MOST_PIPED_BYTES", 100)
    monkeypatch.setattr("lapse.files.MOST_TEXT_BYTES", 100)

    result = lapse(*command.split(), stdin=CLEAN)

    assert (result.exit_code, cause in result.stderr) == (2, True)
