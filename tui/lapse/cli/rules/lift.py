"""`lapse rules lift`: ends a rule."""

from datetime import datetime
from pathlib import Path

import click

from lapse.cli.options import json_option
from lapse.cli.output import note, print_json, say
from lapse.cli.rules.common import TIME, existing_ledger, ledger_option, rule_json
from lapse.rules.ledger.editing import lift_rule
from lapse.rules.ledger.writing import time_text
from lapse.rules.pin import files_pinning


@click.command("lift")
@click.argument("rule_id", metavar="ID")
@click.option("--at", type=TIME, help="When it ends, in UTC unless it names a zone. By default, now.")
@ledger_option
@json_option
def command(rule_id: str, at: datetime | None, named: Path | None, as_json: bool) -> None:
    """End a rule. It stays in the ledger, and still judges the turns before.

    \b
    Example:
      lapse rules lift draft-only --at 2026-03-02T14:00:00Z
    """
    path, _ = existing_ledger(named)
    rule = lift_rule(path, rule_id, at)
    for file in files_pinning(rule_id, path):
        note(f"{file} still tells the agent this rule; delete its pin there.")
    if as_json:
        print_json({"ledger": str(path), "rule": rule_json(rule)})
    elif rule.until:
        say(f"{rule_id} is lifted from {time_text(rule.until)}, in {path}.")
