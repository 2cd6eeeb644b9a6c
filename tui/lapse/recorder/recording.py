"""Runs the proxy and its scribe until a signal stops them."""

import asyncio
import multiprocessing
import os
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from lapse.errors import LapseError
from lapse.recorder.proxy import serving
from lapse.recorder.scribe import STOP_SIGNALS, Show, transcribe
from lapse.recorder.upstream import Upstream

_LOOPBACK = "127.0.0.1"


def record(upstream: Upstream, path: Path, port: int, announce: Callable[[str], None], show: Show) -> None:
    """`announce` is given the address. `show` runs in the scribe's process, so it must be importable."""
    with _listen(port) as listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        processes = multiprocessing.get_context("spawn")
        scribe, its_end = processes.Pipe()
        process = processes.Process(target=transcribe, args=(its_end, path, upstream.login, show))
        process.start()
        its_end.close()
        try:
            _raise_complaint(scribe)
            asyncio.run(_serve(listener, upstream, scribe, lambda: announce(address)))
            if scribe.poll():
                _raise_complaint(scribe)
        finally:
            scribe.close()
            process.join()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise LapseError(f"cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}") from error


async def _serve(
    listener: socket.socket, upstream: Upstream, scribe: Connection, announce: Callable[[], None]
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, stop.set)
    # The scribe speaks only when it fails, and to forward without recording would mislead.
    loop.add_reader(scribe.fileno(), stop.set)
    # One courier keeps events in order, and waits for a busy scribe in the proxy's place.
    with ThreadPoolExecutor(1) as courier:
        async with serving(listener, upstream, lambda event: courier.submit(scribe.send, event)):
            announce()
            await stop.wait()
            loop.remove_reader(scribe.fileno())


def _raise_complaint(scribe: Connection) -> None:
    try:
        complaint = scribe.recv()
    except (EOFError, OSError):
        complaint = "the process that writes the log has ended"
    if complaint:
        raise LapseError(complaint)
