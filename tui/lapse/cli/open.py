"""`lapse FILE`: opens a transcript in the app."""

import os
import sys
from pathlib import Path

import click
from msgspec.structs import replace

from lapse.cli.options import transcript_options
from lapse.diagnosis.opening import Opening
from lapse.errors import LapseError


@click.command("open")
@transcript_options
@click.option(
    "--agent", metavar="NAME", default="", help="The agent, or its command, that `r` and `b` offer."
)
def command(opening: Opening, agent: str) -> None:
    """Open a transcript in the app. The word `open` can be left out.

    When the output is not a terminal, the report is printed instead.

    \b
    Example:
      lapse SESSION.jsonl --ledger lapse.yaml
    """
    show(opening, agent)


def show(opening: Opening, agent: str = "") -> None:
    if not sys.stdout.isatty():
        from lapse.cli.report import report

        report(opening)
        return
    loading = opening.start_loading()
    _listen_to_terminal()

    from lapse.app.app import LapseApp
    from lapse.app.investigation.screen import Investigation

    app = LapseApp(Investigation(replace(opening, suggest=opening.suggest or None), loading, agent))
    if error := app.run():
        raise error
    click.get_current_context().exit(app.return_code or 0)


def _listen_to_terminal() -> None:
    """When the transcript came through a pipe, keys have to come from the terminal itself."""
    if not sys.stdin.isatty():
        try:
            with Path(os.ttyname(sys.stdout.fileno())).open("rb") as terminal:
                os.dup2(terminal.fileno(), sys.stdin.fileno())
        except OSError as error:
            raise LapseError("there is no terminal to read keys from; try `lapse report`") from error
