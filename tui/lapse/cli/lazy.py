"""A group whose commands are modules, each imported only when it is used."""

from importlib import import_module
from typing import ClassVar

import click


class LazyGroup(click.Group):
    package: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]
    """In the order of the help. Each has a `command`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return None
        command: click.Command = import_module(f"{self.package}.{cmd_name}").command
        return command
