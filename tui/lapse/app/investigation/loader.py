"""Reads and judges in a worker, and posts finished views as it goes."""

import time
from collections.abc import Callable

from textual.message import Message
from textual.worker import get_current_worker

from lapse.app.investigation.view import View
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.transcript.loading import Loading, collector_paused
from lapse.transcript.model import Transcript

_SHORTEST_PAUSE = 0.15
# A snapshot costs more as the transcript grows, so they are spaced to take a fixed share of the time.
_PAUSE_PER_SNAPSHOT_SECOND = 8


class Progressed(Message):
    def __init__(self, status: str, view: View | None = None) -> None:
        super().__init__()
        self.status, self.view = status, view


class Failed(Message):
    def __init__(self, error: LapseError) -> None:
        super().__init__()
        self.error = error


class _Cancelled(Exception):
    pass


class Loader:
    def __init__(self, opening: Opening, loading: Loading, post: Callable[[Message], object]) -> None:
        self._opening, self._loading, self._post = opening, loading, post
        self._next_report = 0.0

    def run(self) -> None:
        try:
            with collector_paused():
                transcript = self._read()
                thread = transcript.thread(self._opening.thread)
                self._post(Progressed("judging", View(Diagnosis(transcript), thread.id)))
                diagnosis = self._opening.diagnose(transcript, self._on_judged)
                self._post(Progressed("", View(diagnosis, thread.id)))
        except LapseError as error:
            self._post(Failed(error))
        except _Cancelled:
            pass

    def _read(self) -> Transcript:
        while self._loading.advance():
            if self._is_due():
                began = time.monotonic()
                view = View(Diagnosis(self._snapshot()))
                self._post(Progressed(f"reading {self._loading.progress:.0%}", view))
                self._next_report += (time.monotonic() - began) * _PAUSE_PER_SNAPSHOT_SECOND
        return self._snapshot()

    def _snapshot(self) -> Transcript:
        return self._opening.with_window(self._loading.snapshot())

    def _on_judged(self, share: float) -> None:
        if self._is_due():
            self._post(Progressed(f"judging {share:.0%}"))

    def _is_due(self) -> bool:
        if (now := time.monotonic()) < self._next_report:
            return False
        if get_current_worker().is_cancelled:
            raise _Cancelled
        self._next_report = now + _SHORTEST_PAUSE
        return True
