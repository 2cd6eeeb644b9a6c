"""Answers rebuilt from each API's stream, whole and cut off."""

import gzip
import json
import tracemalloc
import zlib
from functools import partial

import brotli
import pytest

from lapse.errors import LapseError
from lapse.recorder.content_encoding import text_of, zstd
from lapse.recorder.traffic import MOST_BODY_BYTES
from lapse.transcript.actions import Command
from lapse.transcript.formats.requests.messages import entries_in
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.formats.requests.streams import rebuild


def block(index, start, *deltas):
    opening = {"type": "content_block_start", "index": index, "content_block": start}
    return [opening, *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)]


def item(index, start, sort, *deltas):
    opening = {"type": "response.output_item.added", "output_index": index, "item": start}
    return [opening, *({"type": f"response.{sort}.delta", "output_index": index, "delta": d} for d in deltas)]


def choice(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


def candidate(*parts, **more):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **more}]}


ARGUMENTS = ('{"command"', ':"ls"}')
GEMINI = [
    candidate({"text": "Let me "}),
    candidate({"text": "look."}),
    candidate({"functionCall": {"name": "Bash", "args": {"command": "ls"}}}),
    candidate(finishReason="STOP") | {"usageMetadata": {"promptTokenCount": 70}},
]
STREAMS = {
    "messages": [
        {"type": "message_start", "message": {"usage": {"input_tokens": 20, "cache_read_input_tokens": 50}}},
        *block(0, {"type": "text", "text": ""}, {"text": "Let me "}, {"text": "look."}),
        *block(1, {"type": "tool_use", "id": "c", "name": "Bash"}, *({"partial_json": a} for a in ARGUMENTS)),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": None}},
    ],
    "responses": [
        {"type": "response.created", "response": {"id": "r", "output": [], "error": None}},
        *item(0, {"type": "message", "role": "assistant", "content": []}, "output_text", "Let me ", "look."),
        *item(1, {"type": "function_call", "name": "Bash"}, "function_call_arguments", *ARGUMENTS),
        {"type": "response.completed", "response": {"output": [], "usage": {"input_tokens": 70}}},
    ],
    "completions": [
        choice(role="assistant", content=""),
        choice(content="Let me "),
        choice(content="look."),
        choice(tool_calls=[{"index": 0, "id": "c", "type": "function", "function": {"name": "Bash"}}]),
        *(choice(tool_calls=[{"index": 0, "function": {"arguments": part}}]) for part in ARGUMENTS),
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 70}},
    ],
    "gemini": GEMINI,
    "gemini, signed in": [{"response": chunk} for chunk in GEMINI],
}
every_api = pytest.mark.parametrize("events", STREAMS.values(), ids=STREAMS)


def framed(events):
    return "".join(f": ping\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events)


def answer_in(rebuilt):
    request = Request({"body": {"model": "m"}, "response": rebuilt.response})
    return [entry for message in request.answer for entry in entries_in(message)], request.tokens


@every_api
@pytest.mark.parametrize("sent_as", [framed, json.dumps])
def test_text_calls_and_usage_are_rebuilt(events, sent_as):
    rebuilt = rebuild(sent_as(events))
    (reply, call), tokens = answer_in(rebuilt)
    assert (reply.text, call.name, tokens, rebuilt.finished) == ("Let me look.", "Bash", 70, True)
    assert list(call.actions) == [Command("ls")]


@every_api
def test_a_stream_cut_anywhere_is_unfinished_and_keeps_what_was_said(events):
    stream, heard = framed(events).rstrip(), set()
    for length in range(len(stream)):
        if rebuilt := rebuild(stream[:length]):
            assert not rebuilt.finished
            heard |= {entry.text for entry in answer_in(rebuilt)[0][:1]}
    assert heard == {"Let me ", "Let me look."}


@every_api
def test_an_error_in_the_stream_is_kept_with_the_answer_so_far(events):
    rebuilt = rebuild(framed([*events[:-1], {"type": "error", "error": {"message": "Overloaded"}}]))
    assert (rebuilt.response["error"], rebuilt.finished) == ({"message": "Overloaded"}, False)
    assert answer_in(rebuilt)[0][0].text == "Let me look."


@pytest.mark.parametrize(
    ("coding", "pack"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress), ("zstd", zstd.compress)],
)
def test_each_coding_is_undone_even_in_part(coding, pack):
    text, headers = " ".join(str(n * n) for n in range(40_000)), [("content-encoding", coding)]
    packed = pack(text.encode())
    assert text_of(packed, headers) == text
    assert text_of(packed[:-20], headers).startswith(text[:200_000])
    with pytest.raises(LapseError, match=coding):
        text_of(b"\xff" * 40, headers)


def test_zstd_frames_are_joined_wherever_they_end():
    events = [f"data: {n**9}\n\n" for n in range(2000)]
    packed = b"".join(zstd.compress(event.encode()) for event in events)
    assert text_of(packed, [("content-encoding", "zstd")]) == "".join(events)


@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("gzip", partial(gzip.compress, compresslevel=1)),
        ("br", partial(brotli.compress, quality=1)),
        ("zstd", zstd.compress),
        ("zstd", lambda body: zstd.compress(body[: 2**20]) * (len(body) >> 20)),
    ],
)
def test_a_small_body_that_unpacks_to_a_huge_one_is_given_up_early(coding, pack):
    size = 6 * MOST_BODY_BYTES
    packed = pack(bytes(size))
    tracemalloc.start()
    try:
        with pytest.raises(LapseError, match="more than 64 MiB"):
            text_of(packed, [("content-encoding", coding)])
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("pieces", "content"), [(["Never touch ", "legacy/."], "Never touch legacy/."), ([None], None)]
)
def test_a_streamed_compaction_keeps_its_text_or_its_lack_of_one(pieces, content):
    deltas = ({"type": "compaction_delta", "content": piece} for piece in pieces)
    events = [
        {"type": "message_start", "message": {}},
        *block(0, {"type": "compaction", "content": None}, *deltas, {"encrypted_content": "opaque"}),
    ]
    assert rebuild(framed(events)).response["content"] == [
        {"type": "compaction", "content": content, "encrypted_content": "opaque"}
    ]
