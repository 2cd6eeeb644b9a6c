"""The delay that `lapse record` adds, against the same requests sent straight to the upstream."""

import asyncio
import json
import socket
import subprocess
import time
from functools import partial
from statistics import median
from typing import NamedTuple

from aiohttp import ClientSession, web

from benchmarks.bench import LAPSE, Bench

_EVENTS, _SECONDS_PER_EVENT = 50, 0.01
_EVENT = b'data: {"choices": [{"delta": {"content": "word "}}]}\n\n'
_LAST_EVENT = b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'
_OUTPUT = "tests/test_orders.py::test_total PASSED [ 42%]\n" * 40
_MESSAGES = [{"role": ("user", "assistant")[n % 2], "content": f"{n}\n{_OUTPUT}"} for n in range(101)]
_REQUEST = json.dumps({"model": "m", "messages": _MESSAGES}).encode()


class _Wait(NamedTuple):
    first_event: float
    whole_reply: float


def run(bench: Bench) -> None:
    print(f"  requests of {len(_REQUEST) // 1000} kB; {_EVENTS} events, {_SECONDS_PER_EVENT} s apart")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        direct = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [*LAPSE, "record", "--upstream", direct, "--out", str(bench.folder / "requests.jsonl")]
        start = partial(subprocess.Popen, env=bench.environment(), stderr=subprocess.DEVNULL, text=True)
        with start(command, stdout=subprocess.PIPE) as recorder:
            assert recorder.stdout
            proxied = recorder.stdout.readline().split()[-1]
            try:
                asyncio.run(_compare(listener, direct, proxied))
            finally:
                recorder.terminate()
                recorder.communicate()


async def _compare(listener: socket.socket, direct: str, proxied: str) -> None:
    upstream = web.ServerRunner(web.Server(_answer))
    await upstream.setup()
    await web.SockSite(upstream, listener).start()
    async with ClientSession() as client:
        for streams, rounds in ((1, 15), (50, 5)):
            waits: dict[str, list[_Wait]] = {direct: [], proxied: []}
            for url in [proxied, direct] * rounds:
                waits[url] += await asyncio.gather(*(_ask(client, url) for _ in range(streams)))
            for part, name in enumerate(_Wait._fields):
                before, after = (median(wait[part] for wait in waits[url]) * 1000 for url in waits)
                print(
                    f"  {streams} at once, {name.replace('_', ' ')}: {after / before:.2f} × direct, "
                    f"{after - before:+.1f} ms ({after:.1f} against {before:.1f})"
                )
    await upstream.cleanup()


async def _answer(request: web.BaseRequest) -> web.StreamResponse:
    await request.read()
    response = web.StreamResponse()
    await response.prepare(request)
    began = time.perf_counter()
    for sent in range(1, _EVENTS + 1):
        await response.write(_EVENT)
        # By the clock, or the timer's lateness would add up and pass for the proxy's.
        await asyncio.sleep(began + sent * _SECONDS_PER_EVENT - time.perf_counter())
    await response.write(_LAST_EVENT)
    return response


async def _ask(client: ClientSession, url: str) -> _Wait:
    began = time.perf_counter()
    async with client.post(f"{url}/v1/chat/completions", data=_REQUEST, raise_for_status=True) as reply:
        await reply.content.readexactly(len(_EVENT))
        first = time.perf_counter()
        await reply.content.read()
    return _Wait(first - began, time.perf_counter() - began)
