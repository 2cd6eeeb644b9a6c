"""`lapse rules add`: writes a rule into the ledger."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from lapse.cli.options import json_option
from lapse.cli.output import note, print_json, say
from lapse.cli.rules.common import TIME, is_lifted, ledger_option, rule_json, show_rule
from lapse.errors import LapseError
from lapse.rules.ledger import ledger_in
from lapse.rules.ledger.editing import add_rule
from lapse.rules.ledger.finding import default_ledger, nearest_ledger_file
from lapse.rules.rule import APPROVED, GUARD_MODES, Forbid, Require, Rule
from lapse.rules.suggest.drafting import rule_from_text


@click.command("add")
@click.argument("text")
@click.option("--id", metavar="ID", help="Its name in reports. By default, made from its words.")
@click.option("--reason", help="Why it must hold.")
@click.option("--scope", metavar="GLOB", multiple=True, help="Files that --forbid-code applies to.")
@click.option("--topic", "topics", metavar="WORD", multiple=True, help="A word that a vaguer form might use.")
@click.option("--source", metavar="FILE", help="The steering file that states it. By default, chat.")
@click.option(
    "--statement", metavar="WORDS", help="The user's own words for it. By default, they are traced."
)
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
@click.option(
    "--guard", type=click.Choice(GUARD_MODES), help="What the guard does about it. By default, deny."
)
@click.option("--since", type=TIME, help="When it starts, in UTC unless it names a zone.")
@click.option("--until", type=TIME, help="When it ends.")
@click.option("--enforced-by", help="The test or check that enforces it.")
@ledger_option
@json_option
def command(text: str, no_infer: bool, named: Path | None, as_json: bool, **keys: Any) -> None:
    """Add a rule to the ledger, which is created if there is none.

    TEXT may be in your own words. Where they name a path or a command, and no --forbid-*
    or --require is given, the rule forbids that. --scope, --topic and --forbid-* can be repeated.

    \b
    Examples:
      lapse rules add "Don't touch anything under legacy/"
      lapse rules add "Never use a global lock" --scope 'api/*.py' --forbid-code 'threading\\.Lock'
      lapse rules add "Test before every commit" --require pytest --before 'git commit'
    """
    path = named or ledger_in(Path()).path or default_ledger(None, "")
    forbid = Forbid(**{kind: keys.pop(kind) for kind in Forbid.__struct_fields__})
    require = _require(keys.pop("require"), keys.pop("before"))
    given = {key: value for key, value in keys.items() if value}
    may_infer = not no_infer and not require and forbid == Forbid()
    inferred = may_infer and rule_from_text(text, []).forbid != Forbid()

    def new_rule(rules: Sequence[Rule]) -> Rule:
        twin = next((rule for rule in rules if rule.text == text and not is_lifted(rule)), None)
        if twin and not keys["id"]:
            raise LapseError(f"already has this rule, as '{twin.id}'; pass --id to add it again", path)
        offered = rule_from_text(text, [rule.id for rule in rules])
        return replace(offered, forbid=offered.forbid if inferred else forbid, require=require, **given)

    above = None if named or path.exists() else nearest_ledger_file(Path.cwd())
    rule = add_rule(path, new_rule)
    if above:
        note(f"This starts a second ledger. A guard that keeps {above} will not see this rule.")
    for tool in forbid.tools:
        if "(" in tool:  # As an agent's own permissions are written.
            note(f"No tool is named {tool!r}. Use --forbid-command or --forbid-path.")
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
    if first and before:
        return Require(first, before)
    if first or before:
        raise LapseError("--require and --before go together, as in --require pytest --before 'git commit'")
    return None
