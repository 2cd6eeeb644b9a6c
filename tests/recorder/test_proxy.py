"""What the client and the upstream see, and what the log then says."""

import gzip
import json
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead

import pytest

from lapse.diagnosis.audit import role_sequence
from lapse.errors import LapseError
from lapse.recorder.content_encoding import zstd
from lapse.recorder.traffic import MOST_BODY_BYTES
from lapse.recorder.upstream import Upstream
from lapse.transcript.entry import Kind
from tests.recorder.rig import PATIENCE, asking, frames

OPENING, REST = frames("Half a thou")[:3], frames("Half a thou")[3:]


def said(turn):
    return "".join(entry.text for entry in turn.entries)


def read_opening(reply):
    assert reply.read(len(b"".join(OPENING))) == b"".join(OPENING)


def test_a_request_and_its_reply_pass_unchanged_and_become_a_turn(start, upstream):
    recorder, body = start(f"{upstream.url}/base/?v=2"), json.dumps(asking("Hi"), indent=3).encode()
    upstream.script = lambda request: request.answer(frames("Hello."), headers={"request-id": "r1"})
    reply = recorder.send(body, {"x-api-key": "dummy"}, "/v1/a%2Fb?beta=true")

    assert (reply.read(), reply.headers["request-id"]) == (b"".join(frames("Hello.")), "r1")
    (got,) = upstream.requests
    assert (got.path, got.body) == ("/base/v1/a%2Fb?v=2&beta=true", body)
    assert {name.lower() for name in got.headers} == {
        "host",
        "x-api-key",
        "content-length",
        "accept-encoding",
    }
    transcript = recorder.stop()
    (turn,) = transcript.main.turns
    assert (turn.recorded_tokens, turn.stop, said(turn)) == (1234, "end_turn", "Hello.")
    assert (Kind.SYSTEM, "Be brief.") in [(entry.kind, entry.text) for entry in turn.context]
    assert (transcript.unknown_records, recorder.process.returncode) == (0, 0)
    assert f"ANTHROPIC_BASE_URL={recorder.url}\n" in recorder.printed
    assert role_sequence(turn.context) in recorder.printed


def test_compressed_bodies_pass_as_they_come_and_are_read_for_the_log(recorder, upstream):
    packer = zlib.compressobj(wbits=31)
    first = packer.compress(b"".join(OPENING)) + packer.flush(zlib.Z_SYNC_FLUSH)
    last = packer.compress(b"".join(REST)) + packer.flush()
    upstream.stall_after([first], [last], {"content-encoding": "gzip"})
    body = zstd.compress(json.dumps(asking("Packed")).encode())
    reply = recorder.send(body, {"content-encoding": "zstd"})

    assert reply.read(len(first)) == first
    upstream.go_on.set()
    assert gzip.decompress(first + reply.read()) == b"".join(OPENING + REST)
    assert upstream.requests[0].body == body
    (turn,) = recorder.stop().main.turns
    assert (list(turn.context)[-1].text, said(turn)) == ("Packed", "Half a thou")


def test_a_client_that_hangs_up_aborts_the_turn_and_frees_the_upstream(recorder, upstream):
    freed = threading.Event()
    upstream.script = lambda request: (request.begin(OPENING), request.rfile.read(1), freed.set())
    with recorder.send(asking("Hi")) as reply:
        read_opening(reply)

    assert freed.wait(PATIENCE)
    (turn,) = recorder.stop().main.turns
    assert (turn.stop, said(turn)) == ("aborted", "Half a thou")
    assert "aborted by the client" in recorder.printed


def test_a_client_that_hangs_up_after_the_last_event_aborts_nothing(recorder, upstream):
    upstream.stall_after(OPENING + REST)
    with recorder.send(asking("Hi")) as reply:
        reply.read(len(b"".join(OPENING + REST)))
    assert recorder.stop().main.turns[0].stop == "end_turn"


def test_an_upstream_that_breaks_off_breaks_the_reply_and_the_proxy_goes_on(recorder, upstream):
    upstream.script = lambda request: request.begin(OPENING)
    with pytest.raises(IncompleteRead) as cut:
        recorder.send(asking("Hi")).read()
    assert cut.value.partial == b"".join(OPENING)

    upstream.script = lambda request: None
    assert recorder.send(asking("Hi", "Half a thou", "Go on")).status == 502
    upstream.script = lambda request: request.answer(frames("ght."))
    recorder.send(asking("Hi", "Half a thou", "Go on")).read()
    assert [turn.stop for turn in recorder.stop().main.turns] == ["aborted", "end_turn"]
    assert "aborted by the upstream" in recorder.printed


def test_an_upstream_that_is_down_is_a_bad_gateway_and_no_turn(start):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        recorder = start(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        replies = [recorder.send(asking("Hi"), target="/v1/messages?key=k3y") for _ in range(2)]
    assert [reply.status for reply in replies] == [502, 502]
    assert json.load(replies[0])["error"]["message"].startswith("lapse record: no reply from http://127")
    assert not recorder.stop().main.turns
    assert "no reply from" in recorder.records[-1]["error"]


def test_a_refused_request_is_printed_with_its_error_and_its_damage(recorder, upstream):
    upstream.script = lambda request: request.answer([b'{"error": "messages.1: empty"}'], 400)
    reply = recorder.send(asking("Hi", "", "Hello?"))
    assert (reply.status, json.load(reply)) == (400, {"error": "messages.1: empty"})
    assert not recorder.stop().main.turns
    assert "messages.1: empty" in recorder.printed
    assert "empty-message: " in recorder.printed


def test_nothing_steers_a_request_elsewhere(recorder, upstream):
    refused = [
        (400, f"{upstream.url}/v1/messages", {"host": recorder.host}),
        (400, "/v1/%2e%2e/admin", {}),
        (403, "/", {"host": "rebound.invalid"}),
        (403, "/", {"host": "localhost.rebound.invalid"}),
        (403, "/", {"origin": "http://page.invalid"}),
        (403, "/", {"sec-fetch-site": "cross-site"}),
        (426, "/v1/responses", {"connection": "Upgrade", "upgrade": "websocket"}),
    ]
    for status, target, headers in refused:
        assert recorder.send(None, headers, target, "GET").status == status, (target, headers)
    assert not upstream.requests

    upstream.script = lambda request: request.answer([], 307, {"location": f"{upstream.url}/moved"})
    assert recorder.send(asking("Hi"), {"host": "localhost:1"}, "//localhost/x").status == 307
    (got,) = upstream.requests
    assert f"http://{got.headers['host']}" == upstream.url
    assert not recorder.stop().main.turns


def test_fifty_streams_at_once_each_keep_their_own_answer(recorder, upstream):
    all_open = threading.Barrier(50, timeout=PATIENCE)

    def answer(request):
        reply = frames(json.loads(request.body)["messages"][0]["content"].upper())
        request.begin(reply[:3])
        all_open.wait()
        request.write([*reply[3:], b""])

    def ask(number):
        return recorder.send(asking(f"task {number}"), {"x-claude-code-agent-id": f"a{number}"}).read()

    upstream.script = answer
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(ask, range(50))) == [b"".join(frames(f"TASK {n}")) for n in range(50)]
    turns = [turn for thread in recorder.stop().threads for turn in thread.turns]
    for turn in turns:
        turn.entries[0].release_text()  # It must load again from a line other than its request's.
    pairs = {(list(turn.context)[-1].text, said(turn)) for turn in turns}
    assert pairs == {(f"task {n}", f"TASK {n}") for n in range(50)}


@pytest.mark.parametrize("headers", [{}, {"content-encoding": "zstd"}], ids=["plain", "packed"])
def test_a_huge_reply_passes_whole_and_the_log_says_why_it_lacks_it(recorder, upstream, headers):
    body = bytes(MOST_BODY_BYTES + 2**20)
    if headers:
        body = zstd.compress(body)
    upstream.script = lambda request: request.answer([body], headers=headers)
    assert recorder.send(asking("Hi")).read() == body
    recorder.stop()
    assert "more than 64 MiB" in recorder.records[-1]["unreadable"]


def test_requests_go_through_the_environments_proxy_and_its_login_stays_out_of_the_log(
    start, upstream, monkeypatch, scratch_home
):
    monkeypatch.setenv("HTTP_PROXY", upstream.url.replace("//", "//me:tangerine-sky@"))
    (scratch_home / ".netrc").write_text("default login someone password else")
    upstream.script = lambda request: request.answer(frames("You gave tangerine-sky."))
    recorder = start("http://api.invalid")
    recorder.send(asking("Hi")).read()

    (request,) = upstream.requests
    assert request.path == "http://api.invalid/v1/messages"
    assert ("proxy-authorization" in request.headers, "authorization" in request.headers) == (True, False)
    (turn,) = recorder.stop().main.turns
    assert said(turn) == "You gave REDACTED_CREDENTIAL."


def test_an_https_upstream_is_tunnelled_so_the_proxy_sees_no_key(start, upstream, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", upstream.url)
    upstream.script = lambda request: request.answer([], status=407)
    reply = start("https://api.invalid").send(asking("Hi"), {"x-api-key": "dummy"})

    assert (reply.status, b"the proxy answered 407" in reply.read()) == (502, True)
    (request,) = upstream.requests
    assert (request.command, request.path, request.headers["x-api-key"]) == (
        "CONNECT",
        "api.invalid:443",
        None,
    )


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("https://api.invalid", "http://gate.invalid:3128"),
        ("https://models.office.invalid:8443", ""),
        ("https://localhost:8443", ""),
        ("http://api.invalid", ""),
    ],
)
def test_which_upstreams_go_through_the_proxy(monkeypatch, url, proxy):
    monkeypatch.setenv("https_proxy", "gate.invalid:3128")
    monkeypatch.setenv("NO_PROXY", "office.invalid")
    assert Upstream.parse(url).proxy == proxy


def test_a_proxy_that_cannot_be_used_is_not_bypassed(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "socks5://gate.invalid")
    with pytest.raises(LapseError, match="HTTPS_PROXY must be an http"):
        Upstream.parse("https://api.invalid")
