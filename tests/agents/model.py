"""A scripted model on loopback. A script is a function from a `Request` to a `Reply`.

Each module in `wire/` speaks one protocol: `serves(path)`, `texts(body)`, `tools(body)`, and
`answer(request, reply)`, which gives a content type and a body.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from types import ModuleType

WIRES = [import_module(f"tests.agents.wire.{file.stem}") for file in Path(__file__).parent.glob("wire/*.py")]


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments: an object, or the text that a free-form tool takes."""
    status: int = 200
    input_tokens: int = 100


@dataclass
class Request:
    number: int
    path: str
    body: dict
    wire: ModuleType

    @property
    def texts(self):
        """Every text, call and result of the conversation, in order."""
        return self.wire.texts(self.body)

    @property
    def text(self):
        return "\n".join(self.texts)

    @property
    def tools(self):
        return self.wire.tools(self.body)


def calling(tool, arguments):
    return Reply(calls=[(tool, arguments)])


def in_turn(*replies):
    """A script that gives these replies to the conversation, and then ends it. Side requests take none."""
    left = iter(replies)
    return lambda request: next(left, Reply("Done.")) if request.tools else Reply("Done.")


class Model(ThreadingHTTPServer):
    def __init__(self, script=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script or in_turn()
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def turns(self):
        """The requests of the conversation itself. Those for titles and the like have no tools."""
        return [request for request in self.requests if request.tools]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(426 if self.headers["upgrade"] else 404, "text/plain", "")

    do_HEAD = do_GET

    def do_POST(self):
        data, path = self.rfile.read(int(self.headers["content-length"] or 0)), self.path.partition("?")[0]
        wire = next((wire for wire in WIRES if wire.serves(path)), None)
        if wire is None:
            return self.do_GET()
        request = Request(len(self.server.requests) + 1, path, json.loads(data), wire)
        self.server.requests.append(request)
        reply = self.server.script(request)
        return self._send(reply.status, *wire.answer(request, reply))

    def _send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """Keeps the tests' output quiet."""
