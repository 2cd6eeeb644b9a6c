"""Runs a producer in a worker, and hands what it yields to the screen a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable
from threading import Event
from typing import Generic, TypeVar

from textual.widget import Widget

from lapse.errors import LapseError

ItemT = TypeVar("ItemT")

_BATCH_SECONDS = 0.1


class Feed(Generic[ItemT]):
    """Batches items, so that thousands cost a few redraws. `take` gets a last batch, maybe empty."""

    def __init__(
        self,
        screen: Widget,
        produce: Callable[[Event], Iterable[ItemT]],
        take: Callable[[list[ItemT]], None],
    ) -> None:
        self.is_running = True
        self.error: LapseError | None = None
        self._produce, self._take = produce, take
        self._items: deque[ItemT] = deque()
        self._stop = Event()
        self._worker = screen.run_worker(self._collect, thread=True)
        self._timer = screen.set_interval(_BATCH_SECONDS, self._deliver)

    def stop(self) -> None:
        """Stops the producer. Nothing is delivered after this."""
        self.is_running = False
        self._stop.set()
        self._timer.stop()

    def _collect(self) -> None:
        try:
            for item in self._produce(self._stop):
                self._items.append(item)
        except LapseError as error:
            self.error = error

    def _deliver(self) -> None:
        if not self.is_running:
            return
        if self._worker.is_finished:
            self.stop()
        if self._items or not self.is_running:
            self._take([self._items.popleft() for _ in range(len(self._items))])
