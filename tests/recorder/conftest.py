import threading

import pytest

from tests.recorder.rig import Recorder, Upstream


@pytest.fixture
def upstream():
    with Upstream() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.go_on.set()
        server.shutdown()


@pytest.fixture
def start(tmp_path):
    """`start(url)` is a running recorder. All that one test starts share a log."""
    started = []

    def start_one(url):
        started.append(Recorder(url, tmp_path / "requests.jsonl"))
        return started[-1]

    yield start_one
    for recorder in started:
        with recorder.process:
            recorder.process.kill()


@pytest.fixture
def recorder(start, upstream):
    return start(upstream.url)
