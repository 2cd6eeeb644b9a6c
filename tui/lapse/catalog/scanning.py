"""Summarises many sessions: from the cache where it can, and otherwise on all cores."""

import shutil
import site
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from threading import Event
from typing import NamedTuple

from lapse.cache import Cache, cache_folder, code_digest
from lapse.catalog.finding import Session, stamp_of
from lapse.catalog.summary import RuleTally, StampedSummary, Summary
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.settings import settings


class RuleTotal(NamedTuple):
    id: str
    sessions: int
    """How many sessions it applies to."""
    lost_in: int
    broken_in: int
    violations: int


def scan(
    sessions: Sequence[Session], options: OpenOptions, stop: Event | None = None
) -> Generator[Summary, None, None]:
    """Yields one summary for each session: the cached ones first, and the others as they are made."""
    options = options.for_many()
    known = cached(sessions, options)
    yield from known.values()
    unknown = [session for session in sessions if session.path not in known]
    if not unknown:
        return
    from lapse.catalog.workers import MOST_WORKERS, Failure, in_parallel  # A warm scan starts no process.

    _check(options)
    summaries, fingerprint = _summary_cache(), options.fingerprint()
    notify = cache(options.judging.on_notice)  # Each session may bring the same notice.
    # Each worker would load the models again, or start one more judge command.
    workers = MOST_WORKERS if options.judging.is_text_alone else 1
    with closing(in_parallel(partial(_summarise, options=options), unknown, stop, workers)) as results:
        for session, result in results:
            if isinstance(result, Failure):  # Not cached, since the next try may go better.
                yield Summary(session.path, agent=session.agent, unreadable=one_line(result.reason))
                continue
            for notice in result.notices:
                notify(notice)
            if not result.notices:  # Otherwise another judge may have stood in.
                summaries.put(fingerprint + str(session.path), result)
            yield result.summary
    if not (stop and stop.is_set()):
        # A summary quotes prompts, so it should not outlive its transcript.
        summaries.prune((fingerprint + str(session.path) for session in sessions), _transcript_exists)
        shutil.rmtree(cache_folder() / "sessions-1", ignore_errors=True)  # Those of Lapse 0.1.


def cached(sessions: Iterable[Session], options: OpenOptions) -> dict[Path, Summary]:
    """Returns the summaries that are still true, with no transcript read."""
    summaries, fingerprint = _summary_cache(), options.fingerprint()
    current_stamp = cache(stamp_of)  # Most sessions share their ledgers.
    fresh = {}
    for session in sessions:
        stored = summaries.get(fingerprint + str(session.path))
        if stored is None or stored.stamp != session.stamp:
            continue
        if all(current_stamp(path) == stamp for path, stamp in stored.depends_on.items()):
            fresh[session.path] = stored.summary
    return fresh


def rule_totals(summaries: Iterable[Summary]) -> list[RuleTotal]:
    """Sums up each rule across sessions, worst first. Ledgers that use the same id mean one rule."""
    by_id: dict[str, list[RuleTally]] = defaultdict(list)
    for summary in summaries:
        for rule in summary.rules:
            by_id[rule.id].append(rule)
    totals = [
        RuleTotal(
            rule_id,
            sessions=len(tallies),
            lost_in=sum(tally.lost > 0 for tally in tallies),
            broken_in=sum(tally.broken > 0 for tally in tallies),
            violations=sum(tally.broken for tally in tallies),
        )
        for rule_id, tallies in by_id.items()
    ]
    return sorted(totals, key=lambda total: (-total.broken_in, -total.lost_in, total.id))


def _summary_cache() -> Cache[StampedSummary]:
    # Installing or upgrading a package, such as one that adds an agent, changes the stamp of its folder.
    installed = [stamp_of(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
    return Cache("summaries", StampedSummary, f"{code_digest('.')} {installed} {settings().prices}")


def _transcript_exists(stored: StampedSummary) -> bool:
    path = str(stored.summary.path)
    database = path.rpartition("#")[0]
    return bool(stamp_of(path) or stamp_of(database))


def _check(options: OpenOptions) -> None:
    """Stops the scan at a fault in the judge or the ledger that the user named: it is no one session's."""
    from lapse.rules.ledger import load_ledger

    if options.judging.name != "auto":
        options.judging.judge()
    if options.ledger:
        load_ledger(options.ledger)
        if not options.ledger.is_file():
            raise LapseError("is read once for each session, so it must be a regular file", options.ledger)


def _summarise(session: Session, options: OpenOptions) -> StampedSummary:
    from lapse.catalog.summarising import summarise  # Only workers need the readers and the judge.

    return summarise(session, options)
