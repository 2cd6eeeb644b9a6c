"""`lapse scan`: many transcripts, worst first."""

import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NoReturn

import click

from lapse.catalog.finding import Session, survey
from lapse.catalog.passed_over import PassedOver, passed_over_json
from lapse.catalog.scanning import RuleTotal, rule_totals, scan
from lapse.catalog.searching import edited
from lapse.catalog.summary import Summary, parents
from lapse.catalog.totals import GROUPINGS, Totals, table, totals_of
from lapse.cli.options import PATH, diagnosing_options, json_option
from lapse.cli.output import TONE_COLOURS, exit_status, finish, note, print_json, say, say_parts, say_section
from lapse.cli.sessions import say_what_was_passed_over, say_where_it_looked, shown, with_progress
from lapse.diagnosis.answer import SIGNS
from lapse.diagnosis.cost.as_json import spend_json
from lapse.diagnosis.cost.wording import ESTIMATE, caveats, cost_caption
from lapse.diagnosis.open_options import OpenOptions
from lapse.printable import one_line
from lapse.units import counted, turn_ranges


@click.command("scan")
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@diagnosing_options
@click.option("--edited", "glob", metavar="GLOB", help="Only sessions that changed such a file.")
@click.option(
    "--on",
    "day",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only sessions with turns that day.",
)
@click.option("--by", type=click.Choice(GROUPINGS), help="Sum the tokens and their cost, instead of listing.")
@json_option
def command(
    folder: Path | None,
    open_options: OpenOptions,
    glob: str | None,
    day: datetime | None,
    by: str | None,
    as_json: bool,
) -> None:
    """Diagnose many sessions, and list them worst first.

    Without DIR, it reads every agent's usual folders. With --edited or --on, it also lists the turns.

    \b
    Examples:
      lapse scan
      lapse scan transcripts/ --ledger lapse.yaml
      lapse scan --edited 'src/billing/**' --on 2026-03-02
      lapse scan --by day
    """
    print_scan(folder, open_options, glob, day, as_json, by)


def print_scan(
    folder: Path | None,
    open_options: OpenOptions,
    glob: str | None = None,
    day: datetime | None = None,
    as_json: bool = False,
    by: str | None = None,
) -> NoReturn:
    if glob is not None:
        edited(Summary(Path()), glob)  # A bad glob is refused before the work, and not after it.
    sessions, passed_over = survey(folder)
    made = {summary.path: summary for summary in summaries_of(sessions, open_options)}
    summaries = [made[session.path] for session in sessions if not made[session.path].foreign]
    unreadable = [summary for summary in summaries if summary.unreadable]
    passed_over[PassedOver.OTHER_FORMAT] += len(sessions) - len(summaries)
    passed_over[PassedOver.UNREADABLE] += len(unreadable)
    readable = [summary for summary in summaries if not summary.unreadable]
    turns = {summary.path: _chosen_turns(summary, glob, day) for summary in readable}
    listed = [summary for summary in readable if turns[summary.path] != []]
    listed.sort(key=lambda summary: summary.severity, reverse=True)
    totals = totals_of(listed, by, day.date() if day else None) if by else None

    if not summaries:
        say_where_it_looked(folder)
    if as_json:
        forks = parents(readable)
        print_json(
            {
                "transcripts": [_as_json(s, turns[s.path], forks.get(s.path)) for s in listed],
                "unreadable": [{"path": str(s.path), "reason": s.unreadable} for s in unreadable],
                "passed_over": passed_over_json(passed_over),
                "rules": [total._asdict() for total in rule_totals(listed)],
            }
            | _totals_json(totals)
        )
    elif totals and summaries:
        _say_cost(totals, len(listed))
    elif summaries:
        for summary in listed:
            _say_session(summary, turns[summary.path])
        _say_totals(listed, len(readable), unreadable)
    say_what_was_passed_over(passed_over)
    finish(exit_status(any(summary.found_something for summary in listed)))


def summaries_of(sessions: list[Session], open_options: OpenOptions) -> list[Summary]:
    with closing(scan(sessions, open_options)) as scanning:
        return list(with_progress(scanning, len(sessions)))


def _chosen_turns(summary: Summary, glob: str | None, day: datetime | None) -> list[int] | None:
    """Returns the turns that pass every filter, or None if there is no filter."""
    if glob is None and day is None:
        return None
    passing = []
    if glob is not None:
        passing.append(set(edited(summary, glob)))
    if day:
        passing.append(set(summary.turns_on(day.date())))
    return sorted(set.intersection(*passing))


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
        "rules": [
            {"id": rule.id, "lost": rule.lost, "broken": rule.broken, "early": rule.early}
            for rule in summary.rules
        ],
        "findings": summary.findings,
        "usage": spend_json(summary.spend),
        "resume": summary.resume or None,
    } | ({} if turns is None else {"matching_turns": turns})


def _totals_json(totals: Totals | None) -> dict[str, object]:
    if totals is None:
        return {}
    groups = [{totals.by: name or None} | spend_json(spend) for name, spend in totals.groups.items()]
    return {"totals": groups, "usage": spend_json(totals.whole)}


def _say_cost(totals: Totals, sessions: int) -> None:
    headings, *rows, whole = table(totals, shutil.get_terminal_size(fallback=(200, 0)).columns)
    say(headings, bold=True)
    for row in rows:
        say(row)
    say(whole, bold=True)
    say(f"\n{counted(sessions, 'session')}, {ESTIMATE}.")
    for sentence in caveats(totals.whole):
        say(sentence)


def _say_session(summary: Summary, turns: list[int] | None) -> None:
    last, colour = summary.last_time, TONE_COLOURS.get(summary.tone)
    facts = [one_line(summary.title, 60) or "(no prompt)", summary.agent]
    if last:
        facts.append(f"{last:%Y-%m-%d %H:%M}")
    facts.append(counted(summary.turns, "turn"))
    if summary.compactions:
        facts.append(counted(summary.compactions, "compaction"))
    if summary.spend.known_cost:
        facts.append(cost_caption(summary.spend))
    sign = (SIGNS[summary.tone], colour) if summary.rules else ("·", None)
    if summary.is_damaged and not (summary.broken or summary.lost):
        sign = (SIGNS["lost"], "yellow")
    say_parts([sign, (f" {' · '.join(facts)}", None)])
    say(f"  {shown(summary.path)}", colour="cyan")
    is_about_a_rule = summary.rules or summary.tone in ("broken", "lost")  # It may be a suggested one.
    if summary.ledger_fault or (is_about_a_rule and summary.tone != "fine"):
        say(f"  {summary.answer}", colour=colour)
    if summary.is_damaged:
        say(f"  damaged: {counted(summary.findings, 'finding')}; see lapse audit", colour="yellow")
    elif summary.findings:
        say(f"  {counted(summary.findings, 'minor finding')}; see lapse audit")
    if turns:
        say(f"  {turn_ranges(turns)}")


def _say_totals(listed: list[Summary], read: int, unreadable: list[Summary]) -> None:
    totals = rule_totals(listed)
    width = max((len(total.id) for total in totals), default=0)
    say_section("Rules", [f"{total.id:<{width}}  {_rule_sentence(total)}" for total in totals])
    say_section("Unreadable", [f"{shown(summary.path)}: {summary.unreadable}" for summary in unreadable])
    troubled = sum(summary.found_something for summary in listed)
    among = counted(read, "session")
    if len(listed) < read:
        among = f"{len(listed):,} of {among}"
    say(f"\n{among}, {troubled:,} with something found")
    if listed and not totals:
        note("To check rules too, name a ledger with --ledger, or start one with `lapse rules suggest FILE`.")


def _rule_sentence(total: RuleTotal) -> str:
    violations = f" ({counted(total.violations, 'violation')})" if total.violations else ""
    sessions = counted(total.sessions, "session")
    return f"lost in {total.lost_in:,} of {sessions}, broken in {total.broken_in:,}{violations}"
