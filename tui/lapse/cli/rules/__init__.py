"""`lapse rules`: keeps the ledger. Each subcommand is a module of this package, imported only when used."""

import click

from lapse.cli.lazy import LazyGroup

SUBCOMMANDS = ("suggest", "add", "list", "test", "lift", "pin")


class _Rules(LazyGroup):
    package, modules = __name__, SUBCOMMANDS


@click.group("rules", cls=_Rules)
def command() -> None:
    """Keep the ledger: suggest, add, list, test, lift and pin rules.

    \b
    Examples:
      lapse rules suggest SESSION.jsonl
      lapse rules add "Don't touch anything under legacy/" --id leave-legacy
      lapse rules test leave-legacy
      lapse rules pin leave-legacy --agent codex
    """
