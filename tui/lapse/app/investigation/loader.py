"""Reads and judges in a worker, and posts finished views as it goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from msgspec.structs import replace
from textual.message import Message

from lapse.app.investigation.view import View
from lapse.diagnosis.following import Following
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.rules.judges import Judging
from lapse.transcript.loading import Loading, collector_paused
from lapse.transcript.model import Transcript

_SHORTEST_PAUSE = 0.15
# A snapshot costs more as the transcript grows, so they are spaced to take a fixed share of the time.
_PAUSE_PER_SNAPSHOT_SECOND = 8


class Progressed(Message):
    def __init__(self, status: str, view: View | None = None) -> None:
        super().__init__()
        self.status, self.view = status, view


class Noticed(Message):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class Failed(Message):
    def __init__(self, error: LapseError) -> None:
        super().__init__()
        self.error = error


class _Cancelled(Exception):
    pass


class Loader:
    """Reads, judges by text, and then judges with the better judge if there is one."""

    def __init__(self, opening: Opening, post: Callable[[Message], object]) -> None:
        self._post, self._stop = post, Event()
        judging = replace(opening.judging, on_notice=self._on_notice, stop=self._stop)
        self._opening = replace(opening, judging=judging)
        self._next_report = 0.0
        self._doing = "judging"

    def stop(self) -> None:
        self._stop.set()

    def load(self, loading: Loading) -> None:
        """The first pass, in which the chart fills in as the file is read."""
        with self._pass():
            transcript = self._read(loading)
            self._send(
                Progressed("judging", View(Diagnosis(transcript), transcript.thread(self._opening.thread).id))
            )
            self._judge(transcript, quickly_first=True)

    def update(self, following: Following) -> None:
        """A later pass. The verdicts on screen stay until there are new ones."""
        with self._pass():
            self._judge(self._opening.with_window(following.catch_up()), quickly_first=False)

    @contextmanager
    def _pass(self) -> Iterator[None]:
        try:
            with collector_paused():
                yield
        except LapseError as error:
            self._send(Failed(error))
        except _Cancelled:
            pass

    def _judge(self, transcript: Transcript, *, quickly_first: bool) -> None:
        opening, thread = self._opening, transcript.thread(self._opening.thread).id
        if quickly_first and not opening.judging.is_text_alone:
            quick = replace(opening, judging=Judging("text")).diagnose(transcript, self._on_judged)
            self._doing = "refining"
            self._send(Progressed(self._doing, View(quick, thread)))
        self._send(Progressed("", View(opening.diagnose(transcript, self._on_judged), thread)))

    def _send(self, message: Message) -> None:
        if not self._stop.is_set():
            self._post(message)

    def _on_notice(self, text: str) -> None:
        self._send(Noticed(text))

    def _read(self, loading: Loading) -> Transcript:
        while loading.advance():
            if self._is_due():
                began = time.monotonic()
                view = View(Diagnosis(self._opening.with_window(loading.snapshot())))
                self._send(Progressed(f"reading {loading.progress:.0%}", view))
                self._next_report += (time.monotonic() - began) * _PAUSE_PER_SNAPSHOT_SECOND
        return self._opening.with_window(loading.snapshot())

    def _on_judged(self, share: float) -> None:
        if self._is_due():
            self._send(Progressed(f"{self._doing} {share:.0%}"))

    def _is_due(self) -> bool:
        if (now := time.monotonic()) < self._next_report:
            return False
        if self._stop.is_set():
            raise _Cancelled
        self._next_report = now + _SHORTEST_PAUSE
        return True
