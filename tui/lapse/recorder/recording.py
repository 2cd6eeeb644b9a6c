"""Runs the proxy and the process that writes the log, until a signal stops them."""

import asyncio
import multiprocessing
import os
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from lapse.errors import LapseError
from lapse.recorder.log_writer import STOP_SIGNALS, Show, write_log
from lapse.recorder.proxy import serving
from lapse.recorder.upstream import Upstream

_LOOPBACK = "127.0.0.1"


def record(upstream: Upstream, path: Path, port: int, announce: Callable[[str], None], show: Show) -> None:
    """Records until a signal comes.

    `announce` is given the address. `show` runs in the writer's process, so it must be importable.
    """
    with _listen(port) as listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        processes = multiprocessing.get_context("spawn")
        writer, its_end = processes.Pipe()
        process = processes.Process(target=write_log, args=(its_end, path, upstream, show))
        process.start()
        its_end.close()
        try:
            _raise_writer_error(writer)
            asyncio.run(_serve(listener, upstream, writer, lambda: announce(address)))
            if writer.poll():
                _raise_writer_error(writer)
        finally:
            writer.close()
            process.join()
        if process.exitcode:
            raise LapseError("could not be redacted to the end; read it before you share it", path)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise LapseError(f"cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}") from error


async def _serve(
    listener: socket.socket, upstream: Upstream, writer: Connection, announce: Callable[[], None]
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, stop.set)
    # The writer speaks only when it fails, and to forward without recording would mislead.
    loop.add_reader(writer.fileno(), stop.set)
    # One thread keeps events in order, and waits for a busy writer in the proxy's place.
    with ThreadPoolExecutor(1) as sender:
        async with serving(listener, upstream, lambda event: sender.submit(writer.send, event)):
            announce()
            await stop.wait()
            loop.remove_reader(writer.fileno())


def _raise_writer_error(writer: Connection) -> None:
    """Waits for the writer's next message, and raises it unless it is None."""
    try:
        message = writer.recv()
    except (EOFError, OSError):
        message = "the process that writes the log has ended"
    if message:
        raise LapseError(message)
