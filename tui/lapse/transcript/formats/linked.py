"""Reads a format whose records name their parents, and finds those that were written too late."""

from collections import defaultdict
from collections.abc import Container
from typing import Any, ClassVar, NamedTuple, TypedDict

from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Place
from lapse.transcript.formats.base import JsonSource, LineReader
from lapse.transcript.formats.document import JsonDocument
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import JsonLines, Record, encode

# How far to look for a record that healthy files often lack, such as the result of an interrupted call.
_NEAR_BYTES = 1 << 20
# Searching the bytes for one id is far quicker than indexing them, but an index serves every id.
_MOST_SEARCHES = 4


class LinkKeys(NamedTuple):
    id: str
    parent: str
    follows: str = ""
    """Where a record that has no parent names the one that it comes after."""


class _Links(NamedTuple):
    place: Place
    parent: str
    follows: str


class Lookahead:
    """An index of the links ahead of a reader, built only as far as a question needs.

    In each method, `at` is the record that the reader has reached in the file.
    """

    def __init__(self, data: Input, source: JsonSource, keys: LinkKeys) -> None:
        self._input, self._source, self._keys = data, source, keys
        self._lines: JsonLines | None = None
        self._by_id: dict[str, _Links] = {}
        self._children: defaultdict[str, list[Place]] = defaultdict(list)
        self._is_array = False
        self._searches = 0
        self._unwritten: dict[str, int] = {}
        """Each id that was sought up to the end of the file, and where that end was."""

    def ancestors(self, record: Record, at: Place, read: Container[str]) -> list[Place]:
        """The later records that lead up to this one and are not yet `read`, oldest first."""
        path: list[Place] = []
        seen = {fields.text(record.get(self._keys.id))}
        links = self._links_of(record, at)
        # A `follows` link counts only if it leads back to what was read: a fork's leads to its own copies.
        by_parents: int | None = None
        while (wanted := links.parent or links.follows) and wanted not in read:
            if not links.parent and by_parents is None:
                by_parents = len(path)
            if wanted in seen:  # A cycle has no oldest record, so the file's order stands.
                del path[by_parents or 0 :]
                break
            seen.add(wanted)
            found = self._find(wanted, at, anywhere=bool(links.parent))
            if found is None:
                path = path[:by_parents]
                break
            links = found
            path.append(links.place)
        return path[::-1]

    def children(self, record_id: str, at: Place) -> list[Place]:
        """The later records, not far off, that name this one as their parent."""
        while self._index_more(at, anywhere=False):
            pass
        self._note_if_unwritten(record_id)
        return [place for place in self._children.get(record_id, ()) if place.key > at.key]

    def was_overtaken(self) -> bool:
        """Whether the file has grown by a record that was sought before it was written."""
        try:
            size = self._input.size()
            if any(self._is_named(record_id, end) for record_id, end in self._unwritten.items()):
                return True
        except LapseError:
            return True
        self._unwritten = dict.fromkeys(self._unwritten, size)
        return False

    def _find(self, record_id: str, at: Place, anywhere: bool) -> _Links | None:
        while record_id not in self._by_id and self._index_more(at, anywhere=False):
            pass
        if anywhere and record_id not in self._by_id and self._may_be_further(record_id):
            while record_id not in self._by_id and self._index_more(at, anywhere=True):
                pass
        if record_id not in self._by_id:
            self._note_if_unwritten(record_id)
        return self._by_id.get(record_id)

    def _may_be_further(self, record_id: str) -> bool:
        if self._lines is None or self._lines.at_end or self._searches == _MOST_SEARCHES:
            return True
        self._searches += 1
        size = self._input.size()
        if self._is_named(record_id, self._lines.offset):
            return True
        self._unwritten.setdefault(record_id, size)
        return False

    def _note_if_unwritten(self, record_id: str) -> None:
        if self._lines and self._lines.at_end:
            self._unwritten.setdefault(record_id, self._lines.offset)

    def _is_named(self, record_id: str, start: int) -> bool:
        """Whether the id stands anywhere in the bytes from about this offset on."""
        name, tail = encode(record_id).encode(), b""
        for block in self._input.blocks(max(0, start - len(name) + 1)):
            if name in block or name in tail + block[: len(name)]:
                return True
            tail = block[-len(name) :]
        return False

    def _index_more(self, at: Place, anywhere: bool) -> bool:
        """Indexes one more block, and says whether there was one within reach."""
        if self._lines is None and not self._is_array and FileHead(self._input).is_array:
            self._is_array = True
            for record, place in JsonDocument(self._input, lambda _: None).records(None, self._source):
                self._index(record, place)
            return True
        if self._is_array:
            return False
        if self._lines is None or self._lines.offset <= at.key:
            self._lines = self._start_at(at)
        start = self._lines.offset
        if not anywhere and start > at.key + at.length + _NEAR_BYTES:
            return False
        for record, place in self._lines.records():
            self._index(record, place)
        return self._lines.offset > start

    def _start_at(self, at: Place) -> JsonLines:
        """The reader has passed all that was indexed."""
        self._by_id.clear()
        self._children.clear()
        shape = TypedDict("shape", dict.fromkeys(self._keys, Any), total=False)  # type: ignore[misc]
        lines = JsonLines(self._input, self._source, shape, lambda _: None)
        lines.offset, lines.line = at.key, at.line - 1
        return lines

    def _index(self, record: Record, place: Place) -> None:
        record_id = fields.text(record.get(self._keys.id))
        if record_id and record_id not in self._by_id:
            links = self._by_id[record_id] = self._links_of(record, place)
            self._children[links.parent].append(place)

    def _links_of(self, record: Record, place: Place) -> _Links:
        follows = fields.text(record.get(self._keys.follows)) if self._keys.follows else ""
        return _Links(place, fields.text(record.get(self._keys.parent)), follows)


class LinkedReader(LineReader):
    """It can read a record ahead of its place. `read` must pass over that record when it comes again."""

    keys: ClassVar[LinkKeys]

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._ahead = Lookahead(data, self.source, self.keys)
        self._waiting: Place | None = None
        """The record that the file has reached, while later ones are read before it."""
        self.taken: set[int] = set()
        """The offsets of the records that were read ahead."""

    def read_ancestors(self, record: Record, place: Place, known: Container[str]) -> None:
        """Reads the later records that lead up to this one. `known` holds the ids of all that were read."""
        if self._waiting is None:  # Otherwise this is one of them, and the oldest came first.
            for later in self._ahead.ancestors(record, place, known):
                self.read_ahead(later, place)

    def later_children(self, record_id: str, place: Place) -> list[Place]:
        return self._ahead.children(record_id, self._waiting or place)

    def read_ahead(self, later: Place, place: Place) -> None:
        """Reads a later record before the one at `place`."""
        outer, at = self._waiting, self._waiting or place
        if later.key <= at.key or later.key in self.taken:
            return
        self._waiting = at
        self.read(fields.mapping(self.source.record(later)), later)
        self._waiting = outer
        self.taken.add(later.key)
        self.read_early.setdefault(at.key, []).append(later)

    def can_go_on(self) -> bool:
        if self.input.in_place and self._ahead.was_overtaken():
            return False
        return super().can_go_on()
