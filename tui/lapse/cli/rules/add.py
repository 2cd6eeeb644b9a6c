"""`lapse rules add`: writes a rule into the ledger."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from lapse.cli.options import json_option
from lapse.cli.output import print_json, say
from lapse.cli.rules.common import TIME, is_lifted, ledger_option, rule_json, show_rule
from lapse.errors import LapseError
from lapse.rules.ledger import ledger_in
from lapse.rules.ledger.editing import save_rule
from lapse.rules.ledger.finding import default_ledger
from lapse.rules.ledger.loading import rules_in
from lapse.rules.rule import APPROVED, Forbid, Require
from lapse.rules.suggest import rule_from_text


@click.command("add")
@click.argument("text")
@click.option("--id", metavar="ID", help="Its name in reports. By default, made from its words.")
@click.option("--reason", help="Why it must hold.")
@click.option("--scope", metavar="GLOB", multiple=True, help="Files that --forbid-code applies to.")
@click.option("--topic", "topics", metavar="WORD", multiple=True, help="A word that a vaguer form might use.")
@click.option("--source", metavar="FILE", help="The steering file that states it. By default, chat.")
@click.option("--forbid-code", "code", metavar="REGEX", multiple=True, help="Lines that may not be added.")
@click.option("--forbid-path", "paths", metavar="GLOB", multiple=True, help="Files that may not be changed.")
@click.option("--forbid-read", "reads", metavar="GLOB", multiple=True, help="Files that may not be read.")
@click.option("--forbid-tool", "tools", metavar="NAME", multiple=True, help="Tools that may not be called.")
@click.option("--forbid-command", "commands", metavar="REGEX", multiple=True, help="What may not be run.")
@click.option("--forbid-reply", "replies", metavar="REGEX", multiple=True, help="What may not be said.")
@click.option("--no-infer", is_flag=True, help="Take no forbid from the words of TEXT.")
@click.option("--require", metavar="REGEX", help="A command that must have run before that of --before.")
@click.option("--before", metavar="REGEX", help="The command that --require guards.")
@click.option("--unless", type=click.Choice([APPROVED]), help="Fine if the user's last message asked for it.")
@click.option("--since", type=TIME, help="When it starts, in UTC unless it names a zone.")
@click.option("--until", type=TIME, help="When it ends.")
@click.option("--enforced-by", help="The test or check that enforces it.")
@ledger_option
@json_option
def command(text: str, no_infer: bool, named: Path | None, as_json: bool, **keys: Any) -> None:
    """Add a rule to the ledger, which is created if there is none.

    Give TEXT in the words that the agent was told. Where they name a path or a command, and no --forbid-*
    or --require is given, the rule forbids that. --scope, --topic and --forbid-* can be repeated.

    \b
    Examples:
      lapse rules add "Don't touch anything under legacy/"
      lapse rules add "Never use a global lock" --scope 'api/*.py' --forbid-code 'threading\\.Lock'
      lapse rules add "Test before every commit" --require pytest --before 'git commit'
    """
    path = named or ledger_in(Path()).path or default_ledger(None, "")
    rules = rules_in(path) if path.is_file() else ()
    if not keys["id"] and (twin := next((r for r in rules if r.text == text and not is_lifted(r)), None)):
        raise LapseError(f"already has this rule, as '{twin.id}'; pass --id to add it again", path)
    forbid = Forbid(**{kind: keys.pop(kind) for kind in Forbid.__struct_fields__})
    require = _require(keys.pop("require"), keys.pop("before"))
    offered = rule_from_text(text, [rule.id for rule in rules])
    inferred = not (no_infer or require) and forbid == Forbid() != offered.forbid
    given = {key: value for key, value in keys.items() if value}
    rule = save_rule(
        path, replace(offered, forbid=offered.forbid if inferred else forbid, require=require, **given)
    )
    if as_json:
        print_json({"ledger": str(path), "rule": rule_json(rule), "inferred": inferred})
        return
    say(f"Added to {path}:\n")
    show_rule(rule)
    if inferred:
        say("\nThe forbid was taken from the rule's words. If it is wrong, change it in the ledger.")
    elif not rule.checked:
        say("\nLapse will follow its words, but needs a forbid or a require to find violations.")


def _require(first: str | None, before: str | None) -> Require | None:
    if bool(first) != bool(before):
        raise LapseError("--require and --before go together, as in --require pytest --before 'git commit'")
    return Require(first, before) if first and before else None
