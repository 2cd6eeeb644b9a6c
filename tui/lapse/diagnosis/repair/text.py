"""Repairs of the file's own text, which are the same in every format: characters, glued and torn lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from itertools import chain, pairwise

from lapse.diagnosis.repair.records import Placed, encoded_like, is_document, records_of, splices_for
from lapse.diagnosis.repair.result import RepairChange
from lapse.diagnosis.repair.truncated_json import completed, record_in
from lapse.diagnosis.repair.working_copy import Splice, WorkingCopy
from lapse.diagnosis.result import Finding
from lapse.transcript.entry import Place
from lapse.transcript.formats.document import JsonDocument
from lapse.transcript.jsonl import decode
from lapse.transcript.mender import Mender, Slot
from lapse.transcript.model import AuditCode

_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_PADDING = b" \t\r\n\0\x1a"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_DROPPED = "left out the torn record"
_RESTORED = "closed the torn record, which holds the user's words as far as they were written"


def mend_characters(
    copy: WorkingCopy, _: Mender, findings: list[Finding], log: list[RepairChange]
) -> Iterator[Splice]:
    """Replaces invalid characters, on every line, since a log can hold the same text many times."""
    not_utf8 = _lines(findings, AuditCode.INVALID_UTF8)
    if not (not_utf8 or _lines(findings, AuditCode.LONE_SURROGATE)):
        return
    for number, offset, old in copy.lines():
        line = old.decode("utf-8", "replace").encode() if number in not_utf8 else old
        if line != old:
            log.append(
                RepairChange(AuditCode.INVALID_UTF8, number, "replaced bytes that are not UTF-8 with U+FFFD")
            )
        new = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], line)
        if new != line:
            log.append(
                RepairChange(AuditCode.LONE_SURROGATE, number, "replaced half a surrogate pair with U+FFFD")
            )
        if new != old:
            yield Splice(offset, offset + len(old), new)


def join_lines(
    copy: WorkingCopy, _mender: Mender, findings: list[Finding], _log: list[RepairChange]
) -> Iterator[Splice]:
    """Puts a torn record that a formatter spread over many lines on one, where the later stages mend it."""
    torn = _lines(findings, AuditCode.TORN_LINE)
    if not torn or is_document(copy):
        return
    start, pieces = 0, list[bytes]()
    for number, offset, line in chain(copy.lines(), [(0, copy.data.size(), b"{")]):
        if pieces and (line.startswith(b"{") or pieces[-1].rstrip() == b"}"):
            if len(pieces) > 1:
                yield Splice(start, offset, b"".join(piece.strip() for piece in pieces) + b"\n")
            pieces = []
        if number in torn and line.rstrip() == b"{":
            start, pieces = offset, [line]
        elif pieces:
            pieces.append(line)


def remove_zeros(
    copy: WorkingCopy, _: Mender, findings: list[Finding], log: list[RepairChange]
) -> Iterator[Splice]:
    padded = _lines(findings, AuditCode.ZERO_BYTES)
    if not padded:
        return
    for number, offset, line in copy.lines():
        if number in padded:
            log.append(RepairChange(AuditCode.ZERO_BYTES, number, "removed the zero bytes"))
            rest = line.replace(b"\0", b"")
            yield Splice(offset, offset + len(line), rest if rest.strip() else b"")


def split_lines(
    copy: WorkingCopy, mender: Mender, findings: list[Finding], log: list[RepairChange]
) -> Iterator[Splice]:
    """Gives each record a line of its own, and each torn one too."""
    damaged = _lines(findings, AuditCode.GLUED_LINES) | _lines(findings, AuditCode.TORN_LINE)
    if not damaged or is_document(copy):
        return
    cuts = defaultdict[int, list[int]](list)
    for _, place in records_of(copy, mender):
        if place.line in damaged:
            cuts[place.line] += [place.key, place.key + place.length]
    for number, offset, line in copy.lines():
        if number in cuts:
            bounds = pairwise([offset, *cuts[number], offset + len(line)])
            pieces = [line[start - offset : end - offset] for start, end in bounds]
            pieces = [piece.strip(b"\r\n") for piece in pieces if piece.strip(_PADDING + _BYTE_ORDER_MARK)]
            newline = b"\r\n" if line.endswith(b"\r\n") else b"\n"
            if len(pieces) > 1:
                log.append(RepairChange(AuditCode.GLUED_LINES, number, f"split the line into {len(pieces)}"))
                yield Splice(offset, offset + len(line), newline.join(pieces) + newline)


def mend_tears(
    copy: WorkingCopy, mender: Mender, findings: list[Finding], log: list[RepairChange]
) -> Iterator[Splice]:
    """Closes each torn record that holds the user's words, and drops the others."""
    torn = _lines(findings, AuditCode.TORN_LINE)
    if not torn:
        return iter(())
    if is_document(copy):
        return _closed_document(copy, mender, min(torn), log)
    return splices_for(copy, _with_torn_records(copy, mender, torn, log))


def _with_torn_records(
    copy: WorkingCopy, mender: Mender, torn: set[int], log: list[RepairChange]
) -> Iterator[Placed]:
    whole = ((place, Slot(record)) for record, place in records_of(copy, mender))
    partial = ((place, None) for place in _torn_places(copy, torn))
    for place, found in merge(whole, partial, key=lambda placed: placed[0].key):
        slot = found or _salvage(copy, mender, copy.data.read(place.key, place.length), place.line, log)
        if not slot.dropped:
            mender.follow(slot)
        yield place, slot


def _torn_places(copy: WorkingCopy, torn: set[int]) -> list[Place]:
    """Returns the places of the torn records. A raw line feed in a text tears one into several lines."""
    places: list[Place] = []
    for number, offset, line in copy.lines():
        if number not in torn:
            continue
        length = len(line.removesuffix(b"\n"))
        if places and number - 1 in torn and not line.startswith(b'{"'):
            first = places.pop()
            number, offset, length = first.line, first.key, offset + length - first.key
        places.append(Place(None, number, offset, length))
    return places


def _salvage(copy: WorkingCopy, mender: Mender, truncated: bytes, line: int, log: list[RepairChange]) -> Slot:
    slot = Slot(record_in(truncated), changed=True)
    if mender.words_in(slot.record, copy.transcript):
        mender.restore(slot)
        log.append(RepairChange(AuditCode.TORN_LINE, line, _RESTORED))
    else:
        slot.dropped = True
        log.append(RepairChange(AuditCode.TORN_LINE, line, _DROPPED, truncated.decode("utf-8", "replace")))
    return slot


def _closed_document(
    copy: WorkingCopy, mender: Mender, line: int, log: list[RepairChange]
) -> Iterator[Splice]:
    document = JsonDocument(copy.data, lambda _: None)
    content, key = document.content, None if document.is_list else mender.list_key
    end = max((end for _, end in document.spans(key)), default=0)
    rest = content[end:].strip(_PADDING)
    if not end or rest.startswith(b"]"):  # The cut is not among the records.
        whole = completed(content)
        if whole and decode(whole):
            log.append(RepairChange(AuditCode.TORN_LINE, line, "closed the document"))
            yield Splice(0, len(content), whole + b"\n")
        return
    truncated = rest.removeprefix(b",").lstrip()
    slot = _salvage(copy, mender, truncated, line, log)
    last = b"" if slot.dropped else b",\n" + encoded_like(truncated, slot.record)
    yield Splice(end, len(content), last + (b"\n]\n" if document.is_list else b"\n]}\n"))


def _lines(findings: list[Finding], code: AuditCode) -> set[int]:
    return {finding.line for finding in findings if finding.code == code}
