"""The `lapse` command. Each subcommand is a module of this package, imported only when it is used."""

import gc
import os
from typing import TYPE_CHECKING, Any

import click

from lapse.cli.lazy import LazyGroup
from lapse.cli.output import Exit, complain
from lapse.errors import LapseError
from lapse.version import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = (
    "open",
    "demo",
    "scan",
    "search",
    "report",
    "context",
    "window",
    "rules",
    "check",
    "audit",
    "replay",
    "bisect",
    "minimize",
    "repro",
    "export",
    "record",
)


class _Lapse(LazyGroup):
    package, modules = __name__, COMMANDS

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_command = (
            args[0] in (*COMMANDS, "--version", *ctx.help_option_names) if args else ctx.resilient_parsing
        )
        if not is_command:
            if args and not ctx.resilient_parsing:
                _refuse_misspelt_command(ctx, args[0])
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def invoke(self, ctx: click.Context) -> Any:
        # Imports and transcripts make many lasting objects, which frequent collections would only rescan.
        gc.set_threshold(200_000)
        try:
            return super().invoke(ctx)
        except LapseError as error:
            complain(str(error))
            ctx.exit(Exit.BAD_INPUT)
        except (KeyboardInterrupt, click.Abort):
            # Click would exit with 1, which here means that something was found.
            complain("interrupted")
            ctx.exit(Exit.INTERRUPTED)


def _refuse_misspelt_command(ctx: click.Context, word: str) -> None:
    """Any other word is taken for a path or a session's id."""
    if word.isalpha() and not os.path.lexists(word):
        from difflib import get_close_matches

        if meant := get_close_matches(word, COMMANDS, cutoff=0.75):
            ctx.fail(f"No such command or file {word!r}. Did you mean {' or '.join(map(repr, meant))}?")


@click.group(cls=_Lapse, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="lapse")
def main() -> None:
    """A debugger for coding-agent transcripts: see where a rule left the context, and prove it by replay.

    \b
    Examples:
      lapse demo
      lapse
      lapse SESSION.jsonl --ledger lapse.yaml

    Exit status: 0 nothing found, 1 something found, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
