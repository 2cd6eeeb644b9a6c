"""The process that redacts, writes and audits. A thread would take the interpreter's lock from the proxy."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from lapse.diagnosis.audit import audit, role_sequence
from lapse.errors import LapseError
from lapse.recorder.credentials import TrafficRedactor
from lapse.recorder.log_file import LogFile
from lapse.recorder.records import ending_record, redacting_again, request_record
from lapse.recorder.traffic import Ended, Sent, Side
from lapse.recorder.upstream import Upstream
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.loading import load

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Review(NamedTuple):
    """The audit of one request."""

    roles: str = ""
    findings: tuple[str, ...] = ()


class RequestSummary(NamedTuple):
    """One request that has ended, with nothing secret in it."""

    number: int
    endpoint: str
    status: int
    input_tokens: int
    aborted_by: str
    error: str
    review: Review


Show = Callable[[RequestSummary], None]


def write_log(proxy: Connection, path: Path, upstream: Upstream, show: Show) -> None:
    """Logs the proxy's traffic until it ends. Sends it None once the log is open, or an error."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # They reach both processes, and the last lines come after.
    try:
        writer = _LogWriter(LogFile(path), upstream, show)
        with suppress(EOFError, OSError):
            proxy.send(None)
            while True:
                writer.note(proxy.recv())
        writer.finish()
    except LapseError as error:
        with suppress(OSError):
            proxy.send(str(error))
        sys.exit(1)  # The proxy may have stopped listening.


class _LogWriter:
    """Turns each event into a record, and remembers the requests that have not ended."""

    def __init__(self, log: LogFile, upstream: Upstream, show: Show) -> None:
        self._log, self._show = log, show
        self._redactor = TrafficRedactor()
        for login in upstream.logins:
            self._redactor.credentials.learn_login(login)
        self._in_flight: dict[str, Record] = {}
        self._ended = 0
        self._known_from_the_start: int | None = None

    def note(self, event: Sent | Ended) -> None:
        if isinstance(event, Sent):
            self._in_flight[event.id] = request_record(event, self._redactor)
            self._log.append(self._in_flight[event.id])
            if self._known_from_the_start is None:
                self._known_from_the_start = self._redactor.learned
            return
        request = self._in_flight.pop(event.id)
        ending = ending_record(event, request, self._redactor)
        self._log.append(ending)
        self._ended += 1
        with suppress(OSError):  # A closed terminal is no reason to stop recording.
            self._show(_summary(self._ended, request | ending))

    def finish(self) -> None:
        """Ends the requests in flight, and removes from earlier lines what was recognised after them."""
        for name in list(self._in_flight):
            self.note(Ended(name, broken_by=Side.RECORDER))
        if self._known_from_the_start not in (None, self._redactor.learned):
            self._log.revise(redacting_again(self._redactor))


def _summary(number: int, record: Record) -> RequestSummary:
    try:
        reviewed = review(record)
    except Exception as error:  # noqa: BLE001 (a failed audit must not cut an agent off from its model)
        reviewed = Review(f"not audited: {error}")
    return RequestSummary(
        number,
        endpoint=f"{record['method']} {record['path']}",
        status=record["status"],
        input_tokens=Request(record).tokens,
        aborted_by=record.get("aborted", ""),
        error=record.get("error") or record.get("unreadable", ""),
        review=reviewed,
    )


def review(record: Record) -> Review:
    """Audits one request by itself, as the provider does, so that a refused one is explained too."""
    if "body" not in record:
        return Review()
    with NamedTemporaryFile(prefix="lapse-request-", buffering=0) as file:
        file.write(f"{encode({'kind': 'main', 'body': record['body']})}\n".encode())
        transcript = load(Path(file.name), "requests")
        # The calls that such a request answers are in the part that the provider stores.
        findings = () if Request(record).continues else audit(transcript)
        return Review(
            role_sequence(transcript.main.context_at(1)),
            tuple(f"{finding.code}: {finding.message}" for finding in findings),
        )
