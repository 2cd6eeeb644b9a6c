"""Transcripts that were compressed, or passed through a JSON formatter, and the limits on both."""

import gzip
import json
import resource
import subprocess
import sys

import pytest

from lapse.transcript.loading import Loading, load
from tests.catalog.sessions import claude, claude_subagent, codex, zstd
from tests.talk import Talk, texts

TALK = Talk().exchange("Grüße", "Hallo").user("Go on").write("a.py", "{\n}\n{").exchange("Last", "Bye")
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
REQUESTS = [{"model": "m", "messages": (CHAT * 2)[:length]} for length in (1, 3)]


def story(path):
    return [(texts(turn.context), texts(turn.entries)) for turn in load(path).main.turns]


def saved(folder, data, name="t.jsonl"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


def spread(lines, indent=2, between="\n"):
    return "".join(json.dumps(json.loads(line), indent=indent) + between for line in lines.splitlines())


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("frames", [1, 3])
def test_zstandard_reads_as_the_plain_file_also_from_a_pipe(lapse, tmp_path, frames):
    plain = TALK.text().encode()
    step = len(plain) // frames + 1
    packed = b"".join(zstd.compress(plain[at : at + step]) for at in range(0, len(plain), step))

    assert story(saved(tmp_path, packed, "t.zst")) == story(saved(tmp_path, plain))
    assert len(json.loads(lapse("report", "-", "--json", stdin=packed).stdout)["turns"]) == 3


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_a_compressed_file_that_is_cut_short_gives_what_it_holds(tmp_path, compress):
    talk = Talk()
    for number in range(600):
        talk.exchange(f"Step {number}", f"{number**40}")

    transcript = load(saved(tmp_path, compress(talk.text().encode())[:-200]))

    assert 300 < len(transcript.main.turns) < 600


def test_a_compressed_session_has_its_compressed_subagents(tmp_path):
    session = claude(tmp_path, 1)
    for plain in (claude_subagent(session, "Look around."), session):
        packed = saved(plain.parent, zstd.compress(plain.read_bytes()), plain.name + ".zst")
        plain.unlink()

    assert [thread.id for thread in load(packed).threads] == ["main", "helper"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 40, "its Zstandard data is damaged"),
        (zstd.compress(TALK.text().encode())[:30], "its Zstandard data is damaged or cut off"),
        (zstd.compress(bytes(1 << 20)) * 80, "unpacks to over 5,000 times its size"),
        (gzip.compress(bytes(1 << 20)) * 80, "unpacks to over 500 times its size"),
    ],
    ids=["damaged", "cut off", "zstandard bomb", "gzip bomb"],
)
def test_bad_compressed_data_is_refused(lapse, tmp_path, data, cause):
    result = lapse("report", saved(tmp_path, data))

    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("indent", "between"),
    [(2, "\n"), (4, "\n\n"), ("\t", "\r\n"), (1, "")],
    ids=["jq", "gaps", "tabs", "glued"],
)
@pytest.mark.parametrize("format_name", ["claude-code", "codex", "chat", "requests"])
def test_formatted_records_read_as_the_original(tmp_path, format_name, indent, between):
    lines = {
        "claude-code": TALK.text(),
        "codex": codex(tmp_path, 1).read_text(),
        "chat": as_lines(CHAT),
        "requests": as_lines(REQUESTS),
    }[format_name]
    expected = story(saved(tmp_path, lines))

    path = saved(tmp_path, spread(lines, indent, between))

    assert (load(path).format, story(path), load(path).damage) == (format_name, expected, ())


def test_a_formatted_record_is_at_the_line_of_its_opening_brace(tmp_path):
    talk = Talk().user("x" * 300_000)
    for number in range(300):
        talk.reply(f"Reply {number}").user("More")
    text = spread(talk.text()) + Talk.text(talk.reply("Resumed")).splitlines()[-1]
    openings = [number for number, line in enumerate(text.split("\n"), 1) if line.startswith("{")]

    assert [turn.line for turn in load(saved(tmp_path, text)).main.turns] == openings[1::2]


def test_a_formatted_file_can_be_followed_from_any_byte(tmp_path):
    text = spread(as_lines(CHAT * 2))
    expected = load(saved(tmp_path, text)).main.turns
    for cut in range(len(spread(as_lines(CHAT))), len(text)):
        loading = Loading(saved(tmp_path, text[:cut]))
        loading.finish()
        saved(tmp_path, text)

        whole = loading.finish()

        assert ([turn.line for turn in whole.main.turns], whole.damage) == ([t.line for t in expected], ())


def test_a_torn_formatted_record_is_one_finding_and_its_words_are_saved(lapse, tmp_path):
    head = spread(as_lines(CHAT))
    path = saved(
        tmp_path, head + '{\n  "role": "user",\n  "content": "Never push\n' + spread(as_lines(CHAT[1:]))
    )

    lapse("audit", path, "--fix", "mended.jsonl")

    assert [(damage.code, damage.line) for damage in load(path).damage] == [("torn-line", 9)]
    assert story(tmp_path / "mended.jsonl")[-1] == (["Hi", "Hello", "Never push"], ["Hello"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.parametrize(
    ("opening", "mebibytes", "cause"),
    [
        ('{"role": "user", "content": "', 257, ":3: the line is longer than the limit of 256 MiB"),
        ('{\n  "role": "user",\n  "content": "', 257, ":3: the record is longer than the limit of 256 MiB"),
        ('{"role": "user", "content": "', 250, ": there is not enough memory to read it"),
    ],
    ids=["line", "formatted record", "within the limit"],
)
def test_a_huge_record_is_refused_in_little_memory(tmp_path, opening, mebibytes, cause):
    path = saved(tmp_path, as_lines(CHAT) + opening)
    with path.open("r+b") as file:
        file.truncate(mebibytes << 20)

    done = subprocess.run(
        [sys.executable, "-m", "lapse", "report", path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20)),
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, done.stderr) == (2, f"lapse: {path}{cause}\n")
