"""Files that are one JSON document, on one line or many, and the reader that their formats extend."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator

from lapse.errors import LapseError
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Place, Source
from lapse.transcript.formats.base import LineReader, Reader
from lapse.transcript.formats.outline import Outline
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, decode_object
from lapse.transcript.model import AuditCode, Damage

MOST_DOCUMENT_BYTES = 1 << 30
_STEP_BYTES = 1 << 20


class JsonDocument(Outline):
    """A whole file, or with `within` one object in it. One that is cut off keeps what precedes the cut."""

    def __init__(self, data: Input, report: Callable[[Damage], None], within: Place | None = None) -> None:
        self._origin = within or Place(None, 1, 0, data.size())
        self._name, self._report = data.name, report
        if self._origin.length > MOST_DOCUMENT_BYTES:
            cause = f"the JSON document is larger than the limit of {MOST_DOCUMENT_BYTES >> 30} GiB"
            raise LapseError(cause, data.name)
        super().__init__(data.read(self._origin.key, self._origin.length))
        if self.fault:
            line = self._origin.line + self.content.count(b"\n", 0, self.fault.offset)
            if not self.fault.cut_off:
                raise LapseError(f"not one valid JSON document ({self.fault.cause})", data.name, line)
            report(
                Damage(AuditCode.TORN_LINE, data.name, line, "the document is cut off, so its end is missing")
            )

    def places(self, key: str | None, source: Source | None = None) -> Iterator[Place]:
        """Where each element of a top-level list is. The key None is a document that is itself a list."""
        line, counted = self._origin.line, 0
        for start, end in self.spans(key):
            line, counted = line + self.content.count(b"\n", counted, start), start
            yield Place(source, line, self._origin.key + start, end - start)

    def records(self, key: str | None, source: Source | None = None) -> Iterator[tuple[Record, Place]]:
        """The objects in a top-level list. Any other element is reported as damage."""
        if key in self.keys and not self.has_list(key) and not self.fault:
            self._skipped(self._origin.line, f"{key!r} is not a list")
        for place in self.places(key, source):
            start = place.key - self._origin.key
            if (record := decode_object(self.content[start : start + place.length])) is not None:
                yield record, place
            else:
                self._skipped(place.line, "this element is not a JSON object")

    def _skipped(self, line: int, cause: str) -> None:
        self._report(Damage(AuditCode.BAD_RECORD, self._name, line, f"{cause}, so it was skipped"))


class DocumentReader(Reader):
    """A reader written as one generator, which `advance` runs for about a megabyte at a time.

    A document is rewritten, not appended to, so this reader does not go on after the end.
    """

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._steps = self.steps()
        self._progress = 0.0

    @abstractmethod
    def steps(self) -> Iterator[Place]:
        """Reads everything, and yields the place of each record when it is done with it."""

    def document(self) -> JsonDocument:
        """Holds the file's bytes, so keep it no longer than `steps` runs."""
        return JsonDocument(self.input, self.transcript.damage.append)

    def progress_at(self, place: Place) -> float:
        return (place.key + place.length) / (self.input.size() or 1)

    def advance(self) -> bool:
        done = 0
        for place in self._steps:
            done += place.length
            if done >= _STEP_BYTES:
                self._progress = min(1.0, max(self._progress, self.progress_at(place)))
                return True
        self._progress = 1.0
        return False

    @property
    def progress(self) -> float:
        return self._progress


class ArrayReader(DocumentReader):
    """Hands a line format's reader its records out of one JSON array."""

    def __init__(self, reader: LineReader) -> None:
        super().__init__(reader.input, reader.transcript, reader.thread)
        self._reader, self.read_early = reader, reader.read_early

    def steps(self) -> Iterator[Place]:
        for record, place in self.document().records(None, self._reader.source):
            self._reader.read(record, place)
            yield place

    def companions(self) -> Iterable[Reader]:
        return self._reader.companions()
