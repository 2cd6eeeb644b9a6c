"""The base of all readers, and the one that every line-based format extends."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from sys import getsizeof
from typing import Any, ClassVar

from lapse.errors import LapseError
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Place
from lapse.transcript.input import Input
from lapse.transcript.jsonl import JsonLines, Record, decode
from lapse.transcript.model import AuditCode, Damage

# Text stays in memory while it is a modest share of what was read. The rest loads again on demand.
_ALWAYS_HELD_CHARACTERS = 200
_HELD_BYTES = 4 << 20
_HELD_SHARE = 0.4


class Reader(ABC):
    """Turns one file into operations on a thread's context. It can go on where it stopped."""

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        self.input, self.transcript, self.thread = data, transcript, thread
        self.read_early: dict[int, list[Place]] = {}
        """By the offset of a record, the later ones that had to be read before it."""

    @abstractmethod
    def advance(self) -> bool:
        """Reads a little, and says whether there is more."""

    @property
    @abstractmethod
    def progress(self) -> float: ...

    @property
    def unfinished(self) -> Damage | None:
        """A half-written end, which the next `advance` may find finished."""
        return None

    def can_go_on(self) -> bool:
        """Whether what was read still stands. A pipe cannot be read again, so nothing can have changed it."""
        return not self.input.path.is_file()

    def companions(self) -> Iterable["Reader"]:
        """Readers for further files that belong to this one, such as its subagents'. Each is given once."""
        return ()

    def report(self, code: AuditCode, line: int, message: str) -> None:
        self.transcript.damage.append(Damage(code, self.input.name, line, message))

    def report_missing_parent(self, line: int) -> None:
        message = "this record's parent is not in the file"
        self.transcript.damage.append(
            Damage(AuditCode.BROKEN_CHAIN, self.input.name, line, message, cuts_history=True)
        )


class JsonSource:
    """Produces records again from their byte ranges, and their entries by the format's own function."""

    def __init__(self, data: Input, entries_in: Callable[[Record], list[Entry]]) -> None:
        self._input, self._entries_in = data, entries_in
        self._last: tuple[Place | None, list[Entry]] = (None, [])
        self._held_bytes = 0

    @property
    def name(self) -> str:
        return self._input.name

    def record(self, place: Place) -> Any:
        try:
            return decode(self._input.read(place.key, place.length))
        except (LapseError, ValueError):
            return None

    def entries(self, place: Place) -> list[Entry]:
        last_place, entries = self._last
        if place is not last_place:
            record = self.record(place)
            entries = self._entries_in(record) if isinstance(record, dict) else []
            self._last = (place, entries)
        return entries

    def take(self, record: Record, place: Place) -> list[Entry]:
        """The record's entries, each with its locator."""
        entries = self._entries_in(record)
        for part, entry in enumerate(entries):
            entry.place, entry.part = place, part
            if entry.size > _ALWAYS_HELD_CHARACTERS:
                if self._held_bytes > _HELD_BYTES + place.key * _HELD_SHARE:
                    entry.release_text()
                else:
                    self._held_bytes += getsizeof(entry.text) * (2 if entry.actions else 1)
        return entries


class LineReader(Reader):
    """A reader of JSONL. A format says what entries a record holds, and what it does to the context."""

    shape: ClassVar[Any] = Record
    """A TypedDict of the keys that the format needs makes the decoder skip all others."""

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self.source = JsonSource(data, self.entries_in)
        self._lines = JsonLines(data, self.source, self.shape, transcript.damage.append)

    @staticmethod
    @abstractmethod
    def entries_in(record: Record, /) -> list[Entry]:
        """Depends on the record alone, since it is also how text loads again."""

    @abstractmethod
    def read(self, record: Record, place: Place) -> None: ...

    def advance(self) -> bool:
        read = self.read
        for record, place in self._lines.records():
            read(record, place)
        return not self._lines.at_end

    @property
    def progress(self) -> float:
        return min(1.0, self._lines.offset / (self.input.size() or 1))

    @property
    def unfinished(self) -> Damage | None:
        return self._lines.unfinished

    def can_go_on(self) -> bool:
        return self._lines.still_stands() if self.input.in_place else super().can_go_on()
