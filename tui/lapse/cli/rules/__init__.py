"""`lapse rules`: keeps the ledger. Each subcommand is a module of this package, imported only when used."""

from importlib import import_module

import click

SUBCOMMANDS = ("suggest", "add", "list", "lift", "pin")


class _Rules(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*SUBCOMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        subcommand: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return subcommand


@click.group("rules", cls=_Rules)
def command() -> None:
    """Keep the ledger: suggest, add, list, lift and pin rules.

    \b
    Examples:
      lapse rules suggest SESSION.jsonl
      lapse rules add "Don't touch anything under legacy/" --id leave-legacy
      lapse rules pin leave-legacy --to AGENTS.md
    """
