"""Sessions whose every next request is refused: the audit names the cause, from the log's own error."""

import json
from base64 import b64encode

import pytest

from lapse.diagnosis.audit import audit
from lapse.diagnosis.audit.provider_error import locate_error
from lapse.diagnosis.repair import repair
from lapse.transcript.jsonl import json_lines
from lapse.transcript.loading import load
from tests.talk import Talk, use

PAGE = b64encode(b"<!DOCTYPE html><title>Sign in</title>").decode()
JPEG = b64encode(b"\xff\xd8\xff\xe0" + bytes(40)).decode()
PNG = b64encode(b"\x89PNG\r\n\x1a\n" + bytes(40)).decode()
BAD_IMAGE = "The image data does not match its media type"
STALE_THINKING = "A thinking block was changed since it was written"


def refuse(talk, error, status=400):
    text = f"API Error: {status} " + json.dumps({"error": {"message": error}})
    return talk.reply(text, isApiErrorMessage=True)


def with_image(data):
    """The image is in line 3."""
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    return Talk().user("Look.").call("Read", result=[image])


def found(transcript):
    return [(finding.code, finding.line) for finding in audit(transcript)]


def load_records(folder, records):
    (folder / "log.jsonl").write_text(json_lines(records))
    return load(folder / "log.jsonl")


def repaired(transcript, folder):
    done = repair(transcript)
    done.save(folder / "repaired.jsonl")
    assert done.left == ()
    assert found(load(folder / "repaired.jsonl")) == []
    return (folder / "repaired.jsonl").read_text()


def pi_session(*messages):
    return [{"type": "session", "cwd": "/srv"}, *({"type": "message", "message": m} for m in messages)]


def codex_session(*items):
    records = [("session_meta", {"id": "s"}), *items]
    return [{"type": sort, "payload": payload} for sort, payload in records]


@pytest.mark.parametrize(
    ("talk", "expected"),
    [
        (with_image(PAGE), [("invalid-image", 3)]),
        (refuse(with_image(JPEG), BAD_IMAGE), [("invalid-image", 3)]),
        (refuse(with_image(PNG), "An image is too wide"), [("refused-request", 3)]),
        (with_image("REDACTED"), []),
        (with_image(PAGE).reply("A chart."), []),
    ],
)
def test_an_image_is_damage_only_until_a_provider_accepts_it(tmp_path, talk, expected):
    assert found(talk.load(tmp_path)) == expected


def test_the_repair_of_an_image_also_drops_the_errors_that_it_caused(tmp_path):
    talk = refuse(refuse(with_image(PAGE), BAD_IMAGE).user("Hello?"), BAD_IMAGE)
    text = repaired(talk.load(tmp_path), tmp_path)

    assert "Hello?" in text
    assert PAGE not in text
    assert "API Error" not in text


@pytest.mark.parametrize(
    "records",
    [
        pi_session(
            {"role": "user", "content": [{"type": "image", "mimeType": "image/png", "data": JPEG}]},
            {"role": "assistant", "content": [], "stopReason": "error", "errorMessage": BAD_IMAGE},
        ),
        codex_session(
            (
                "response_item",
                {
                    "role": "user",
                    "content": [{"type": "input_image", "image_url": f"data:image/png;base64,{JPEG}"}],
                },
            ),
            ("event_msg", {"type": "error", "message": BAD_IMAGE}),
        ),
        [
            {},
            {
                "body": {
                    "contents": [
                        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": PAGE}}]}
                    ]
                },
                "status": 400,
                "response": {"error": {"message": BAD_IMAGE}},
            },
        ],
    ],
)
def test_a_refused_image_is_found_and_repaired_in_other_formats(tmp_path, records):
    transcript = load_records(tmp_path, records)

    assert found(transcript) == [("invalid-image", 2)]
    assert BAD_IMAGE in audit(transcript)[0].message
    assert "An image was left out" in repaired(transcript, tmp_path)


def test_a_refusal_that_no_damage_explains_is_a_finding_and_stays(tmp_path):
    transcript = refuse(Talk().exchange("Hello.").user("Go."), STALE_THINKING).load(tmp_path)
    done = repair(transcript)

    assert found(transcript) == [("refused-request", 4)]
    assert (done.changes, len(done.left)) == ((), 1)


def test_damage_that_is_only_near_the_error_is_not_blamed(tmp_path):
    talk = (
        Talk().exchange("Hello.").exchange("Hi.").user("Why?").reply("Because the ca", stop=None).user("Go.")
    )
    transcript = refuse(talk, "messages.6.content.0.cache_control: not permitted").load(tmp_path)

    assert [finding.code for finding in repair(transcript).left] == ["refused-request"]


@pytest.mark.parametrize(
    "talk",
    [
        refuse(Talk().user("Go."), STALE_THINKING).reply("Gone."),
        refuse(Talk().exchange("Hello.").user("Go."), STALE_THINKING).compact("We said hello."),
        refuse(Talk().user("Go."), "Too many images a minute", status=429),
        refuse(Talk().user("Go."), "Your messages: 210000 tokens, over the maximum"),
        refuse(Talk().user("Go."), "Your credit has run out"),
    ],
)
def test_an_error_that_is_past_or_blames_no_message_is_no_finding(tmp_path, talk):
    assert found(talk.load(tmp_path)) == []


def test_the_logs_own_error_is_traced_by_the_sort_of_damage_that_it_names(lapse, tmp_path):
    talk = Talk().user("Go.").reply("", use("a", "Ls")).result("a", "ok").reply("Gone.").user("More.")
    path = refuse(talk, "a text block must be non-empty").save(tmp_path)
    out = json.loads(lapse("audit", path, "--json").stdout)
    [finding] = out["findings"]

    assert out["error"]["line"] == 2
    assert (finding["code"], finding["line"], finding["impact"]) == ("empty-message", 2, "resume")


def test_an_error_can_name_half_of_a_joined_id(tmp_path):
    transcript = Talk().exchange("Go.").result("call_7|fc_9", "late").load(tmp_path)

    assert locate_error("No call has the id call_7.", transcript.main).line == 3


def test_a_call_with_an_endless_name_is_damage(tmp_path):
    talk = Talk().user("Go.").call("Ls", **{"la" * 200: 1})

    assert found(talk.load(tmp_path)) == [("invalid-call", 2)]
    assert found(talk.reply("Gone.").load(tmp_path)) == []


def test_a_note_between_a_call_and_its_result_is_damage_once_the_provider_says_so(tmp_path):
    talk = Talk().user("Go.").reply(use("toolu_a", "Ls")).user("A note.", isMeta=True).result("toolu_a", "ok")

    assert found(talk.load(tmp_path)) == []
    assert found(refuse(talk, "No tool_result follows toolu_a").load(tmp_path)) == [("split-pair", 4)]


def test_a_summary_between_a_kept_call_and_its_result_is_named(tmp_path):
    call = {"role": "assistant", "content": [{"type": "toolCall", "id": "toolu_a", "name": "ls"}]}
    error = {"role": "assistant", "stopReason": "error", "errorMessage": "Stray tool_result toolu_a"}
    records = pi_session(
        {"role": "user", "content": "Go."}, call, {"role": "toolResult", "toolCallId": "toolu_a"}, error
    )
    records.insert(3, {"type": "compaction", "summary": "We list.", "firstKeptEntryIndex": 1})
    [finding] = audit(load_records(tmp_path, records))

    assert "the summary at line 4 stands between" in finding.message


@pytest.mark.parametrize(
    ("code", "blocks"),
    [
        ("unanswered-call", ["a"]),
        ("split-pair", ["a", "<system-reminder>Be brief.</system-reminder>", "b"]),
    ],
)
def test_a_refused_request_is_judged_just_as_it_was_sent(tmp_path, code, blocks):
    content = [
        {"type": "text", "text": block} if "<" in block else {"type": "tool_result", "tool_use_id": block}
        for block in blocks
    ]
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": [use("a", "Ls"), use("b", "Ls")]},
        {"role": "user", "content": content},
    ]
    transcript = load_records(tmp_path, [{"body": {"messages": messages}, "status": 400}])

    assert found(transcript) == [(code, 1)]
    sent = json.loads(repaired(transcript, tmp_path))["body"]["messages"][-1]["content"]
    assert [block.get("tool_use_id") for block in sent[:2]] == ["a", "b"]


@pytest.mark.parametrize("zeros", ["\0" * 90 + "\n", "\0" * 90])
@pytest.mark.parametrize("line", [2, 4, 5])
def test_zero_bytes_are_found_and_removed(tmp_path, zeros, line):
    whole = Talk().exchange("Hello.").exchange("Go.").text()
    lines = whole.splitlines(keepends=True)
    lines.insert(line - 1, zeros)
    (tmp_path / "crashed.jsonl").write_text("".join(lines))
    transcript = load(tmp_path / "crashed.jsonl")

    assert found(transcript) == [("zero-bytes", line)]
    assert repaired(transcript, tmp_path) == whole


def test_a_scan_ranks_sessions_by_what_their_findings_do(lapse, tmp_path):
    talks = {
        "stuck": with_image(PAGE),
        "changed": Talk().exchange("Go.").compact("Error: 503").exchange("More."),
        "compacted": Talk().exchange("Go.").compact("We went.").exchange("More."),
        "hasty": Talk().user("One.").user("Two.").user("Three.").exchange("Four."),
    }
    for name, talk in talks.items():
        talk.save(tmp_path, f"{name}.jsonl")
    listed = json.loads(lapse("scan", tmp_path, "--json").stdout)["transcripts"]

    assert [each["path"].rpartition("/")[2] for each in listed] == [f"{name}.jsonl" for name in talks]
