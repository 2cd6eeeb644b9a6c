"""Takes text out of the app: to the clipboard, a pager or an editor."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Literal

from textual.app import App, SuspendNotSupported

from lapse.errors import LapseError
from lapse.printable import printable
from lapse.process import find_program, split_command
from lapse.units import counted

Destination = Literal["clipboard", "PAGER", "EDITOR"]

_USUAL_PROGRAMS = {"PAGER": "less", "EDITOR": "vi"}


def send(app: App[Any], text: str, destination: Destination) -> None:
    # Pasted into a terminal, an escape would be obeyed as surely as if it were printed.
    text = printable(text)
    if destination == "clipboard":
        app.copy_to_clipboard(text)
        app.notify(f"Copied {counted(len(text), 'character')}.", markup=False, timeout=2)
    else:
        _open_in(app, text, destination)


def _open_in(app: App[Any], text: str, variable: str) -> None:
    command = os.environ.get(variable, "").strip() or _USUAL_PROGRAMS[variable]
    program, *arguments = split_command(command, f"${variable}", as_typed=True)
    words = [find_program(program, f"${variable}"), *arguments]
    try:
        # A private folder, so that an editor's backups are as private as the file, and go with it.
        with tempfile.TemporaryDirectory(prefix="lapse-") as folder:
            scratch = Path(folder, "entry.txt")
            scratch.write_text(text.removesuffix("\n") + "\n", encoding="utf-8")
            with app.suspend():
                failure = _run([*words, str(scratch)])
    except SuspendNotSupported:
        raise LapseError(f"This terminal cannot be handed to ${variable}.") from None
    except OSError as error:
        raise LapseError.from_os_error(error, tempfile.gettempdir()) from error
    if failure:
        raise LapseError(f"the ${variable} command {program!r} {failure}")


def _run(words: list[str]) -> str:
    """Runs a program and returns what went wrong, if anything. Raising would leave the app suspended."""
    # Ctrl+C is meant for the program. A handler, unlike SIG_IGN, is not inherited by it.
    usual_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(words, check=False).returncode
    except OSError as error:
        return f"could not start: {error.strerror}"
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    return f"ended with status {status}" if status > 0 else ""
