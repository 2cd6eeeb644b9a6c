"""`lapse rules pin`: writes a rule into a steering file, and shows how to deny what it forbids."""

import sys
from collections.abc import Callable
from pathlib import Path

import click
from msgspec import to_builtins

from lapse.cli.options import AgentName, json_option
from lapse.cli.output import DIFF_COLOURS, can_ask, note, print_json, say
from lapse.cli.rules.common import existing_ledger, ledger_option
from lapse.errors import LapseError
from lapse.registry import all_agents
from lapse.rules.denials import denials_for
from lapse.rules.ledger.editing import rule_named
from lapse.rules.pin import Pin, plan_pin
from lapse.rules.pin_placement import file_for_pins
from lapse.transcript.permissions import Denial
from lapse.transcript.steering import agents_loading


@click.command("pin")
@click.argument("rule_id", metavar="ID")
@click.option(
    "--to",
    "steering_file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The steering file. By default, the one that --agent loads in the current folder.",
)
@click.option(
    "--agent",
    type=AgentName(lambda agent: agent.steering),
    help="The agent that must see the pin, and whose permission settings to show. By default, those that "
    "load the file.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Show the diff and the settings, and write nothing.")
@ledger_option
@json_option
def command(
    rule_id: str,
    steering_file: Path | None,
    agent: str | None,
    yes: bool,
    dry_run: bool,
    named: Path | None,
    as_json: bool,
) -> None:
    """Write a rule into a steering file.

    Shows the diff, warns if the file would hide another or go unseen, and asks first. Then prints the
    permission settings that deny what the rule forbids, which Lapse never writes itself.

    \b
    Example:
      lapse rules pin leave-legacy --agent claude-code
    """
    path, rules = existing_ledger(named)
    rule = rule_named(rules, rule_id, path)
    if steering_file is None:
        if agent is None:
            raise LapseError("name the agent with --agent, or its steering file with --to")
        steering_file = Path(file_for_pins(agent, Path()))
    pin = plan_pin(rule, steering_file, path)
    warnings = pin.warnings(agent)
    writes = bool(pin.diff) and not dry_run
    if not as_json:
        _show_diff(pin, lambda line: say(line, colour=DIFF_COLOURS.get(line[:1])))
    for warning in warnings:
        note(f"Warning: {warning}")
    if writes and not yes:
        _ask(pin, diff_seen=not as_json and sys.stdout.isatty())
    if writes:
        pin.apply()
    agents = [agent] if agent else [each.name for each in agents_loading(steering_file) or all_agents()]
    found = [denial for name in agents for denial in denials_for(rule, name)]
    if as_json:
        pinning = {"id": rule.id, "file": str(steering_file), "diff": pin.diff, "written": writes}
        print_json({"ledger": str(path), **pinning, "warnings": warnings, "denials": to_builtins(found)})
        return
    if writes:
        say(f"\nPinned {rule.id} in {steering_file}.")
    elif pin.diff:
        say("\nNothing was written.")
    else:
        say(f"{steering_file} already states {rule.id}.")
    _show_denials(found)


def _show_diff(pin: Pin, show: Callable[[str], None]) -> None:
    for line in pin.diff.split("\n")[:-1]:
        show(line.removesuffix("\r"))


def _ask(pin: Pin, diff_seen: bool) -> None:
    if not can_ask():
        raise LapseError("there is no terminal to ask on; pass --yes to write it", pin.path)
    if not diff_seen:
        _show_diff(pin, note)
    if not click.confirm(f"Write this to {pin.path}?", err=True):
        raise LapseError("nothing was written")


def _show_denials(found: list[Denial]) -> None:
    if found:
        say("\nA sentence that is kept does not stop an action. To deny it as well:")
    for denial in found:
        say(f"\n{denial.agent}, in {denial.file}" if denial.text else f"\n{denial.agent}", bold=True)
        for line in denial.text.splitlines():
            say(f"  {line}".rstrip())
        say(click.wrap_text(denial.note, initial_indent="  ", subsequent_indent="  "))
