"""Where an agent goes round in circles: a failed fix tried again, a command that keeps failing, thrashing."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, pairwise
from typing import Literal

from msgspec import Struct

from lapse.diagnosis.calls import command_of, has_failed, runs_tests
from lapse.printable import one_line
from lapse.transcript.actions import Edit
from lapse.transcript.captions import short_path
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import CompactionKind, Thread
from lapse.transcript.tools import bare_output

LoopCode = Literal["repeated-fix", "repeated-failure", "repeated-after-loss", "quick-compactions"]

_TURNS_TO_TEST_A_FIX = 3
_SHORTEST_FIX = 12
_FAILURES_THAT_MAKE_A_LOOP = 3
_QUICK_SUCCESSION = 5
_FETCHES_THAT_MAKE_A_LOOP = 3
# Reading a file again after each compaction is usual, where there is real work in between.
_MOST_TURNS_BETWEEN_FETCHES = 12
# An address, a time or a duration. The look-ahead lets the search pass quickly over all but digits.
_VARYING = re.compile(r"(?=\d)(?:0x[0-9a-f]+|\d+[.:]\d[\d.:]*|\d+ ?m?s\b)")


class Loop(Struct, frozen=True):
    code: LoopCode
    thread: str
    turns: tuple[int, ...]
    lines: tuple[int, ...]
    message: str
    first_in_context: bool | None = None
    """Whether the model could still see its first attempt at the last one."""


def find_loops(thread: Thread, project: str) -> list[Loop]:
    calls = [entry for turn in thread.turns for entry in turn.entries if entry.kind is Kind.CALL]
    loops = [
        *_repeated_fixes(thread, calls, project),
        *_repeated_failures(thread, calls),
        *_repeats_after_loss(thread, calls),
        *_thrashing(thread),
    ]
    return sorted(loops, key=lambda loop: loop.turns[-1])


def _repeated_fixes(thread: Thread, calls: list[Entry], project: str) -> Iterator[Loop]:
    tried: dict[int, Entry] = {}
    replaced: set[int] = set()
    for call in calls:
        if call.result and call.result.failed:
            continue
        for edit in (action for action in call.actions if isinstance(action, Edit)):
            new = tuple(hunk.new.strip() for hunk in edit.hunks)
            key = hash((edit.path, new))
            # Putting back what was there before is no fix.
            is_fix = (key in tried or key not in replaced) and sum(map(len, new)) >= _SHORTEST_FIX
            replaced.add(hash((edit.path, tuple(hunk.old.strip() for hunk in edit.hunks))))
            if not is_fix:
                continue
            first = tried.setdefault(key, call)
            failure = first.turn < call.turn and _failed_test_after(thread, first, call)
            if failure:
                seen = _still_seen(thread, failure, call)
                message = (
                    f"the edit to {short_path(edit.path, project)} at turn {first.turn}, after which "
                    f"the tests failed, is tried again at turn {call.turn}; {_seen_phrase(seen)}"
                )
                yield _loop("repeated-fix", thread, [first, call], message, seen)


def _failed_test_after(thread: Thread, fix: Entry, again: Entry) -> Entry | None:
    turns = thread.turns[fix.turn - 1 : min(fix.turn + _TURNS_TO_TEST_A_FIX, again.turn - 1)]
    entries = [entry for turn in turns for entry in turn.entries]
    tests = (
        entry for entry in entries[entries.index(fix) + 1 :] if entry.kind is Kind.CALL and runs_tests(entry)
    )
    first = next(tests, None)
    return first if first and has_failed(first) else None


def _repeated_failures(thread: Thread, calls: list[Entry]) -> Iterator[Loop]:
    """Finds commands that fail alike several times. A success or another failure in between ends a run."""
    by_command: dict[str, list[Entry]] = defaultdict(list)
    for call in calls:
        by_command[command_of(call)].append(call)
    for command, runs in by_command.items():
        if not command or len(runs) < _FAILURES_THAT_MAKE_A_LOOP:
            continue
        for failure, group in groupby(runs, key=_failure_hash):
            same = list(group)
            if failure is not None and len(same) >= _FAILURES_THAT_MAKE_A_LOOP:
                seen = _still_seen(thread, same[0], same[-1])
                message = (
                    f"`{one_line(command, 60)}` fails in the same way {len(same)} times, "
                    f"from turn {same[0].turn} to turn {same[-1].turn}; {_seen_phrase(seen)}"
                )
                yield _loop("repeated-failure", thread, same, message, seen)


def _repeats_after_loss(thread: Thread, calls: list[Entry]) -> Iterator[Loop]:
    """Finds calls that fetch the same output again and again, each time soon after the context lost it."""
    losses = [c.turn for c in thread.compactions if c.kind is not CompactionKind.REWIND]
    if len(losses) < _FETCHES_THAT_MAKE_A_LOOP - 1:
        return

    def fetches_again(earlier: Entry, call: Entry) -> bool:
        is_soon = call.turn - earlier.turn <= _MOST_TURNS_BETWEEN_FETCHES
        if not is_soon or bisect_right(losses, earlier.turn) == bisect_right(losses, call.turn):
            return False
        return _output_hash(earlier) == _output_hash(call) and not _still_seen(thread, earlier, call)

    runs: dict[tuple[str, int], list[list[Entry]]] = defaultdict(list)
    for call in calls:
        if call.result and not call.result.failed:
            alike = runs[call.name, call.digest]
            if alike and fetches_again(alike[-1][-1], call):
                alike[-1].append(call)
            else:
                alike.append([call])
    for run in chain.from_iterable(runs.values()):
        if len(run) >= _FETCHES_THAT_MAKE_A_LOOP:
            message = (
                f"the same {run[0].name} call fetches the same output {len(run)} times, from turn "
                f"{run[0].turn} to turn {run[-1].turn}, each time after the context lost it"
            )
            yield _loop("repeated-after-loss", thread, run, message, seen=False)


def _loop(code: LoopCode, thread: Thread, calls: list[Entry], message: str, seen: bool) -> Loop:
    turns, lines = tuple(call.turn for call in calls), tuple(call.line for call in calls)
    return Loop(code, thread.id, turns, lines, message, seen)


def _failure_hash(call: Entry) -> int | None:
    return _output_hash(call) if has_failed(call) else None


def _output_hash(call: Entry) -> int | None:
    """Returns a hash that is equal for outputs that differ only in timings and addresses."""
    if not call.result:
        return None
    return hash(_VARYING.sub("", bare_output(call.result.text)[-4000:]))


def _thrashing(thread: Thread) -> Iterator[Loop]:
    summaries = [compaction for compaction in thread.compactions if compaction.kind is CompactionKind.SUMMARY]
    for first, second in pairwise(summaries):
        if second.turn - first.turn <= _QUICK_SUCCESSION:
            message = f"summaries before turns {first.turn} and {second.turn} came in quick succession"
            yield Loop(
                "quick-compactions", thread.id, (first.turn, second.turn), (first.line, second.line), message
            )


def _still_seen(thread: Thread, call: Entry, later: Entry) -> bool:
    return any(entry is call.result for entry in thread.context_at(later.turn))


def _seen_phrase(seen: bool) -> str:
    return f"the first failure was {'still' if seen else 'no longer'} in the context"
