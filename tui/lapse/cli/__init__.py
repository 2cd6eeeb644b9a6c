"""The `lapse` command. Each subcommand is a module of this package, imported only when it is used."""

import atexit
import errno
import gc
import os
import sys
from contextlib import suppress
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
    "why",
    "report",
    "context",
    "window",
    "changes",
    "rules",
    "guard",
    "check",
    "audit",
    "replay",
    "bisect",
    "minimize",
    "repro",
    "export",
    "record",
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Lapse(LazyGroup):
    package, modules = __name__, COMMANDS

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Tells of output that cannot be written, whoever printed it. Click sees only to a closed pipe."""
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            with suppress(OSError):  # Standard error may be on the same disk.
                complain(
                    str(LapseError.from_os_error(error, error.filename or "the output could not be written"))
                )
            # On its way out, Python would try again to write what is left, and end with a status of its own.
            sys.stdout = sys.stderr = None
            sys.exit(Exit.BAD_INPUT)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Puts `open` in front of a line that names no command."""
        if not args:
            if not ctx.resilient_parsing:  # Otherwise the shell is completing, and should offer the commands.
                args = ["open"]
        elif args[0] not in (*COMMANDS, "--version", *ctx.help_option_names):
            if not ctx.resilient_parsing:
                _refuse_misspelt_command(ctx, args[0])
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def invoke(self, ctx: click.Context) -> Any:
        # Imports and transcripts make many lasting objects, which frequent collections would only rescan.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)  # Nor is there any use in collecting them at exit.
        try:
            return super().invoke(ctx)
        except LapseError as error:
            complain(str(error))
            ctx.exit(Exit.BAD_INPUT)
        except MemoryError:
            complain("there is not enough memory to go on")
            ctx.exit(Exit.BAD_INPUT)
        except (KeyboardInterrupt, click.Abort):
            # Click would exit with 1, which here means that something was found.
            complain("interrupted")
            ctx.exit(Exit.INTERRUPTED)
        finally:
            _tell_of_broken_plugins()


def _tell_of_broken_plugins() -> None:
    """Comes last, since the app would paint over anything that was printed while it ran."""
    from lapse.registry import plugin_problems  # `lapse --version` should not load msgspec.

    for problem in plugin_problems():
        complain(problem)


def _refuse_misspelt_command(ctx: click.Context, word: str) -> None:
    """Fails on a word that is nearly a command. Any other is taken for a path or a session's id."""
    if word.isalpha() and not os.path.lexists(word):
        from difflib import get_close_matches

        meant = get_close_matches(word, COMMANDS, cutoff=0.75)
        if meant:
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
