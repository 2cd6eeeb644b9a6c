"""Summarises many sessions: from the cache where it can, and otherwise on all cores."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import NamedTuple

from lapse.catalog.cache import Cache, Filed
from lapse.catalog.finding import Session
from lapse.catalog.summary import Summary
from lapse.errors import LapseError
from lapse.printable import one_line


class RuleTotal(NamedTuple):
    id: str
    sessions: int
    """How many sessions it applies to."""
    lost_in: int
    broken_in: int
    violations: int


def cached(sessions: Iterable[Session], ledger: Path | None = None) -> dict[Path, Summary]:
    """The summaries that are still true, with no transcript read."""
    cache = Cache(ledger)
    return {session.path: summary for session in sessions if (summary := cache.get(session))}


def scan(
    sessions: Sequence[Session], ledger: Path | None = None, stop: Event | None = None
) -> Generator[Summary, None, None]:
    """One summary for each session: the cached ones first, and the others as they are made."""
    known = cached(sessions, ledger)
    yield from known.values()
    if unknown := [session for session in sessions if session.path not in known]:
        from lapse.catalog.workers import Failure, in_parallel

        if ledger:
            _check(ledger)
        cache = Cache(ledger)
        with closing(in_parallel(partial(_summarise, ledger=ledger), unknown, stop)) as results:
            for session, result in results:
                if isinstance(result, Failure):  # Not cached, since the next try may go better.
                    yield Summary(session.path, agent=session.agent, unreadable=one_line(result.reason))
                else:
                    cache.put(session, result)
                    yield result.summary
        if not (stop and stop.is_set()):
            cache.forget_deleted(list(sessions))


def rule_totals(summaries: Iterable[Summary]) -> list[RuleTotal]:
    """Each rule across sessions, worst first. Ledgers that use the same id are taken to mean one rule."""
    by_id: dict[str, list[tuple[int, int]]] = {}
    for summary in summaries:
        for rule in summary.rules:
            by_id.setdefault(rule.id, []).append((rule.lost, rule.broken))
    totals = []
    for rule_id, counts in by_id.items():
        lost, broken = zip(*counts, strict=True)
        totals.append(
            RuleTotal(rule_id, len(counts), sum(map(bool, lost)), sum(map(bool, broken)), sum(broken))
        )
    return sorted(totals, key=lambda total: (-total.broken_in, -total.lost_in, total.id))


def _check(ledger: Path) -> None:
    """A fault in a ledger that the user named stops the scan, since it is no one transcript's."""
    from lapse.rules.ledger import load_ledger

    load_ledger(ledger)
    if not ledger.is_file():
        raise LapseError("is read once for each session, so it must be a regular file", ledger)


def _summarise(session: Session, ledger: Path | None) -> Filed:
    from lapse.catalog.summarising import summarise  # Only workers need the readers and the judge.

    return summarise(session, ledger)
