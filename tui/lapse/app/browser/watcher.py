"""Keeps up with the folders: finds new and changed sessions, and reads those on screen first."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from threading import Event
from time import monotonic

from msgspec.structs import replace

from lapse.catalog.finding import Session, Survey, survey
from lapse.catalog.summary import Summary
from lapse.diagnosis.open_options import OpenOptions
from lapse.registry import plugin_agents

News = Survey | Summary

POLL_SECONDS = 1.0
_LONGEST_REST_SECONDS = 20.0
_REST_PER_SECOND_OF_WORK = 20
# A change of course starts new worker processes, so scrolling must not cause one at every row.
_STEADY_SECONDS = 2.0


class Watcher:
    def __init__(self, folder: Path | None, options: OpenOptions) -> None:
        self._folder = folder
        # A notice on standard error would land on the screen. An opened session gives its own.
        silent = replace(options.judging, on_notice=lambda _: None)
        # A row tells of suggested rules only if the user asked for them, so no others are worked out.
        self._options = replace(options, judging=silent, suggest=options.answers_suggestions)
        # The first paint does not wait for other packages' agents. The first poll brings their sessions.
        self.found = survey(folder, plugins=False)
        self.on_screen: frozenset[Path] = frozenset()
        """The screen replaces this, while a poll reads it from another thread."""
        self._stamps: dict[Path, str] = {}
        self._rests_until = 0.0
        self._must_recheck = False

    @property
    def is_due(self) -> bool:
        return self._must_recheck or monotonic() >= self._rests_until

    def recheck_all(self) -> None:
        """Makes the next poll read every session again, since a ledger may have changed."""
        self._must_recheck = True

    def poll(self, stop: Event) -> Iterator[News]:
        """Yields what has changed, at a `stat` for each file. It then rests in proportion to what it took."""
        began, is_first = monotonic(), not self._rests_until
        if self._must_recheck:
            self._must_recheck, self._stamps = False, {}
        try:
            may_differ = not is_first or plugin_agents()
            found = survey(self._folder) if may_differ else self.found
            if found != self.found:
                self.found = found
                yield found
            changed = {
                each.path: each for each in found.sessions if self._stamps.get(each.path) != each.stamp
            }
            while changed and not stop.is_set():
                for summary in self._read(list(changed.values()), stop):
                    self._stamps[summary.path] = changed.pop(summary.path).stamp
                    yield summary
        finally:
            work = 0 if is_first else monotonic() - began
            self._rests_until = monotonic() + min(work * _REST_PER_SECOND_OF_WORK, _LONGEST_REST_SECONDS)

    def _read(self, sessions: list[Session], stop: Event) -> Iterator[Summary]:
        """Reads those on screen first. It ends early if the user has gone on to rows that are still blank."""
        from lapse.catalog.scanning import scan

        favoured, began = self.on_screen, monotonic()
        sessions.sort(key=lambda session: session.path not in favoured)
        with closing(scan(sessions, self._options, stop)) as summaries:
            for summary in summaries:
                yield summary
                is_steady = monotonic() - began < _STEADY_SECONDS
                if not is_steady and any(path not in self._stamps for path in self.on_screen - favoured):
                    return
