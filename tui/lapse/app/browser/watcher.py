"""Keeps up with the folders: finds new and changed sessions, and reads those on screen first."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from threading import Event
from time import monotonic

from lapse.catalog.finding import Session, find_sessions
from lapse.catalog.summary import Summary

News = list[Session] | Summary

POLL_SECONDS = 1.0
_LONGEST_REST_SECONDS = 20.0
_REST_PER_SECOND_OF_WORK = 20
# A change of course starts new worker processes, so scrolling must not cause one at every row.
_STEADY_SECONDS = 2.0


class Watcher:
    def __init__(self, folder: Path | None, ledger: Path | None) -> None:
        self._folder, self._ledger = folder, ledger
        self.sessions = find_sessions(folder)
        self.on_screen: frozenset[Path] = frozenset()
        """The screen replaces this, while a round reads it from another thread."""
        self._stamps: dict[Path, str] = {}
        self._rests_until = 0.0
        self._doubts_all = False

    @property
    def is_due(self) -> bool:
        return self._doubts_all or monotonic() >= self._rests_until

    def doubt_all(self) -> None:
        """A ledger may have changed, which only the cache can tell."""
        self._doubts_all = True

    def round(self, stop: Event) -> Iterator[News]:
        """With nothing changed, it costs a `stat` for each file. It rests in proportion to what it took."""
        began, is_first = monotonic(), not self._rests_until
        if self._doubts_all:
            self._doubts_all, self._stamps = False, {}
        try:
            if not is_first and (found := find_sessions(self._folder)) != self.sessions:
                self.sessions = found
                yield found
            changed = {each.path: each for each in self.sessions if self._stamps.get(each.path) != each.stamp}
            while changed and not stop.is_set():
                for summary in self._read(list(changed.values()), stop):
                    self._stamps[summary.path] = changed.pop(summary.path).stamp
                    yield summary
        finally:
            work = 0 if is_first else monotonic() - began
            self._rests_until = monotonic() + min(work * _REST_PER_SECOND_OF_WORK, _LONGEST_REST_SECONDS)

    def _read(self, sessions: list[Session], stop: Event) -> Iterator[Summary]:
        """Ends early if the user has gone on to rows that are still blank."""
        from lapse.catalog.scanning import scan

        favoured, began = self.on_screen, monotonic()
        sessions.sort(key=lambda session: session.path not in favoured)
        with closing(scan(sessions, self._ledger, stop)) as summaries:
            for summary in summaries:
                yield summary
                is_steady = monotonic() - began < _STEADY_SECONDS
                if not is_steady and any(path not in self._stamps for path in self.on_screen - favoured):
                    return
