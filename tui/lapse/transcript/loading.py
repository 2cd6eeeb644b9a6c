"""Opens a transcript of any format, all at once or a step at a time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lapse.errors import LapseError
from lapse.transcript.builder import TranscriptBuilder
from lapse.transcript.formats import choose_format
from lapse.transcript.formats.base import Reader
from lapse.transcript.input import Input
from lapse.transcript.model import Damage, Transcript


class Loading:
    """A transcript being read: its own file first, then those of its subagents."""

    def __init__(self, path: Path, format_name: str | None = None) -> None:
        if path.is_dir():
            raise LapseError("is a folder, not a transcript", path)
        data = Input(path)
        chosen = choose_format(data, format_name)
        self._built = TranscriptBuilder(path, data.name, chosen.name, chosen.agent)
        self._readers = [chosen.reader(data, self._built, self._built.main)]
        self._current = 0

    @property
    def progress(self) -> float:
        """How much of the transcript's own file has been read, from 0 to 1."""
        return self._readers[0].progress

    def advance(self) -> bool:
        """Reads a little, and says whether there is more. After the end, it looks for what was added."""
        reader = self._readers[self._current]
        if not self._step(reader):
            self._readers.extend(reader.companions())
            self._current = (self._current + 1) % len(self._readers)
            return self._current != 0
        return True

    def finish(self) -> Transcript:
        with collector_paused():
            while self.advance():
                pass
            return self.snapshot()

    def snapshot(self) -> Transcript:
        return self._built.snapshot(reader.unfinished for reader in self._readers if reader.unfinished)

    def _step(self, reader: Reader) -> bool:
        try:
            return reader.advance()
        except LapseError as error:
            if reader is self._readers[0]:
                raise
            self._built.damage.append(
                Damage("unreadable-file", str(error.path), error.line or 1, error.cause)
            )
            return False


def load(path: Path, format_name: str | None = None) -> Transcript:
    return Loading(path, format_name).finish()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading makes many lasting objects and no cycles, so the cycle collector would only rescan them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
