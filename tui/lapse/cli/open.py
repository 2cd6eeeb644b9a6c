"""`lapse FILE`: opens a transcript in the app."""

import sys
from pathlib import Path

import click

from lapse.cli.options import transcript_options
from lapse.cli.report import report
from lapse.diagnosis.opening import Opening


@click.command("open")
@transcript_options
def command(opening: Opening) -> None:
    """Open a transcript in the app. The word `open` can be left out.

    \b
    Example:
      lapse SESSION.jsonl --ledger lapse.yaml
    """
    report(opening)


def show(path: Path, ledger_path: Path | None = None, agent: str | None = None) -> None:
    report(Opening(path, ledger_path))
