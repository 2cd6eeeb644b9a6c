"""A working copy of a transcript, which is never changed: splicing it gives the next one."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lapse.diagnosis.audit import audit
from lapse.diagnosis.result import Finding
from lapse.errors import LapseError
from lapse.transcript.builder import TranscriptBuilder
from lapse.transcript.formats import format_named, is_stream, open_reader
from lapse.transcript.formats.base import Reader
from lapse.transcript.input import STANDARD_INPUT, Input
from lapse.transcript.loading import collector_paused
from lapse.transcript.model import Transcript


class Splice(NamedTuple):
    start: int
    end: int
    data: bytes


class _Shift(NamedTuple):
    """The first and last line of a splice, after it and before it."""

    first: int
    last: int
    old_first: int
    old_last: int


class _InputUnderName(Input):
    """Data in a temporary file that goes by the original's name, so that it reads as the original does."""

    def __init__(self, path: Path, blocks: Iterator[bytes]) -> None:
        self._content = blocks
        super().__init__(path)

    def _prepare(self) -> None:
        self._keep(self._content)


class WorkingCopy:
    def __init__(self, path: Path, format_name: str, blocks: Iterator[bytes]) -> None:
        # Entries refer to the data, and the collector does not see them. A cycle would keep its file open.
        self.data = _InputUnderName(path, blocks)
        self.path, self.name, self.format_name = path, self.data.name, format_name
        self._shifts: list[list[_Shift]] = []

    @property
    def reader(self) -> Reader:
        return self._reading[0]

    @property
    def transcript(self) -> Transcript:
        """The transcript in this file alone, without its subagents' files."""
        return self._reading[1]

    @cached_property
    def findings(self) -> list[Finding]:
        return audit(self.transcript)

    @cached_property
    def _reading(self) -> tuple[Reader, Transcript]:
        chosen = format_named(self.format_name)
        built = TranscriptBuilder(self.path, self.name, chosen.name, chosen.title)
        reader = open_reader(chosen, self.data, built)
        with collector_paused():
            while reader.advance():
                pass
        return reader, built.snapshot(filter(None, [reader.unfinished]))

    def lines(self) -> Iterator[tuple[int, int, bytes]]:
        """Yields the number, offset and bytes of each line, with its line feed."""
        number, offset, opening = 1, 0, list[bytes]()
        for block in self.data.blocks():
            *ends, rest = block.split(b"\n")
            for end in ends:
                line = b"".join([*opening, end, b"\n"])
                yield number, offset, line
                number, offset, opening = number + 1, offset + len(line), []
            opening.append(rest)
        if any(opening):
            yield number, offset, b"".join(opening)

    def spliced(self, splices: Iterable[Splice]) -> "WorkingCopy | None":
        """Returns a copy with these splices, which come in order. None if there are none."""
        shifts: list[_Shift] = []
        copy = WorkingCopy(self.path, self.format_name, self._spliced_blocks(splices, shifts))
        copy._shifts = [shifts, *self._shifts]
        return copy if shifts else None

    def original_line(self, line: int) -> int:
        """Traces a line of this copy back through each round of splices."""
        for shifts in self._shifts:
            found = bisect_right(shifts, line, key=lambda shift: shift.first)
            if found:
                shift = shifts[found - 1]
                line = shift.old_first if line < shift.last else shift.old_last + line - shift.last
        return line

    def _spliced_blocks(self, splices: Iterable[Splice], shifts: list[_Shift]) -> Iterator[bytes]:
        position, line, old_line = 0, 1, 1
        for start, end, data in splices:
            for block in self.data.blocks(position, start):
                passed = block.count(b"\n")
                line, old_line = line + passed, old_line + passed
                yield block
            removed = sum(block.count(b"\n") for block in self.data.blocks(start, end))
            shifts.append(_Shift(line, line + data.count(b"\n"), old_line, old_line + removed))
            position, line, old_line = end, shifts[-1].last, shifts[-1].old_last
            yield data
        if shifts:
            yield from self.data.blocks(position)


def copy_of(transcript: Transcript) -> WorkingCopy:
    """Takes a snapshot of the transcript's file, which its agent may still be writing."""
    if transcript.path != STANDARD_INPUT and not transcript.path.exists():
        raise LapseError("has been moved or deleted since it was opened", transcript.path)
    data = Input(transcript.path) if transcript.path.is_file() else None
    if data is None or data.is_database:
        cause = "only a file of JSON can be repaired, not a pipe or a database; export the session to one"
        raise LapseError(cause, transcript.main.file)
    if is_stream(format_named(transcript.format), data):
        cause = "no agent resumes the output of a headless run; repair the session's own file"
        raise LapseError(cause, transcript.main.file)
    return WorkingCopy(transcript.path, transcript.format, data.blocks())
