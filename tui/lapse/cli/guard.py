"""`lapse guard`: keeps the ledger's rules inside a running agent."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import click
from msgspec import to_builtins

from lapse.cli.options import AgentName, Callback, decorated, json_option
from lapse.cli.output import DIFF_COLOURS, can_ask, exit_status, finish, note, print_json, say
from lapse.errors import LapseError
from lapse.guard import installing
from lapse.guard.installing import Change, agents_with_hooks, guarded_files, hooks_of
from lapse.guard.status import Status, status_of, statuses_of
from lapse.registry import Agent, find_agent
from lapse.rules.ledger.finding import nearest_ledger_file
from lapse.rules.ledger.loading import rules_in
from lapse.units import counted

_FILE = click.Path(path_type=Path, dir_okay=False)


def _place_options(callback: Callback) -> Callback:
    return decorated(
        callback,
        [
            click.option("--agent", "name", type=AgentName(lambda agent: agent.hooks), help="Whose hooks."),
            click.option("--to", type=_FILE, metavar="FILE", help="A file other than the agent's usual one."),
            click.option(
                "--ledger",
                type=_FILE,
                metavar="FILE",
                help="The rules. By default, the nearest ledger at or above the current folder.",
            ),
            json_option,
        ],
    )


def _change_options(callback: Callback) -> Callback:
    user = click.option(
        "--user", "for_all", is_flag=True, help="In your own settings, for every project that has a ledger."
    )
    yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
    dry_run = click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
    return _place_options(decorated(callback, [user, yes, dry_run]))


@click.group("guard")
def command() -> None:
    """Keep the rules inside a running agent: restore them after a compaction, and deny what breaks them.

    \b
    Examples:
      lapse guard install --agent claude-code
      lapse guard status
    """


@command.command()
@_change_options
def install(
    name: str | None,
    to: Path | None,
    ledger: Path | None,
    as_json: bool,
    for_all: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Add the guard to an agent's hooks. It shows the diff, and asks first.

    \b
    Example:
      lapse guard install --agent claude-code --dry-run
    """
    if name is None:
        raise LapseError(f"name the agent with --agent: {', '.join(a.name for a in agents_with_hooks())}")
    if for_all and ledger:
        raise LapseError("with --user the guard finds each project's own ledger; leave out --ledger")
    (agent,), (ledger, project) = _agents(name), _ledger_and_project(ledger)
    if ledger is None and not for_all:
        raise LapseError(
            "there is no ledger here or above; start one with `lapse rules add`, or pass --ledger"
        )
    rules = rules_in(ledger) if ledger else ()
    change = installing.plan_install(agent, ledger, None if for_all else project, to)
    if _make([change], yes, dry_run, as_json) and not as_json:
        checked = sum(rule.checks_calls for rule in rules)
        say(f"It restores {counted(len(rules), 'rule')} here, and checks calls against {checked}.")
        _say_status(status_of(agent, project, change.file))


@command.command()
@_change_options
def uninstall(
    name: str | None,
    to: Path | None,
    ledger: Path | None,
    as_json: bool,
    for_all: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Take the guard out again: of one agent, or of all.

    \b
    Example:
      lapse guard uninstall --dry-run
    """
    if to and name is None:
        raise LapseError("with --to, name the agent with --agent")
    project = None if for_all else _ledger_and_project(ledger)[1]
    changes = [
        installing.plan_uninstall(agent, project or Path.home(), file)
        for agent in _agents(name)
        for file in ([to] if to else guarded_files(agent, project))
    ]
    _make(changes, yes, dry_run, as_json)
    if not (for_all or to) and any(guarded_files(agent, None) for agent in _agents(name)):
        note("A guard for all your projects stays. Pass --user to take that out.")


@command.command()
@_place_options
def status(name: str | None, to: Path | None, ledger: Path | None, as_json: bool) -> None:
    """Say whether the guard is live, what it has done, and what it cannot see.

    The status is 0 if every guard here is live, and otherwise 1.

    \b
    Example:
      lapse guard status --json
    """
    _, project = _ledger_and_project(ledger)
    found = [each for agent in _agents(name) for each in statuses_of(agent, project)]
    if to and name:
        found = [status_of(_agents(name)[0], project, to.absolute())] if installing.has_guard(to) else []
    if as_json:
        print_json({"project": str(project), "guards": [_status_json(each) for each in found]})
    elif not found:
        say(f"No guard is installed for {project}. Add one with `lapse guard install --agent NAME`.")
    else:
        for each in found:
            _say_status(each)
    finish(exit_status(not found or not all(each.is_live for each in found)))


def _agents(name: str | None) -> list[Agent]:
    agent = find_agent(name) if name else None
    return [agent] if agent else agents_with_hooks()


def _ledger_and_project(named: Path | None) -> tuple[Path | None, Path]:
    """The project is the ledger's folder. A named ledger may lie anywhere, so then it is the repository."""
    here = Path.cwd()
    found = None if named else nearest_ledger_file(here)
    if found:
        return found, found.parent
    return named, next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _make(planned: Sequence[Change], yes: bool, dry_run: bool, as_json: bool) -> bool:
    """Shows the changes, asks, and makes them. Returns whether the files now stand as planned."""
    changes = [change for change in planned if change.before != change.after]
    for line in (line for change in changes for line in change.diff.split("\n")):
        if not as_json:
            say(line, colour=DIFF_COLOURS.get(line[:1]))
        elif not (yes or dry_run):
            note(line)
    if changes and not (yes or dry_run):
        if not can_ask():
            raise LapseError("there is no terminal to ask on; pass --yes to write it", changes[0].file)
        if not click.confirm("Make this change?", err=True):
            raise LapseError("nothing was written")
    if not dry_run:
        for change in changes:
            change.apply()
    if as_json:
        files = [{"agent": each.agent.name, "file": str(each.file), "diff": each.diff} for each in planned]
        print_json({"files": files, "written": bool(changes) and not dry_run})
    elif not changes:
        say("There is nothing to change.")
    else:
        say("\nNothing was written." if dry_run else "\nDone.")
    return not (changes and dry_run)


def _say_status(status: Status) -> None:
    say(
        f"\n{status.agent.title}: {status.headline}",
        colour="green" if status.is_live else "yellow",
        bold=True,
    )
    for line in status.details():
        say(f"  {line}")


def _status_json(status: Status) -> dict[str, object]:
    def moment(seconds: float | None) -> str | None:
        return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None

    return {
        "agent": status.agent.name,
        "file": str(status.file),
        "live": status.is_live,
        "state": status.headline,
        "trusted": status.trust.is_trusted,
        "advice": status.trust.advice,
        "last_heard": moment(status.last_heard),
        "problem": status.problem or None,
        "log": [to_builtins(each) | {"time": moment(each.time)} for each in status.notes],
        "limits": hooks_of(status.agent).blind_spots,
    }
