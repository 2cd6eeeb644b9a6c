"""The process that redacts, writes and audits. A thread would take the interpreter's lock from the proxy."""

import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from lapse.errors import LapseError
from lapse.recorder.credentials import TrafficRedactor
from lapse.recorder.log import Log
from lapse.recorder.records import ending_record, request_record
from lapse.recorder.review import Review, review
from lapse.recorder.traffic import Ended, Sent, Side
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.jsonl import Record

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Outcome(NamedTuple):
    """One request that has ended, with nothing secret in it."""

    number: int
    endpoint: str
    status: int
    input_tokens: int
    aborted_by: str
    error: str
    review: Review


Show = Callable[[Outcome], None]


def transcribe(proxy: Connection, path: Path, login: str, show: Show) -> None:
    """Tells the proxy None once the log is open, and an error if it cannot go on. It ends with the proxy."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # They reach both processes, and the last lines come after.
    try:
        scribe = _Scribe(Log(path), login, show)
        with suppress(EOFError, OSError):
            proxy.send(None)
            while True:
                scribe.note(proxy.recv())
        scribe.abandon_the_rest()
    except LapseError as error:
        with suppress(OSError):
            proxy.send(str(error))


class _Scribe:
    def __init__(self, log: Log, login: str, show: Show) -> None:
        self._log, self._show = log, show
        self._redactor = TrafficRedactor()
        self._redactor.credentials.learn_login(login)
        self._in_flight: dict[str, Record] = {}
        self._ended = 0

    def note(self, event: Sent | Ended) -> None:
        if isinstance(event, Sent):
            self._in_flight[event.id] = request_record(event, self._redactor)
            self._log.append(self._in_flight[event.id])
            return
        request = self._in_flight.pop(event.id)
        ending = ending_record(event, request, self._redactor)
        self._log.append(ending)
        self._ended += 1
        with suppress(OSError):  # A closed terminal is no reason to stop recording.
            self._show(_outcome(self._ended, request | ending))

    def abandon_the_rest(self) -> None:
        for name in list(self._in_flight):
            self.note(Ended(name, broken_by=Side.RECORDER))


def _outcome(number: int, record: Record) -> Outcome:
    try:
        reviewed = review(record)
    except Exception as error:  # noqa: BLE001 (a failed audit must not cut an agent off from its model)
        reviewed = Review(f"not audited: {error}")
    return Outcome(
        number,
        endpoint=f"{record['method']} {record['path']}",
        status=record["status"],
        input_tokens=Request(record).tokens,
        aborted_by=record.get("aborted", ""),
        error=record.get("error") or record.get("unreadable", ""),
        review=reviewed,
    )
