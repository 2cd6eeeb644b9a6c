"""Tells from two successive contexts whether anything was lost, and in which way."""

import re
from itertools import takewhile

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import CompactionKind

# Reminders, instructions and old reasoning come and go in the ordinary course of things.
SUBSTANCE = frozenset({Kind.PROMPT, Kind.SUMMARY, Kind.REPLY, Kind.CALL, Kind.RESULT})

_SUMMARY_OPENING = re.compile(
    r"\W*(?:here is a |conversation )?summary(?: of (?:\w+ ){0,3}(?:conversation|history|messages)|[:>\]])",
    re.IGNORECASE,
)
_CUT_NOTICE = re.compile(r"\b(?:truncated|omitted|removed|trimmed|dropped)\b", re.IGNORECASE)
_NOTICE_SIZE = 200
_VOLATILE = re.compile(
    r"<system-reminder>(?:[^<]++|<(?!/?system-reminder>))*+</system-reminder>"
    r"|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*)?|\s+"
)


class HistoryChange:
    """How a thread's history differs from what it was once the last turn was answered."""

    def __init__(self, before: list[Entry], after: list[Entry]) -> None:
        self._before, self._after = before, after
        self._held, self._holds = set(before), set(after)
        self._fresh = [entry for entry in after if entry not in self._held]
        # Without ids, a new result shares its `call_id` with older ones, yet stands in for none of them.
        awaited = {e.call_id for e in before if e.kind is Kind.CALL and not e.result}
        arriving = set(takewhile(lambda entry: entry not in self._held, reversed(after)))
        self._successors = {
            (e.kind, e.call_id): e
            for e in self._fresh
            if e.call_id and not (e.call_id in awaited and e in arriving)
        }
        self._wording: dict[Kind, str] = {}
        gone = (entry for entry in before if entry.kind in SUBSTANCE and entry not in self._holds)
        self._lost = [entry for entry in gone if not self._is_restated(entry)]

    def settle(self, summariser_wrote: str | None, fresh_preamble: list[Entry]) -> CompactionKind | None:
        """Marks the summary and the cleared results, and names the compaction, if there was one.

        `summariser_wrote` is None if no summariser ran, and empty if the log lacks its answer.
        """
        if not self._lost:
            return None
        stubs = [self._successors.get((entry.kind, entry.call_id)) for entry in self._lost]
        for stub in filter(None, stubs):
            stub.cleared = stub.kind is Kind.RESULT
        if all(stubs):
            return CompactionKind.CLEARED
        if summary := self._summary(summariser_wrote, fresh_preamble):
            summary.kind = Kind.SUMMARY
            return CompactionKind.SUMMARY
        return CompactionKind.REWIND if self._only_the_end_left() else CompactionKind.TRUNCATED

    def _is_restated(self, entry: Entry) -> bool:
        """Whether its words are still there: merged with others, or beside another date or reminder."""
        if entry.call_id:
            successor = self._successors.get((entry.kind, entry.call_id))
            return successor is not None and _steady(entry.text) in _steady(successor.text)
        if entry.kind not in self._wording:
            self._wording[entry.kind] = "".join(_steady(e.text) for e in self._fresh if e.kind is entry.kind)
        wording = self._wording[entry.kind]
        return not entry.size or (bool(wording) and _steady(entry.text) in wording)

    def _summary(self, written: str | None, fresh_preamble: list[Entry]) -> Entry | None:
        texts = [e for e in self._fresh + fresh_preamble if not e.call_id and e.kind is not Kind.REASONING]
        ending = (written or "").strip()[-_NOTICE_SIZE:]
        for entry in texts:
            if entry.kind is Kind.SUMMARY or (ending and ending in entry.text):
                return entry
        if announced := next(filter(is_summary, texts), None):
            return announced
        # The last text is the user's new prompt, unless it is all that there is.
        substance = [entry for entry in self._after if entry.kind in SUBSTANCE]
        older = set(substance[:-1] or substance)
        inserted = [entry for entry in texts if entry in older]
        if written is None:
            inserted = self._in_place_of_lost(inserted)
        return next(iter(inserted), None)

    def _in_place_of_lost(self, texts: list[Entry]) -> list[Entry]:
        """Those that stand where answers were taken out, before the tail that was kept."""
        if not any(entry.kind in FROM_MODEL for entry in self._lost):
            return []
        kept = [n for n, e in enumerate(self._after) if e in self._held and e.kind in SUBSTANCE]
        ahead = set(self._after[: kept[-1]] if kept else ())
        return [e for e in texts if e in ahead and not (e.size < _NOTICE_SIZE and _CUT_NOTICE.search(e.text))]

    def _only_the_end_left(self) -> bool:
        first_lost = self._before.index(self._lost[0])
        start, end = self._before[:first_lost], self._before[first_lost:]
        return (
            any(entry.kind in SUBSTANCE for entry in start)
            and not any(entry.kind in SUBSTANCE and entry in self._holds for entry in end)
            and not any(entry.kind in FROM_MODEL for entry in self._fresh)
        )


def is_summary(entry: Entry) -> bool:
    """Whether an entry announces itself as one."""
    return entry.kind is Kind.SUMMARY or (not entry.call_id and bool(_SUMMARY_OPENING.match(entry.text)))


def _steady(text: str) -> str:
    return _VOLATILE.sub("", text)
