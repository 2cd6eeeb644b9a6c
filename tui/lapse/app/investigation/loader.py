"""Reads and judges in a worker, and posts finished views as it goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from msgspec.structs import replace
from textual.message import Message

from lapse.app.investigation.view import View
from lapse.diagnosis.following import Follower
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.rules.judges import Judging
from lapse.transcript.loading import Loading, collector_paused
from lapse.transcript.model import Transcript

_SHORTEST_PAUSE = 0.15
# A snapshot costs more as the transcript grows, so they are spaced to take a fixed share of the time.
_PAUSE_PER_SNAPSHOT_SECOND = 8


@dataclass
class LoadProgressed(Message):
    status: str
    view: View | None = None


@dataclass
class LoadNoticed(Message):
    text: str


@dataclass
class LoadFailed(Message):
    error: LapseError


class _Cancelled(Exception):
    pass


class BackgroundLoader:
    """Reads, judges by text, and then judges with the better judge if there is one."""

    def __init__(self, open_options: OpenOptions, post: Callable[[Message], object]) -> None:
        self._post, self._stop = post, Event()
        # No pass sends anything to an agent. Only the key that asks it does.
        judging = replace(
            open_options.judging, on_notice=self._on_notice, stop=self._stop, confirm=lambda _: False
        )
        self._open_options = replace(open_options, judging=judging)
        self._next_report = 0.0
        self._doing = "judging"

    def stop(self) -> None:
        self._stop.set()

    def load(self, loading: Loading) -> None:
        """Runs the first pass, in which the chart fills in as the file is read."""
        with self._pass():
            transcript = self._read(loading)
            thread = transcript.thread(self._open_options.thread)
            self._send(LoadProgressed("judging", View(Diagnosis(transcript), thread.id)))
            self._judge(transcript, quickly_first=True)

    def update(self, follower: Follower) -> None:
        """Runs a later pass. The verdicts on screen stay until there are new ones."""
        with self._pass():
            self._judge(self._open_options.with_window(follower.catch_up()), quickly_first=False)

    @contextmanager
    def _pass(self) -> Iterator[None]:
        try:
            with collector_paused():
                yield
        except LapseError as error:
            self._send(LoadFailed(error))
        except _Cancelled:
            pass

    def _judge(self, transcript: Transcript, *, quickly_first: bool) -> None:
        open_options, thread = self._open_options, transcript.thread(self._open_options.thread).id
        if quickly_first and not open_options.judging.is_text_alone:
            quick = replace(open_options, judging=Judging("text")).diagnose(transcript, self._on_judged)
            self._doing = "refining"
            self._send(LoadProgressed(self._doing, View(quick, thread)))
        self._send(LoadProgressed("", View(open_options.diagnose(transcript, self._on_judged), thread)))

    def _send(self, message: Message) -> None:
        if not self._stop.is_set():
            self._post(message)

    def _on_notice(self, text: str) -> None:
        self._send(LoadNoticed(text))

    def _read(self, loading: Loading) -> Transcript:
        while loading.advance():
            if self._is_due():
                began = time.monotonic()
                view = View(Diagnosis(self._open_options.with_window(loading.snapshot())))
                self._send(LoadProgressed(f"reading {loading.progress:.0%}", view))
                self._next_report += (time.monotonic() - began) * _PAUSE_PER_SNAPSHOT_SECOND
        return self._open_options.with_window(loading.snapshot())

    def _on_judged(self, share: float) -> None:
        if self._is_due():
            self._send(LoadProgressed(f"{self._doing} {share:.0%}"))

    def _is_due(self) -> bool:
        """Says whether it is time to post progress. This is also where a stopped pass ends."""
        now = time.monotonic()
        if now < self._next_report:
            return False
        if self._stop.is_set():
            raise _Cancelled
        self._next_report = now + _SHORTEST_PAUSE
        return True
