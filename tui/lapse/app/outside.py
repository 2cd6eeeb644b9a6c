"""Takes text out of the app: to the clipboard, a pager or an editor. Also spells an entry's raw record."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Literal

from textual.app import App, SuspendNotSupported

from lapse.app.screen import key
from lapse.errors import LapseError
from lapse.printable import printable
from lapse.process import find_program, split_command
from lapse.transcript.entry import Entry
from lapse.units import counted

Destination = Literal["clipboard", "PAGER", "EDITOR"]

TEXT_KEYS = [
    key("y", "send('clipboard')", "Copy the text"),
    key("o", "send('PAGER')", "Open in pager", "The one that $PAGER names"),
    key("O", "send('EDITOR')", "Open in editor", "A scratch copy, in $EDITOR"),
    key("J", "raw_record", "Show the raw record", "As the agent logged it"),
]

_USUAL_PROGRAMS = {"PAGER": "less", "EDITOR": "vi"}


def send(app: App[Any], text: str, destination: Destination) -> None:
    # Pasted into a terminal, an escape would be obeyed as surely as if it were printed.
    text = printable(text)
    if destination == "clipboard":
        app.copy_to_clipboard(text)
        app.notify(f"Copied {counted(len(text), 'character')}.", markup=False, timeout=2)
    else:
        _open_in(app, text, destination)


def raw_record(entry: Entry) -> str:
    record = entry.record()
    if record is None:
        raise LapseError("The file holds no record for this entry.")
    try:
        return json.dumps(record, indent=2, ensure_ascii=False, default=str)
    except RecursionError:
        raise LapseError("This record is nested too deeply to show.", entry.file) from None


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
    """Says what went wrong, if anything. An exception would leave the app suspended."""
    # Ctrl+C is meant for the program. A handler, unlike SIG_IGN, is not inherited by it.
    usual_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(words, check=False).returncode
    except OSError as error:
        return f"could not start: {error.strerror}"
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    return f"ended with status {status}" if status > 0 else ""
