"""What filled the window: at one turn, or over a whole thread."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from lapse.diagnosis.calls import reads_of
from lapse.transcript.actions import Edit, Read
from lapse.transcript.captions import short_path
from lapse.transcript.context import Split, tally
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import CompactionKind, Thread, Turn
from lapse.transcript.tools import bare_output

_LARGEST = 10
_SMALLEST_REREAD = 100
_RECENT_TURNS = 20
# A window far above the peak would flatten a chart, so it is then only named.
_WINDOW_IN_VIEW_FROM = 0.3


class Share(NamedTuple):
    name: str
    tokens: int
    times: int


class Outlook(NamedTuple):
    """How fast the context grows at a turn, and when it would be compacted at that rate."""

    growth: int
    limit: int = 0
    """Where the agent last compacted by itself, or else the window, or else 0."""
    turns_left: int | None = None


class Filling(Struct, frozen=True):
    """What the tokens went to. All but the recorded total are estimates."""

    sources: Split
    tools: list[Share]
    files: list[Share]
    largest: list[Entry]
    rereads: list[Share]
    """Files read again unchanged: the tokens and the times beyond the first."""
    outlook: Outlook


def chart_ceiling(thread: Thread) -> int:
    """Returns the tokens at the top of the thread's chart."""
    peak = max((turn.input_tokens for turn in thread.turns), default=0)
    if peak >= thread.window * _WINDOW_IN_VIEW_FROM:
        return max(1, peak, thread.window)
    return max(1, peak)


def filling_at(thread: Thread, number: int, project: str) -> Filling:
    turn = thread.turn(number)
    return _filling(list(turn.context), turn.split, turn.scale, outlook_at(thread, number), project)


def filling_of(thread: Thread, project: str) -> Filling:
    """Counts each entry once, however many turns received it."""
    entries = [entry for _, entry in thread.entries() if not entry.cleared]
    outlook = Outlook(_mean_growth(thread.turns))
    return _filling(entries, Split(*tally(list(Split()), entries)), 1.0, outlook, project)


def outlook_at(thread: Thread, number: int) -> Outlook:
    growth = _mean_growth(thread.turns[max(0, number - _RECENT_TURNS - 1) : number])
    limit = _compaction_limit(thread)
    room = max(0, limit - thread.turn(number).input_tokens)
    return Outlook(growth, limit, room // growth if limit and growth > 0 else None)


def _compaction_limit(thread: Thread) -> int:
    automatic = (
        c for c in thread.compactions if c.kind is CompactionKind.SUMMARY and c.trigger == "automatic"
    )
    sizes = [thread.turn(c.turn - 1).input_tokens for c in automatic if c.turn > 1]
    if sizes and thread.window:
        return min(max(sizes), thread.window)
    return max(sizes, default=thread.window)


def _mean_growth(turns: Sequence[Turn]) -> int:
    """Returns the mean step in tokens from one turn to the next, leaving out compactions and other falls."""
    pairs = ((a, b) for a, b in pairwise(turns) if a.context.history is b.context.history)
    steps = [later.input_tokens - earlier.input_tokens for earlier, later in pairs]
    steps = [step for step in steps if step >= 0]
    return sum(steps) // len(steps) if steps else 0


def _filling(entries: list[Entry], sources: Split, scale: float, outlook: Outlook, project: str) -> Filling:
    results = {entry.call_id: entry for entry in entries if entry.kind is Kind.RESULT}
    pairs = [(call, results.get(call.call_id)) for call in entries if call.kind is Kind.CALL]
    costs = [(call, call.tokens + (result.tokens if result else 0)) for call, result in pairs]
    return Filling(
        sources,
        _ranked(((call.name, cost) for call, cost in costs), scale),
        _ranked((share for call, cost in costs for share in _by_file(call, cost, project)), scale),
        sorted(entries, key=lambda entry: -entry.tokens)[:_LARGEST],
        _ranked(_rereads(pairs, project), scale),
        outlook,
    )


def _by_file(call: Entry, cost: int, project: str) -> Iterator[tuple[str, int]]:
    actions: list[Read | Edit] = [
        *reads_of(call),
        *(action for action in call.actions if isinstance(action, Edit)),
    ]
    paths = dict.fromkeys(short_path(action.path, project) for action in actions)
    return ((path, cost // len(paths)) for path in paths)


def _rereads(pairs: list[tuple[Entry, Entry | None]], project: str) -> Iterator[tuple[str, int]]:
    seen: set[tuple[str, int]] = set()
    for call, result in pairs:
        if not result or result.tokens < _SMALLEST_REREAD or result.failed:
            continue
        paths = ", ".join(short_path(read.path, project) for read in reads_of(call))
        if paths:
            key = (paths, hash(bare_output(result.text)))
            if key in seen:
                yield paths, result.tokens
            seen.add(key)


def _ranked(costs: Iterable[tuple[str, int]], scale: float) -> list[Share]:
    by_name: dict[str, list[int]] = defaultdict(list)
    for name, cost in costs:
        by_name[name].append(cost)
    shares = (Share(name, round(sum(each) * scale), len(each)) for name, each in by_name.items())
    return sorted(shares, key=lambda share: -share.tokens)
