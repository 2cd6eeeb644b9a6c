"""`lapse rules list`: the rules in a ledger."""

from pathlib import Path

import click

from lapse.cli.options import json_option
from lapse.cli.output import print_json, say
from lapse.cli.rules.common import existing_ledger, ledger_option, rule_json, show_rule
from lapse.units import counted


@click.command("list")
@ledger_option
@json_option
def command(named: Path | None, as_json: bool) -> None:
    """Show the ledger's rules, as Lapse reads them.

    \b
    Example:
      lapse rules list --ledger DECISIONS.md
    """
    path, rules = existing_ledger(named)
    if as_json:
        print_json({"ledger": str(path), "rules": [rule_json(rule) for rule in rules]})
        return
    for rule in rules:
        show_rule(rule)
        say()
    say(f"{counted(len(rules), 'rule')} in {path}.")
