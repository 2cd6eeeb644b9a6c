"""What the commands that look through many sessions say alike."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import click

from lapse.catalog.finding import usual_folders
from lapse.catalog.passed_over import PassedOver, passed_over_sentence
from lapse.cli.output import note

Result = TypeVar("Result")

_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LINES = 2.0


def with_progress(results: Iterable[Result], total: int) -> Iterator[Result]:
    """Counts the sessions that are done: on one redrawn line on a terminal, and now and then elsewhere."""
    redraws, last = sys.stderr.isatty(), time.monotonic()
    try:
        for done, result in enumerate(results, 1):
            waited = time.monotonic() - last
            if redraws and waited > _SECONDS_BETWEEN_REDRAWS:
                click.echo(f"\rRead {done:,} of {total:,} sessions", nl=False, err=True)
                last += waited
            elif waited > _SECONDS_BETWEEN_LINES:
                note(f"Read {done:,} of {total:,} sessions")
                last += waited
            yield result
    finally:
        if redraws:
            click.echo("\r\x1b[K", nl=False, err=True)


def say_where_it_looked(folder: Path | None) -> None:
    if folder is None:
        note("No sessions were found. Lapse looked in:")
        for agent, path in usual_folders():
            note(f"  {agent:<12} {shown(path)}")
    else:
        note(f"No sessions were found in {folder}.")
    note("Name a folder that holds transcripts, or try `lapse demo`.")


def say_what_was_passed_over(counts: Counter[PassedOver]) -> None:
    if counts.total():
        note(passed_over_sentence(counts))


def shown(path: Path) -> str:
    """Returns the shortest spelling that a shell takes: from the working folder, or from the home folder."""
    for prefix, folder in (("", Path.cwd), ("~/", Path.home)):
        try:
            return prefix + str(path.relative_to(folder()))
        except (ValueError, OSError, RuntimeError):
            continue
    return str(path)
