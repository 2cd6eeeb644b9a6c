"""Passes over the records of a copy, and writes only those that changed, in the file's own style."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

from lapse.diagnosis.repair.working_copy import Splice, WorkingCopy
from lapse.transcript.entry import Place
from lapse.transcript.formats.document import DocumentReader, JsonDocument
from lapse.transcript.jsonl import JsonLines, Record, decode
from lapse.transcript.mender import Mender, Slot

Placed = tuple[Place, Slot]

_SPACED = re.compile(rb'\s*\{\s*"[^"]*": ')
_END_OF_LINE = re.compile(rb"[ \t\r\0]*\n?")
_INDENT = re.compile(rb"\n([ \t]*)")
_MOST_PADDING = 256


def is_document(copy: WorkingCopy) -> bool:
    return isinstance(copy.reader, DocumentReader)


def records_of(copy: WorkingCopy, mender: Mender) -> Iterator[tuple[Record, Place]]:
    if is_document(copy):
        document = JsonDocument(copy.data, lambda _: None)
        yield from document.records(None if document.is_list else mender.list_key)
        return
    lines = JsonLines(copy.data, None, Record, lambda _: None)
    while not lines.at_end:
        yield from lines.records()


def followed(copy: WorkingCopy, mender: Mender, slot_of: Callable[[Record, Place], Slot]) -> Iterator[Placed]:
    """Yields each record's slot, in file order. The mender sees them as the reader did: parents first."""
    early: dict[int, Slot] = {}
    for record, place in records_of(copy, mender):
        if place.key in early:
            yield place, early.pop(place.key)
            continue
        for later in copy.reader.read_early.get(place.key, ()):
            early[later.key] = slot_of(decode(copy.data.read(later.key, later.length)), later)
            mender.follow(early[later.key])
        slot = slot_of(record, place)
        mender.follow(slot)
        yield place, slot


def splices_for(copy: WorkingCopy, slots: Iterable[Placed]) -> Iterator[Splice]:
    if is_document(copy):
        return _in_list(copy, list(slots))
    return _in_lines(copy, slots)


def _in_lines(copy: WorkingCopy, slots: Iterable[Placed]) -> Iterator[Splice]:
    for place, slot in slots:
        if slot.touched:
            end = place.key + place.length
            padding = _END_OF_LINE.match(copy.data.read(end, _MOST_PADDING))
            old = copy.data.read(place.key, place.length + (padding.end() if padding else 0))
            newline = b"\r\n" if old.endswith(b"\r\n") else b"\n"
            texts = _texts(slot, old.removesuffix(newline), _indents(copy, place))
            new = b"".join(text + newline for text in texts)
            yield Splice(place.key, place.key + len(old), new)


def _in_list(copy: WorkingCopy, slots: list[Placed]) -> Iterator[Splice]:
    """Yields the splices for records that are the elements of one JSON list."""
    # A dropped element takes a comma with it: the one before it, unless it would then stand first.
    last_end, any_kept = 0, False
    for number, (place, slot) in enumerate(slots):
        start, end = place.key, place.key + place.length
        if not slot.records and any_kept:
            yield Splice(last_end, end, b"")
        elif not slot.records:
            yield Splice(start, slots[number + 1][0].key if number + 1 < len(slots) else end, b"")
        elif slot.touched:
            before = copy.data.read(max(0, start - _MOST_PADDING), min(start, _MOST_PADDING))
            comma = b"," + before[len(before.rstrip()) :]
            texts = _texts(slot, copy.data.read(start, place.length), _indents(copy, place))
            yield Splice(start, end, comma.join(texts))
        last_end, any_kept = end, any_kept or bool(slot.records)


def _indents(copy: WorkingCopy, place: Place) -> tuple[str, str] | None:
    """Returns the margin and the step of a record that is laid out over several lines."""
    found = [indent.decode() for indent in _INDENT.findall(copy.data.read(place.key, place.length))]
    return (found[-1], found[0].removeprefix(found[-1])) if found else None


def _texts(slot: Slot, old: bytes, indents: tuple[str, str] | None = None) -> list[bytes]:
    return [
        old if record is slot.record and not slot.changed else encoded_like(old, record, indents)
        for record in slot.records
    ]


def encoded_like(old: bytes, record: Record, indents: tuple[str, str] | None = None) -> bytes:
    """Encodes a record with the spacing and the escapes of the text that it replaces."""
    margin, step = indents or ("", None)
    separators = None if _SPACED.match(old) else (",", ":")
    text = json.dumps(record, ensure_ascii=old.isascii(), indent=step, separators=separators)
    return text.replace("\n", f"\n{margin}").encode("utf-8", "backslashreplace")
