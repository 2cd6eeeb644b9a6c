"""The log keeps no credential, harms no other file, and opens however the recorder ended."""

import json
import os
import signal
import socket
from base64 import b64encode

import pytest

from lapse.errors import LapseError
from lapse.recorder.log_file import LogFile
from lapse.transcript.loading import load
from tests.recorder.rig import asking, frames


def test_no_credential_is_written_or_printed(start, upstream):
    def echo(request):
        quoted = f"{request.path} {request.headers} opensesame, or abcd********wxyz"
        request.answer([json.dumps({"error": quoted}).encode()], 401, {"set-cookie": "id=from-the-server"})

    upstream.script = echo
    recorder = start(upstream.url.replace("//", "//ada:opensesame@") + "?code=upstream-query-value")
    headers = {"x-goog-api-key": "plainword", "cookie": "a=1; id=gingersnap"}
    recorder.send(asking("It is plainword. And ghp_" + "a1" * 18), headers, "/v1/messages?key=q%2Fry").read()
    recorder.send(asking("Hi"), {"authorization": "Bearer tiny"}).read()
    recorder.send({"refresh": "a-login-body"}, target="/oauth").read()
    recorder.stop()

    basic = b64encode(b"ada:opensesame").decode()
    assert [got.headers["authorization"] for got in upstream.requests[:2]] == [
        f"Basic {basic}",
        "Bearer tiny",
    ]
    secrets = "opensesame upstream-query plainword gingersnap q%2Fry tiny wxyz ghp_a1 a-login from-the-server"
    kept = recorder.log.read_text() + recorder.printed
    assert [secret for secret in [basic, *secrets.split()] if secret in kept] == []
    assert "It is REDACTED_CREDENTIAL." in kept
    assert recorder.log.stat().st_mode & 0o777 == 0o600


def test_a_value_that_is_recognised_later_leaves_the_earlier_lines_too(recorder):
    password = "fAkE7" * 3
    recorder.send(asking(f"Try {password}")).read()
    recorder.send(asking(f"Try {password}", "OK", f"MAIL_PASSWORD={password}")).read()
    transcript = recorder.stop()

    assert password not in recorder.log.read_text()
    assert recorder.records[1]["body"] == asking("Try REDACTED_PASSWORD_1")
    assert (len(transcript.main.turns), transcript.main.compactions) == (2, ())
    assert recorder.log.stat().st_mode & 0o777 == 0o600


def test_revising_leaves_the_lines_of_an_earlier_run(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text('{"lapse_record":1}\n{"torn')
    log = LogFile(path)
    log.append({"path": "old"})
    log.revise(lambda record: record | {"path": "new"})
    assert path.read_text().splitlines()[1:] == ['{"torn', '{"lapse_record":1,"path":"new"}']


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_request_in_flight_is_recorded_when_the_proxy_is_stopped(recorder, upstream, how):
    upstream.stall_after(frames("Half")[:3])
    with recorder.send(asking("In flight")) as reply:
        reply.read(len(b"".join(frames("Half")[:3])))
        recorder.send(None, target="/later", method="GET").close()
        recorder.await_line("GET /later")
        transcript = recorder.stop(how)
    assert [turn.stop for turn in transcript.main.turns] == ([] if how == signal.SIGKILL else ["aborted"])
    assert recorder.records[1]["body"] == asking("In flight")
    assert recorder.records[-1]["aborted"] == "recorder"


def test_a_log_whose_writer_was_killed_opens_and_takes_more(start, recorder, upstream):
    upstream.stall_after(frames("Half")[:3])
    with recorder.send(asking("In flight")):
        recorder.send(None, target="/later", method="GET").close()
        recorder.await_line("GET /later")
        os.killpg(recorder.process.pid, signal.SIGKILL)
    assert not recorder.stop().damage
    assert recorder.records[1]["body"] == asking("In flight")

    with recorder.log.open("a") as log:
        log.write('{"lapse_record":1,"sent":"torn","bo')
    recorder.log.chmod(0o644)
    upstream.script = lambda request: request.answer(frames("Hello."))
    again = start(upstream.url)
    again.send(asking("Again")).read()
    transcript = again.stop()
    assert (len(transcript.main.turns), [found.code for found in transcript.damage]) == (1, ["torn-line"])
    assert again.log.stat().st_mode & 0o777 == 0o600


def test_a_log_opens_wherever_it_is_cut_after_its_heading(recorder, tmp_path):
    recorder.send(asking("Hi")).read()
    recorder.stop()
    whole, cut = recorder.log.read_bytes(), tmp_path / "cut.jsonl"
    for length in range(whole.index(b"\n") + 1, len(whole) + 1):
        cut.write_bytes(whole[:length])
        assert len(load(cut).main.turns) == (length >= len(whole) - 1)


@pytest.mark.parametrize("content", ["", json.dumps(asking("Hi")), '{"lapse_record":2}\n'])
def test_any_other_file_is_refused_and_left_alone(tmp_path, content):
    other = tmp_path / "other.jsonl"
    other.write_text(content)
    other.chmod(0o644)
    with pytest.raises(LapseError, match="not a log of this recorder"):
        LogFile(other)
    assert (other.read_text(), other.stat().st_mode & 0o777) == (content, 0o644)


def test_bad_usage_is_explained(lapse, recorder, upstream, tmp_path):
    def complaint(url, out, *more):
        result = lapse("record", "--upstream", url, "--out", out, *more)
        assert result.exit_code == 2
        return result.stderr

    (tmp_path / "link").symlink_to(recorder.log)
    assert "not a regular file" in complaint(upstream.url, "link")
    assert "another recorder" in complaint(upstream.url, recorder.log)
    assert "hunter2" not in complaint("ftp://ada:hunter2@127.0.0.1", "new")
    assert "http or https URL" in complaint("http://127.0.0.1:port", "new")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in complaint(upstream.url, "new", "--port", taken.getsockname()[1])
    assert not (tmp_path / "new").exists()


def test_a_log_of_a_later_version_is_not_misread(tmp_path):
    (tmp_path / "later.jsonl").write_text('{"lapse_record":2}\n')
    with pytest.raises(LapseError, match=r"later\.jsonl:1: was recorded by a newer Lapse"):
        load(tmp_path / "later.jsonl")
