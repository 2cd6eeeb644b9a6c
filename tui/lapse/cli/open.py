"""`lapse [PATH]`: opens a transcript in the app, or a folder in the browser."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from lapse.cli.options import optional_transcript_options
from lapse.diagnosis.open_options import NO_PATH, OpenOptions
from lapse.errors import LapseError
from lapse.settings import settings

if TYPE_CHECKING:
    from lapse.app.screen import MainScreen

_SESSION_ID = re.compile(r"[\w-]{6,}")


@click.command("open", short_help="Open a transcript, or browse sessions. The word can be left out.")
@optional_transcript_options
@click.option(
    "--at", default="", metavar="WHEN", help="Start at a turn (71), a time (14:05) or a line (line 412)."
)
@click.option(
    "--agent",
    metavar="NAME",
    default=lambda: settings().agent,
    help="The agent, or command, that replays offer.",
)
def command(open_options: OpenOptions, at: str, agent: str) -> None:
    """Open a transcript, or a session by its id. With a folder or nothing, browse sessions.

    When the output is not a terminal, this prints what `lapse report` or `lapse scan` would.

    \b
    Examples:
      lapse
      lapse SESSION.jsonl --ledger lapse.yaml --at 14:05
      lapse 5e38f3ad
    """
    path = open_options.path
    if path == NO_PATH or os.path.isdir(path):  # noqa: PTH112 (Path raises on a name that is too long)
        _browse(None if path == NO_PATH else path, open_options, agent)
        return
    if not os.path.lexists(path) and _SESSION_ID.fullmatch(str(path)):
        from lapse.catalog.finding import session_by_id

        open_options = replace(open_options, path=session_by_id(str(path)))
    show(open_options, agent, at)


def show(open_options: OpenOptions, agent: str = "", at: str = "") -> None:
    if not sys.stdout.isatty():
        from lapse.cli.report import report

        report(open_options)
        return
    loading = open_options.start_loading()  # Before Textual loads, so that bad input is told at once.

    def screen() -> "MainScreen":
        from lapse.app.investigation.screen import Investigation, Start

        return Investigation(_with_suggestions(open_options), loading, agent, Start(at))

    _run(screen)


def _browse(folder: Path | None, open_options: OpenOptions, agent: str) -> None:
    if not sys.stdout.isatty():
        from lapse.cli.scan import print_scan

        print_scan(folder, open_options)

    def screen() -> "MainScreen":
        from lapse.app.browser.screen import Browser

        return Browser(folder, _with_suggestions(open_options), agent)

    _run(screen)


def _with_suggestions(open_options: OpenOptions) -> OpenOptions:
    """Makes the app follow suggested rules wherever there is no ledger."""
    return replace(open_options, suggest=open_options.suggest or None)


def _run(first_screen: Callable[[], "MainScreen"]) -> None:
    _listen_to_terminal()
    from lapse.app.app import LapseApp

    app = LapseApp(first_screen())
    error = app.run()
    if error:
        raise error
    click.get_current_context().exit(app.return_code or 0)


def _listen_to_terminal() -> None:
    """Makes the terminal standard input, for the keys, if the transcript came through a pipe."""
    if not sys.stdin.isatty():
        try:
            with Path(os.ttyname(sys.stdout.fileno())).open("rb") as terminal:
                os.dup2(terminal.fileno(), sys.stdin.fileno())
        except OSError as error:
            raise LapseError("there is no terminal to read keys from; try `lapse report`") from error
