"""Sums what many sessions cost, by day, project or model. A response that forks share counts once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from lapse.cache import digest
from lapse.catalog.summary import Summary
from lapse.diagnosis.cost.spend import Charge, Spend, once_each, total
from lapse.diagnosis.cost.wording import money
from lapse.printable import one_line, printable
from lapse.transcript.loading import collector_paused
from lapse.transcript.usage import Usage
from lapse.units import seconds_of, short_count

GROUPINGS = ("day", "project", "model")

_HEADINGS = ("uncached", "cache read", "cache write", "output")
_NARROWEST_NAME = 12
_KEY_CHARACTERS = 16
_CHARGES = msgpack.Decoder(list[Charge])


class Totals(NamedTuple):
    by: str
    groups: dict[str, Spend]
    """Days in order, and others dearest first. The name is empty where the log lacks it."""
    whole: Spend


def packed(charges: Iterable[Charge]) -> bytes:
    """Returns the charges as a summary keeps them: printable, and with short keys."""
    return msgpack.encode(
        [
            replace(c, key=digest(c.key)[:_KEY_CHARACTERS], time=printable(c.time), model=printable(c.model))
            for c in charges
        ]
    )


def totals_of(summaries: Iterable[Summary], by: str, day: date | None = None) -> Totals:
    """Sums the responses of all days, or of one. Days are local."""
    # The oldest session owns what it shares, since a fork's copies can bear the time of the fork.
    oldest_first = sorted((s for s in summaries if s.charges), key=lambda s: s.times[:1] + s.times[-1:])
    groups: dict[str, list[Charge]] = defaultdict(list)
    with collector_paused():
        owned = once_each({index: _CHARGES.decode(s.charges) for index, s in enumerate(oldest_first)})
        for summary, charges in zip(oldest_first, owned.values(), strict=True):
            name_of = _namer(by, summary)
            for charge in charges:
                if day is None or _day_of(charge) == day.isoformat():
                    groups[name_of(charge)].append(charge)
        sums = sorted((name, total(charges)) for name, charges in groups.items())
    if by != "day":
        sums.sort(key=lambda pair: -pair[1].known_cost)
    return Totals(by, dict(sums), sum((spend for _, spend in sums), Spend()))


def table(totals: Totals, width: int) -> list[str]:
    """Returns the headings, a row for each group, and the total. Long names are cut to fit the width."""
    named = [(one_line(name) or "(not logged)", spend) for name, spend in totals.groups.items()]
    rows = [(totals.by, _figures(_HEADINGS, "cost"))]
    for name, spend in [*named, ("total", totals.whole)]:
        rows.append((name, _figures(_counts(spend.usage), money(spend))))
    room = max(_NARROWEST_NAME, width - max(len(figures) for _, figures in rows))
    room = min(room, max(len(name) for name, _ in rows))
    return [f"{_ending(name, room):<{room}}{figures}" for name, figures in rows]


def _counts(usage: Usage) -> list[str]:
    """Every request has input, so with none the log lacks it."""
    inputs = [short_count(count) for count in (usage.uncached, usage.cache_read, usage.cache_write)]
    if not usage.input:
        inputs = ["?"] * len(inputs)
    return [*inputs, short_count(usage.output) if usage else "?"]


def _figures(counts: Sequence[str], cost: str) -> str:
    known, plus, _ = cost.partition(" + ")
    cells = [count.rjust(len(heading) + 2) for count, heading in zip(counts, _HEADINGS, strict=True)]
    return f"{''.join(cells)}{known:>11}{plus and ' + ?'}"


def _ending(name: str, room: int) -> str:
    """Cuts a name at its start, since projects differ at their end."""
    if len(name) <= room:
        return name
    return f"…{name[1 - room :]}"


def _namer(by: str, summary: Summary) -> Callable[[Charge], str]:
    if by == "day":
        return _day_of
    if by == "model":
        return lambda charge: charge.model
    return lambda _: summary.project


def _day_of(charge: Charge) -> str:
    seconds = seconds_of(charge.time)
    if not seconds:
        return ""
    return date.fromtimestamp(seconds).isoformat()
