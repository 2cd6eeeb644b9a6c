"""`lapse scan`: many transcripts, worst first."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from lapse.catalog.finding import find_sessions
from lapse.catalog.scanning import RuleTotal, rule_totals, scan
from lapse.catalog.searching import edited, on_date
from lapse.catalog.summary import Summary, parents
from lapse.cli.options import PATH, json_option
from lapse.cli.output import TONE_COLOURS, Exit, finish, note, print_json, say, say_parts
from lapse.cli.sessions import say_where_it_looked, shown
from lapse.diagnosis.sentences import SIGNS
from lapse.printable import one_line
from lapse.units import counted, turn_ranges

_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LINES = 2.0


@click.command("scan")
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@click.option("--ledger", type=PATH, help="The rules for all sessions. By default, each has its own.")
@click.option("--edited", "glob", metavar="GLOB", help="Only sessions that changed such a file.")
@click.option(
    "--on",
    "day",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only sessions with turns that day.",
)
@json_option
def command(
    folder: Path | None, ledger: Path | None, glob: str | None, day: datetime | None, as_json: bool
) -> None:
    """Diagnose many sessions, and list them worst first.

    Without DIR, it reads every agent's usual folders. With --edited or --on, it also lists the turns.

    \b
    Examples:
      lapse scan
      lapse scan transcripts/ --ledger lapse.yaml
      lapse scan --edited 'src/billing/**' --on 2026-03-02
    """
    if glob is not None:
        edited(Summary(Path()), glob)  # A bad glob is refused before the work, and not after it.
    sessions = find_sessions(folder)
    with closing(scan(sessions, ledger)) as scanning:
        made = {summary.path: summary for summary in _with_progress(scanning, len(sessions))}
    summaries = [made[session.path] for session in sessions if not made[session.path].foreign]
    unreadable = [summary for summary in summaries if summary.unreadable]
    readable = [summary for summary in summaries if not summary.unreadable]
    turns = {summary.path: _chosen_turns(summary, glob, day) for summary in readable}
    listed = [summary for summary in readable if turns[summary.path] != []]
    listed.sort(key=lambda summary: summary.severity, reverse=True)

    if not summaries:
        say_where_it_looked(folder)
    if as_json:
        forks = parents(readable)
        print_json(
            {
                "transcripts": [_as_json(s, turns[s.path], forks.get(s.path)) for s in listed],
                "unreadable": [{"path": str(s.path), "reason": s.unreadable} for s in unreadable],
                "rules": [total._asdict() for total in rule_totals(listed)],
            }
        )
    elif summaries:
        for summary in listed:
            _say_session(summary, turns[summary.path])
        _say_totals(listed, len(readable), unreadable)
    finish(Exit.FOUND if any(summary.found_something for summary in listed) else Exit.NOTHING_FOUND)


def _with_progress(summaries: Iterable[Summary], total: int) -> Iterator[Summary]:
    """One line that is redrawn on a terminal, and a line now and then anywhere else."""
    redraws, last = sys.stderr.isatty(), time.monotonic()
    try:
        for done, summary in enumerate(summaries, 1):
            if time.monotonic() - last > (_SECONDS_BETWEEN_REDRAWS if redraws else _SECONDS_BETWEEN_LINES):
                last = time.monotonic()
                click.echo("\r" * redraws + f"Read {done:,} of {total:,} sessions", nl=not redraws, err=True)
            yield summary
    finally:
        if redraws:
            click.echo("\r\x1b[K", nl=False, err=True)


def _chosen_turns(summary: Summary, glob: str | None, day: datetime | None) -> list[int] | None:
    """Those that pass every filter. None if there is no filter."""
    passing = [edited(summary, glob)] if glob is not None else []
    passing += [on_date(summary, day.date())] if day else []
    return sorted(set(passing[0]).intersection(*passing)) if passing else None


def _as_json(summary: Summary, turns: list[int] | None, parent: Path | None) -> dict[str, object]:
    first, last = summary.first_time, summary.last_time
    return {
        "path": str(summary.path),
        "format": summary.format,
        "turns": summary.turns,
        "compactions": summary.compactions,
        "session_id": summary.session_id or None,
        "forked_from": str(parent) if parent else None,
        "title": summary.title,
        "project": summary.project or None,
        "model": summary.model or None,
        "first_time": first and first.isoformat(),
        "last_time": last and last.isoformat(),
        "subagents": len(summary.subagents),
        "answer": summary.answer,
        "rules": [{"id": rule.id, "lost": rule.lost, "broken": rule.broken} for rule in summary.rules],
        "findings": summary.findings,
        "resume": summary.resume or None,
    } | ({} if turns is None else {"matching_turns": turns})


def _say_session(summary: Summary, turns: list[int] | None) -> None:
    last, colour = summary.last_time, TONE_COLOURS.get(summary.tone)
    facts = [summary.agent, *([f"{last:%Y-%m-%d %H:%M}"] if last else []), counted(summary.turns, "turn")]
    facts += [counted(summary.compactions, "compaction")] if summary.compactions else []
    sign = (SIGNS[summary.tone], colour) if summary.rules else ("·", None)
    if summary.findings and not (summary.broken or summary.lost):
        sign = (SIGNS["lost"], "yellow")
    say_parts([sign, (f" {one_line(summary.title, 60) or '(no prompt)'} · {' · '.join(facts)}", None)])
    say(f"  {shown(summary.path)}", colour="cyan")
    if summary.ledger_fault or (summary.rules and summary.tone != "fine"):
        say(f"  {summary.answer}", colour=colour)
    if summary.findings:
        say(f"  damaged: {counted(summary.findings, 'finding')}; see lapse audit", colour="yellow")
    if turns:
        say(f"  {turn_ranges(turns)}")


def _say_totals(listed: list[Summary], read: int, unreadable: list[Summary]) -> None:
    if totals := rule_totals(listed):
        say("\nRules", bold=True)
        width = max(len(total.id) for total in totals)
        for total in totals:
            say(f"  {total.id:<{width}}  {_rule_sentence(total)}")
    if unreadable:
        say("\nUnreadable", bold=True)
        for summary in unreadable:
            say(f"  {shown(summary.path)}: {summary.unreadable}")
    troubled = sum(summary.found_something for summary in listed)
    among = (
        counted(read, "session") if len(listed) == read else f"{len(listed):,} of {counted(read, 'session')}"
    )
    say(f"\n{among}, {troubled:,} with something found")
    if listed and not totals:
        note("No ledger applies, so no rules were followed. Name one with --ledger.")


def _rule_sentence(total: RuleTotal) -> str:
    violations = f" ({counted(total.violations, 'violation')})" if total.violations else ""
    sessions = counted(total.sessions, "session")
    return f"lost in {total.lost_in:,} of {sessions}, broken in {total.broken_in:,}{violations}"
