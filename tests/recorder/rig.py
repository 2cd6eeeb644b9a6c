"""`lapse record` as a process of its own, and an upstream whose every byte a test decides."""

import json
import re
import signal
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lapse.transcript.loading import load
from tests.agents import model
from tests.agents.wire import messages

PATIENCE = 60


def asking(*texts):
    """A Messages request in which the user and the model take turns to say these."""
    said = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return {"model": "m", "system": "Be brief.", "tools": [{"name": "Bash"}], "messages": said}


def frames(text):
    """A streamed reply, an event at a time. The third event holds the text."""
    request = model.Request(1, "/v1/messages", {"model": "m"}, messages)
    _, stream = messages.answer(request, model.Reply(text, input_tokens=1234))
    return [f"{frame}\n\n".encode() for frame in stream.split("\n\n")[:-1]]


class Recorder:
    def __init__(self, upstream, log):
        self.log = log
        command = [sys.executable, "-m", "lapse", "record", "--upstream", upstream, "--out", log]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )
        self.printed = self.process.stdout.readline()
        self.url, self.host = re.search(r"http://(\S+)", self.printed).group(0, 1)

    def send(self, body, headers=(), target="/v1/messages", method="POST"):
        connection = HTTPConnection(self.host, timeout=PATIENCE)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, target, data, {"connection": "close", **dict(headers)})
        return connection.getresponse()

    def await_line(self, words):
        for line in self.process.stdout:
            self.printed += line
            if words in line:
                return
        raise AssertionError(f"{words!r} was never printed:\n{self.printed}")

    def stop(self, how=signal.SIGINT):
        """Returns what Lapse reads in the log."""
        self.process.send_signal(how)
        self.printed += self.process.stdout.read()
        self.process.wait(PATIENCE)
        assert "Traceback" not in self.printed
        return load(self.log)

    @property
    def records(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


class Upstream(ThreadingHTTPServer):
    """`script` is given each request's handler, and answers through it."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        self.script = lambda request: request.answer(frames("Hello."))
        self.go_on = threading.Event()

    def stall_after(self, chunks, rest=(), headers=()):
        def script(request):
            request.begin(chunks, headers=headers)
            if self.go_on.wait(PATIENCE * 2) and rest:
                request.write([*rest, b""])

        self.script = script


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.body, self.close_connection = self.rfile.read(int(self.headers["content-length"] or 0)), True
        self.server.requests.append(self)
        self.server.script(self)

    do_GET = do_CONNECT = do_POST

    def answer(self, chunks, status=200, headers=()):
        self.begin([*chunks, b""], status, headers)

    def begin(self, chunks, status=200, headers=()):
        self.send_response(status)
        for name, value in {"transfer-encoding": "chunked", "connection": "close", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.write(chunks)

    def write(self, chunks):
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *_):
        """Keeps the tests' output quiet."""
