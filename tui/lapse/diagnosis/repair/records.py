"""Passes over the records of a draft, and writes only those that changed, in the file's own style."""

import json
import re
from collections.abc import Iterable, Iterator

from lapse.diagnosis.repair.draft import Draft, Splice
from lapse.transcript.entry import Place
from lapse.transcript.formats.document import Document, DocumentReader
from lapse.transcript.formats.mending import Mender, Slot
from lapse.transcript.jsonl import JsonLines, Record

Placed = tuple[Place, Slot]

_SPACED = re.compile(rb'\s*\{\s*"[^"]*": ')
_END_OF_LINE = re.compile(rb"[ \t\r\0]*\n?")
_INDENT = re.compile(rb"\n([ \t]*)")
_MOST_PADDING = 256


def is_document(draft: Draft) -> bool:
    return isinstance(draft.reader, DocumentReader)


def records_of(draft: Draft, mender: Mender) -> Iterator[tuple[Record, Place]]:
    if is_document(draft):
        document = Document(draft.data, lambda _: None)
        yield from document.records(None if document.is_list else mender.list_key)
        return
    lines = JsonLines(draft.data, None, Record, lambda _: None)
    while not lines.at_end:
        yield from lines.records()


def splices_for(draft: Draft, slots: Iterable[Placed]) -> Iterator[Splice]:
    return _in_list(draft, list(slots)) if is_document(draft) else _in_lines(draft, slots)


def _in_lines(draft: Draft, slots: Iterable[Placed]) -> Iterator[Splice]:
    for place, slot in slots:
        if slot.touched:
            end = place.key + place.length
            padding = _END_OF_LINE.match(draft.data.read(end, _MOST_PADDING))
            old = draft.data.read(place.key, place.length + (padding.end() if padding else 0))
            newline = b"\r\n" if old.endswith(b"\r\n") else b"\n"
            new = b"".join(text + newline for text in _texts(slot, old.removesuffix(newline)))
            yield Splice(place.key, place.key + len(old), new)


def _in_list(draft: Draft, slots: list[Placed]) -> Iterator[Splice]:
    """A dropped element takes a comma with it: the one before it, unless it would then stand first."""
    last_end, any_kept = 0, False
    for number, (place, slot) in enumerate(slots):
        start, end = place.key, place.key + place.length
        if not slot.records and any_kept:
            yield Splice(last_end, end, b"")
        elif not slot.records:
            yield Splice(start, slots[number + 1][0].key if number + 1 < len(slots) else end, b"")
        elif slot.touched:
            before = draft.data.read(max(0, start - _MOST_PADDING), min(start, _MOST_PADDING))
            comma = b"," + before[len(before.rstrip()) :]
            yield Splice(
                start,
                end,
                comma.join(_texts(slot, draft.data.read(start, place.length), _indents(draft, place))),
            )
        last_end, any_kept = end, any_kept or bool(slot.records)


def _indents(draft: Draft, place: Place) -> tuple[str, str] | None:
    """The margin and the step of an element that is laid out over several lines."""
    found = [indent.decode() for indent in _INDENT.findall(draft.data.read(place.key, place.length))]
    return (found[-1], found[0].removeprefix(found[-1])) if found else None


def _texts(slot: Slot, old: bytes, indents: tuple[str, str] | None = None) -> list[bytes]:
    return [
        old if record is slot.record and not slot.changed else encoded_like(old, record, indents)
        for record in slot.records
    ]


def encoded_like(old: bytes, record: Record, indents: tuple[str, str] | None = None) -> bytes:
    margin, step = indents or ("", None)
    separators = None if _SPACED.match(old) else (",", ":")
    text = json.dumps(record, ensure_ascii=old.isascii(), indent=step, separators=separators)
    return text.replace("\n", f"\n{margin}").encode("utf-8", "backslashreplace")
