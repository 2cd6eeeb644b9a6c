"""Opens a transcript of any format, all at once or a step at a time."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lapse.errors import LapseError
from lapse.registry import blaming
from lapse.transcript.builder import TranscriptBuilder
from lapse.transcript.formats import choose_format, open_reader
from lapse.transcript.formats.base import Reader
from lapse.transcript.input import Input
from lapse.transcript.model import Transcript


class Loading:
    """A transcript being read: its own file first, then those of its subagents."""

    def __init__(self, path: Path, format_name: str | None = None) -> None:
        if os.path.isdir(path):  # noqa: PTH112 (pathlib raises for a name that is too long)
            raise LapseError("is a folder, not a transcript", path)
        data = Input(*split_session(path))
        with _within_memory(data.name):
            chosen = choose_format(data, format_name)
        self._format = chosen
        self._format_was_named = bool(format_name)
        self._built = TranscriptBuilder(path, data.name, chosen.name, chosen.title)
        self._readers = [open_reader(chosen, data, self._built)]
        self._current = 0
        self._input = data

    @property
    def progress(self) -> float:
        """How much of the transcript's own file has been read, from 0 to 1."""
        return self._readers[0].progress

    def advance(self) -> bool:
        """Reads a little, and says whether there is more. After the end, it looks for what was added."""
        reader = self._readers[self._current]
        if not self._step(reader):
            if self._current == 0:
                self._check_that_request_was_met()
            self._readers.extend(reader.companions())
            self._current = (self._current + 1) % len(self._readers)
            return self._current != 0
        return True

    @property
    def file(self) -> str:
        return self._input.name

    def can_go_on(self) -> bool:
        """Whether each file has at most grown since it was read, so that `advance` gives the truth."""
        return all(reader.can_go_on() for reader in self._readers)

    def finish(self) -> Transcript:
        with collector_paused():
            while self.advance():
                pass
            return self.snapshot()

    def snapshot(self) -> Transcript:
        return self._built.snapshot(reader.unfinished for reader in self._readers if reader.unfinished)

    def _check_that_request_was_met(self) -> None:
        """Raises if the file lacks the format or the session that the user named."""
        built, session = self._built, self._input.session
        is_empty = not any(thread.turns or thread.history for thread in built.threads.values())
        if self._format_was_named and is_empty and not built.session_id:
            cause = f"nothing in it is in the format {built.format}; without --format, Lapse detects it"
            raise LapseError(cause, self._input.name)
        if session and session != built.session_id:
            raise LapseError(f"it holds no session {session!r}", self._input.name)

    def _step(self, reader: Reader) -> bool:
        try:
            with blaming(self._format, reader.input.name), _within_memory(reader.input.name):
                return reader.advance()
        except LapseError as error:
            if reader is self._readers[0]:
                raise
            self._built.report_unreadable(error)
            return False


def split_session(path: Path) -> tuple[Path, str]:
    """Splits `FILE#SESSION`, which names one session in a database, unless a file has that very name."""
    file, mark, session = str(path).rpartition("#")
    if mark and os.path.isfile(file) and not os.path.lexists(path):  # noqa: PTH113 (as above)
        return Path(file), session
    return path, ""


def load(path: Path, format_name: str | None = None) -> Transcript:
    return Loading(path, format_name).finish()


@contextmanager
def _within_memory(file: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise LapseError("there is not enough memory to read it", file) from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turns the cycle collector off within the block."""
    # Reading makes many lasting objects and no cycles, so the cycle collector would only rescan them.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
