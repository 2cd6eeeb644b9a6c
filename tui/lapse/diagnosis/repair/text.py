"""Repairs of the file's own text, which are the same in every format: characters, glued and torn lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from itertools import pairwise

from lapse.diagnosis.audit.codes import Code
from lapse.diagnosis.repair.draft import Draft, Splice
from lapse.diagnosis.repair.records import Placed, encoded_like, is_document, records_of, splices_for
from lapse.diagnosis.repair.result import Change
from lapse.diagnosis.repair.stumps import completed, record_in
from lapse.diagnosis.result import Finding
from lapse.transcript.entry import Place
from lapse.transcript.formats.document import Document
from lapse.transcript.formats.mending import Mender, Slot
from lapse.transcript.jsonl import decode

_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_PADDING = b" \t\r\n\0\x1a"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_DROPPED = "left out the torn record"
_RESTORED = "closed the torn record, which holds the user's words as far as they were written"


def mend_characters(draft: Draft, _: Mender, findings: list[Finding], log: list[Change]) -> Iterator[Splice]:
    """Every line is looked at, since a log can hold the same text many times."""
    not_utf8 = _lines(findings, Code.INVALID_UTF8)
    if not (not_utf8 or _lines(findings, Code.LONE_SURROGATE)):
        return
    for number, offset, old in draft.lines():
        line = old.decode("utf-8", "replace").encode() if number in not_utf8 else old
        if line != old:
            log.append(Change(Code.INVALID_UTF8, number, "replaced bytes that are not UTF-8 with U+FFFD"))
        new = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], line)
        if new != line:
            log.append(Change(Code.LONE_SURROGATE, number, "replaced half a surrogate pair with U+FFFD"))
        if new != old:
            yield Splice(offset, offset + len(old), new)


def split_lines(draft: Draft, mender: Mender, findings: list[Finding], log: list[Change]) -> Iterator[Splice]:
    """Gives each record a line of its own, and each stump too."""
    damaged = _lines(findings, Code.GLUED_LINES) | _lines(findings, Code.TORN_LINE)
    if not damaged or is_document(draft):
        return
    cuts = defaultdict[int, list[int]](list)
    for _, place in records_of(draft, mender):
        if place.line in damaged:
            cuts[place.line] += [place.key, place.key + place.length]
    for number, offset, line in draft.lines():
        if number in cuts:
            bounds = pairwise([offset, *cuts[number], offset + len(line)])
            pieces = [line[start - offset : end - offset] for start, end in bounds]
            pieces = [piece.strip(b"\r\n") for piece in pieces if piece.strip(_PADDING + _BYTE_ORDER_MARK)]
            newline = b"\r\n" if line.endswith(b"\r\n") else b"\n"
            if len(pieces) > 1:
                log.append(Change(Code.GLUED_LINES, number, f"split the line into {len(pieces)}"))
                yield Splice(offset, offset + len(line), newline.join(pieces) + newline)


def mend_tears(draft: Draft, mender: Mender, findings: list[Finding], log: list[Change]) -> Iterator[Splice]:
    if not (torn := _lines(findings, Code.TORN_LINE)):
        return iter(())
    if is_document(draft):
        return _closed_document(draft, mender, min(torn), log)
    return splices_for(draft, _with_stumps(draft, mender, torn, log))


def _with_stumps(draft: Draft, mender: Mender, torn: set[int], log: list[Change]) -> Iterator[Placed]:
    whole = ((place, Slot(record)) for record, place in records_of(draft, mender))
    stumps = ((place, None) for place in _stumps(draft, torn))
    for place, found in merge(whole, stumps, key=lambda placed: placed[0].key):
        slot = found or _salvage(draft, mender, draft.data.read(place.key, place.length), place.line, log)
        if not slot.dropped:
            mender.follow(slot)
        yield place, slot


def _stumps(draft: Draft, torn: set[int]) -> list[Place]:
    """A raw line feed in a text tears one record into several lines, and those are one stump."""
    places: list[Place] = []
    for number, offset, line in draft.lines():
        if number not in torn:
            continue
        length = len(line.removesuffix(b"\n"))
        if places and number - 1 in torn and not line.startswith(b'{"'):
            first = places.pop()
            number, offset, length = first.line, first.key, offset + length - first.key
        places.append(Place(None, number, offset, length))
    return places


def _salvage(draft: Draft, mender: Mender, stump: bytes, line: int, log: list[Change]) -> Slot:
    slot = Slot(record_in(stump), changed=True)
    if mender.words_in(slot.record, draft.transcript):
        mender.restore(slot)
        log.append(Change(Code.TORN_LINE, line, _RESTORED))
    else:
        slot.dropped = True
        log.append(Change(Code.TORN_LINE, line, _DROPPED, stump.decode("utf-8", "replace")))
    return slot


def _closed_document(draft: Draft, mender: Mender, line: int, log: list[Change]) -> Iterator[Splice]:
    document = Document(draft.data, lambda _: None)
    content, key = document.content, None if document.is_list else mender.list_key
    end = max((end for _, end in document.spans(key)), default=0)
    rest = content[end:].strip(_PADDING)
    if not end or rest.startswith(b"]"):  # The cut is not among the records.
        if (whole := completed(content)) and decode(whole):
            log.append(Change(Code.TORN_LINE, line, "closed the document"))
            yield Splice(0, len(content), whole + b"\n")
        return
    stump = rest.removeprefix(b",").lstrip()
    slot = _salvage(draft, mender, stump, line, log)
    last = b"" if slot.dropped else b",\n" + encoded_like(stump, slot.record)
    yield Splice(end, len(content), last + (b"\n]\n" if document.is_list else b"\n]}\n"))


def _lines(findings: list[Finding], code: Code) -> set[int]:
    return {finding.line for finding in findings if finding.code == code}
