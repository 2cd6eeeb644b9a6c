"""Where an agent goes round in circles: a failed fix tried again, a command that keeps failing, thrashing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Literal

from msgspec import Struct

from lapse.diagnosis.calls import command_of, has_failed, runs_tests
from lapse.printable import one_line
from lapse.transcript.actions import Edit
from lapse.transcript.captions import short_path
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.tools import bare_output
from lapse.transcript.model import Loss, Thread

_TURNS_TO_TEST_A_FIX = 3
_SHORTEST_FIX = 12
_FAILURES_THAT_MAKE_A_LOOP = 3
_QUICK_SUCCESSION = 5
_VARYING = re.compile(r"0x[0-9a-f]+|\d+[.:]\d[\d.:]*|\d+ ?m?s\b")


class Loop(Struct, frozen=True):
    code: Literal["repeated-fix", "repeated-failure", "quick-compactions"]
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
            first = tried.setdefault(key, call) if is_fix else call
            if first.turn < call.turn and (failure := _failed_test_after(thread, first, call)):
                seen = _still_seen(thread, failure, call)
                message = (
                    f"the edit to {short_path(edit.path, project)} at turn {first.turn}, after which "
                    f"the tests failed, is tried again at turn {call.turn}; {_whether(seen)}"
                )
                yield Loop(
                    "repeated-fix", thread.id, (first.turn, call.turn), (first.line, call.line), message, seen
                )


def _failed_test_after(thread: Thread, fix: Entry, again: Entry) -> Entry | None:
    turns = thread.turns[fix.turn - 1 : min(fix.turn + _TURNS_TO_TEST_A_FIX, again.turn - 1)]
    entries = [entry for turn in turns for entry in turn.entries]
    tests = (
        entry for entry in entries[entries.index(fix) + 1 :] if entry.kind is Kind.CALL and runs_tests(entry)
    )
    first = next(tests, None)
    return first if first and has_failed(first) else None


def _repeated_failures(thread: Thread, calls: list[Entry]) -> Iterator[Loop]:
    """A success or another failure in between ends a run of failures."""
    by_command: dict[str, list[Entry]] = defaultdict(list)
    for call in calls:
        by_command[command_of(call)].append(call)
    for command, runs in by_command.items():
        if not command or len(runs) < _FAILURES_THAT_MAKE_A_LOOP:
            continue
        for failure, group in groupby(runs, key=_failure):
            if failure is not None and len(same := list(group)) >= _FAILURES_THAT_MAKE_A_LOOP:
                turns, seen = tuple(call.turn for call in same), _still_seen(thread, same[0], same[-1])
                message = (
                    f"`{one_line(command, 60)}` fails in the same way {len(same)} times, "
                    f"from turn {turns[0]} to turn {turns[-1]}; {_whether(seen)}"
                )
                yield Loop(
                    "repeated-failure", thread.id, turns, tuple(call.line for call in same), message, seen
                )


def _failure(call: Entry) -> int | None:
    """Equal for failures that differ only in timings and addresses."""
    return (
        hash(_VARYING.sub("", bare_output(call.result.text)[-4000:]))
        if call.result and has_failed(call)
        else None
    )


def _thrashing(thread: Thread) -> Iterator[Loop]:
    summaries = [compaction for compaction in thread.compactions if compaction.kind is Loss.SUMMARY]
    for first, second in pairwise(summaries):
        if second.turn - first.turn <= _QUICK_SUCCESSION:
            message = f"summaries before turns {first.turn} and {second.turn} came in quick succession"
            yield Loop(
                "quick-compactions", thread.id, (first.turn, second.turn), (first.line, second.line), message
            )


def _still_seen(thread: Thread, call: Entry, later: Entry) -> bool:
    return any(entry is call.result for entry in thread.context_at(later.turn))


def _whether(seen: bool) -> str:
    return f"the first failure was {'still' if seen else 'no longer'} in the context"
