"""`lapse rules test`: what the rules would have denied in past sessions."""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import click

from lapse.catalog.project import Project
from lapse.catalog.trial import PastCall, RuleTrial, Trial, sum_up
from lapse.catalog.trying import sessions_to_try, try_sessions
from lapse.cli.options import PATH, json_option
from lapse.cli.output import Exit, exit_status, finish, note, print_json, say, say_parts, say_section
from lapse.cli.rules.common import existing_ledger, ledger_option
from lapse.cli.sessions import shown, with_progress
from lapse.errors import LapseError
from lapse.rules.ledger.editing import rule_named


@click.command("test")
@click.argument("rule_id", metavar="[ID]", required=False)
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@ledger_option
@json_option
def command(rule_id: str | None, folder: Path | None, named: Path | None, as_json: bool) -> None:
    """Try a rule on past sessions, and show each call that it would have denied.

    Without ID, it tries every rule. Without DIR, it reads each agent's sessions in the ledger's
    folder, its subfolders and its worktrees.

    \b
    Examples:
      lapse rules test
      lapse rules test no-push transcripts/
    """
    path, rules = existing_ledger(named)
    is_an_id = any(rule.id == rule_id for rule in rules)
    if rule_id and not is_an_id and folder is None and ("/" in rule_id or os.path.lexists(rule_id)):
        folder, rule_id = Path(rule_id), None
    if rule_id is not None:
        rules = (rule_named(rules, rule_id, path),)
    checked = [rule for rule in rules if rule.checked]
    unchecked = [rule.id for rule in rules if not rule.checked]
    if not checked:
        raise LapseError(f"there is nothing to try: give {rule_id or 'a rule'} a forbid or a require", path)

    project = Project.at(str(path.absolute().parent))
    sessions = sessions_to_try(project, folder)
    with closing(try_sessions(sessions, checked, project, any_project=folder is not None)) as results:
        trial = sum_up(with_progress(results, len(sessions)), checked)

    if as_json:
        print_json({"ledger": str(path), **_as_json(trial), "not_checked": unchecked})
    else:
        say_section("Unreadable", [f"{shown(each.path)}: {each.unreadable}" for each in trial.unreadable])
        if trial.sessions:
            _say_trial(trial, unchecked)
    if not trial.sessions:
        where = f"in {folder}" if folder else f"of {project.roots[0]}"
        note(f"There is no session {where} to try. Name a folder that holds transcripts.")
        finish(Exit.INCONCLUSIVE)
    finish(exit_status(trial.found_something))


def _say_trial(trial: Trial, unchecked: list[str]) -> None:
    _say_calls("Could not be read", [(call, call.gist, "") for call in trial.unread])
    for each in trial.rules:
        _say_calls(each.rule.id, [(m.call, m.evidence, each.remark_on(m)) for m in each.matches])
    for incident in trial.incidents:
        _say_calls(incident.verdict, [(incident.call, incident.call.gist, "")])
    for each in trial.rules:
        say(each.sentence, bold=True)
        if each.advice:
            say(f"  {each.advice}", colour="yellow")
    if unchecked:
        say(f"Not checked, as they have no forbid or require: {', '.join(unchecked)}")
    say(trial.coverage)


def _say_calls(title: str, rows: Sequence[tuple[PastCall, str, str]]) -> None:
    """Prints each call with its text and a remark, under its session."""
    if not rows:
        return
    say(title, bold=True)
    for session, calls in groupby(rows, lambda row: row[0].session):
        say(f"  {shown(session)}", colour="cyan")
        for call, text, remark in calls:
            parts: list[tuple[str, str | None]] = [
                (f"    {call.place}  {call.tool or 'reply'}  {text}", None)
            ]
            if remark:
                parts.append((f"  ({remark})", "yellow"))
            say_parts(parts)
    say()


def _as_json(trial: Trial) -> dict[str, object]:
    return {
        "sessions": trial.sessions,
        "rules": [_rule_json(each) for each in trial.rules],
        "unread": [_call_json(call) for call in trial.unread],
        "incidents": [_call_json(each.call) | {"caught_by": each.caught_by} for each in trial.incidents],
        "unreadable": [{"path": str(each.path), "reason": each.unreadable} for each in trial.unreadable],
    }


def _rule_json(tried: RuleTrial) -> dict[str, object]:
    matches = [
        _call_json(match.call)
        | {
            "evidence": match.evidence,
            "denied": bool(match.call.tool) and tried.denies(match),
            "asked": match.asked,
            "blocked": match.blocked,
        }
        for match in tried.matches
    ]
    return {"id": tried.rule.id, "matches": matches, "advice": tried.advice or None}


def _call_json(call: PastCall) -> dict[str, object]:
    return {
        "session": str(call.session),
        "thread": call.thread,
        "turn": call.turn,
        "file": call.file,
        "line": call.line,
        "tool": call.tool or None,
        "text": call.gist,
    }
