"""What if test output had been capped, or reads limited to a window of lines? Every figure is an estimate."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from lapse.diagnosis.calls import reads_of, runs_tests
from lapse.transcript.context import EMPTY
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import CompactionKind, Thread
from lapse.units import counted, short_count

# The end of a test log holds its failures and its count. A screenful of a file is enough to edit it.
USUAL_TEST_LINES = 40
USUAL_READ_LINES = 120
_LEAST_SHARE_WORTH_SAVING = 0.03
_LEAST_TOKENS_WORTH_SAVING = 2000


class Caps(NamedTuple):
    """How many lines of test output, and of a read, are kept. 0 is no cap."""

    test_lines: int = 0
    read_lines: int = 0

    @property
    def phrase(self) -> str:
        parts = []
        if self.test_lines:
            parts.append(f"test output to its last {self.test_lines} lines")
        if self.read_lines:
            parts.append(f"reads to {self.read_lines} lines")
        return " and ".join(parts)


class Advice(NamedTuple):
    caps: Caps
    saved: int
    results: int

    @property
    def sentence(self) -> str:
        saving = f"about {short_count(self.saved)} tokens in {counted(self.results, 'result')}"
        return f"Capping {self.caps.phrase} saves {saving}."


class WhatIf(Struct, frozen=True):
    caps: Caps
    curve: list[int]
    """Each turn's input tokens, with the compactions where they were."""
    compaction: int | None
    """The turn of the first summary that was not asked for."""
    moved_to: int | None
    """The turn at which the capped context would have reached the same size, if it would have."""
    sentence: str


def recommend(thread: Thread) -> list[Advice]:
    """Returns the usual caps that would save enough to matter, the best first."""
    pairs = list(_long_results(thread, min(USUAL_TEST_LINES, USUAL_READ_LINES)))
    peak = max((turn.input_tokens for turn in thread.turns), default=0)
    advice = []
    for caps in (Caps(test_lines=USUAL_TEST_LINES), Caps(read_lines=USUAL_READ_LINES)):
        savings = _savings(pairs, caps)
        if sum(savings.values()) >= max(_LEAST_TOKENS_WORTH_SAVING, peak * _LEAST_SHARE_WORTH_SAVING):
            advice.append(Advice(caps, sum(savings.values()), len(savings)))
    return sorted(advice, key=lambda each: -each.saved)


def recommended_caps(thread: Thread) -> Caps:
    advised = [advice.caps for advice in recommend(thread)]
    return Caps(sum(caps.test_lines for caps in advised), sum(caps.read_lines for caps in advised))


def what_if(thread: Thread, caps: Caps) -> WhatIf:
    savings = _savings(_long_results(thread, min(filter(None, caps), default=0)), caps)
    curve, saved, before = [], 0, EMPTY
    for turn in thread.turns:
        left, came = turn.context.changes_from(before)
        saved += sum(savings.get(e, 0) for e in came) - sum(savings.get(e, 0) for e in left)
        curve.append(turn.input_tokens - round(saved * turn.scale))
        before = turn.context
    unasked = (
        c.turn for c in thread.compactions if c.kind is CompactionKind.SUMMARY and c.trigger != "manual"
    )
    compaction = next((turn for turn in unasked if turn > 1), None)
    moved_to = _reaches_limit_at(thread, curve, savings, compaction) if compaction else None
    return WhatIf(caps, curve, compaction, moved_to, _sentence(thread, caps, curve, compaction, moved_to))


def capped(history: Iterable[Entry], caps: Caps) -> Iterator[Entry]:
    """Yields the history with its long results cut short."""
    calls: dict[str, Entry] = {}
    for entry in history:
        if entry.kind is Kind.CALL:
            calls[entry.call_id] = entry
        if entry.kind is Kind.RESULT and entry.call_id in calls:
            yield _cut_short(entry, _lines_to_keep(calls[entry.call_id], caps))
        else:
            yield entry


def _cut_short(result: Entry, keep: int) -> Entry:
    lines = result.text.split("\n")
    if not 0 < abs(keep) < len(lines):
        return result
    cut = f"[{len(lines) - abs(keep)} lines left out]"
    if keep > 0:
        return result.with_text("\n".join([*lines[:keep], cut]))
    return result.with_text("\n".join([cut, *lines[keep:]]))


def _lines_to_keep(call: Entry, caps: Caps) -> int:
    """Returns how many lines to keep: from the start, or if negative from the end. 0 keeps all."""
    if runs_tests(call):
        return -caps.test_lines
    return caps.read_lines if caps.read_lines and reads_of(call) else 0


def _long_results(thread: Thread, lines: int) -> Iterator[tuple[Entry, Entry, int]]:
    """Yields each call whose result has more lines than this, the result, and how many it has."""
    for turn in thread.turns:
        for call in turn.entries:
            result = call.result
            if result and result.size > lines:  # The size spares loading most texts.
                count = result.text.count("\n") + 1
                if count > lines:
                    yield call, result, count


def _savings(results: Iterable[tuple[Entry, Entry, int]], caps: Caps) -> dict[Entry, int]:
    kept = ((result, abs(_lines_to_keep(call, caps)), lines) for call, result, lines in results)
    return {
        result: result.tokens * (lines - keep) // lines for result, keep, lines in kept if 0 < keep < lines
    }


def _reaches_limit_at(
    thread: Thread, curve: list[int], savings: dict[Entry, int], compaction: int
) -> int | None:
    """Goes on from just before the compaction, adding each turn's capped entries, as if it had not come."""
    last = thread.turn(compaction - 1)
    limit, size = last.input_tokens + sum(entry.tokens for entry in last.entries), curve[compaction - 2]
    for turn in thread.turns[compaction - 2 :]:
        size += sum(entry.tokens - savings.get(entry, 0) for entry in turn.entries)
        if size >= limit:
            return turn.number + 1
        size += sum(
            entry.tokens
            for entry in thread.new_at(turn.number + 1)
            if entry.kind is Kind.PROMPT and entry.line > turn.line
        )
    return None


def _sentence(
    thread: Thread, caps: Caps, curve: list[int], compaction: int | None, moved_to: int | None
) -> str:
    peak = max((turn.input_tokens for turn in thread.turns), default=0)
    peaks = f"from {short_count(peak)} to {short_count(max(curve, default=0))}"
    start = f"Estimate: capping {caps.phrase} takes the peak {peaks}"
    if compaction is None:
        return f"{start}."
    when = f"have come {counted(moved_to - compaction, 'turn')} later" if moved_to else "not have come at all"
    return f"{start}, and the compaction at turn {compaction} would {when}."
