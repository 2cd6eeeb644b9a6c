"""How commands answer: results on standard output, progress on standard error, and an exit status."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NoReturn

import click

from lapse.printable import as_ascii, is_unicode_terminal, printable

SCHEMA = 1
TONE_COLOURS = {"broken": "red", "lost": "yellow", "fine": "green"}
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Exit(IntEnum):
    NOTHING_FOUND = 0
    FOUND = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130


def say(text: str = "", *, colour: str | None = None, bold: bool = False) -> None:
    """Prints a line of the result. Any transcript text in it stays text."""
    click.echo(_styled(text, colour, bold))


def say_parts(parts: Iterable[tuple[str, str | None]]) -> None:
    """Prints a line whose parts each have a colour."""
    click.echo("".join(_styled(text, colour, False) for text, colour in parts))


def _styled(text: str, colour: str | None, bold: bool) -> str:
    can_encode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    is_unicode = can_encode and (is_unicode_terminal() or not sys.stdout.isatty())
    shown = printable(text) if is_unicode else as_ascii(printable(text))
    if (colour or bold) and not os.environ.get("NO_COLOR"):
        return click.style(shown, fg=colour, bold=bold)
    return shown


def say_section(title: str, rows: Sequence[str]) -> None:
    """Prints a title and its rows, indented, or nothing if there are no rows."""
    if rows:
        say(f"\n{title}", bold=True)
        say("\n".join(f"  {row}" for row in rows))


def note(text: str) -> None:
    """Prints progress or a warning."""
    click.echo(printable(text), err=True)


def complain(text: str) -> None:
    note(f"lapse: {text}")


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def print_json(result: Mapping[str, object]) -> None:
    # ASCII escapes keep control characters and lone surrogates away from the terminal.
    click.echo(json.dumps({"schema": SCHEMA, **result}))


def exit_status(found_something: object) -> Exit:
    return Exit.FOUND if found_something else Exit.NOTHING_FOUND


def finish(status: Exit) -> NoReturn:
    click.get_current_context().exit(status)
