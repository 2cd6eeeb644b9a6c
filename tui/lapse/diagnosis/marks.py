"""Keeps the incident that the user marked in a transcript, with their note, in Lapse's own data folder."""

import hashlib
import json
from pathlib import Path

import msgspec
import platformdirs
from msgspec import Struct

from lapse.errors import LapseError
from lapse.files import write_atomically
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Transcript

VERSION = 1


class Mark(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    transcript: str
    """Its absolute path, for whoever reads the file."""
    thread: str
    turn: int
    line: int
    """Of the call or reply, in the thread's file."""
    complaint_line: int = 0
    """Of the user's message that led to it, in the main thread's file. 0 if there is none."""
    question: str = ""
    note: str = ""
    other_notes: dict[str, str] = {}
    """The notes on actions that were marked before, by `THREAD:LINE`. They return with the mark."""

    @property
    def notes(self) -> dict[str, str]:
        return self.other_notes | ({f"{self.thread}:{self.line}": self.note} if self.note else {})

    def is_of(self, thread_id: str, line: int) -> bool:
        return (self.thread, self.line) == (thread_id, line)

    def actions_in(self, transcript: Transcript) -> list[Entry]:
        """Returns the calls and replies at the marked line. A file that was rewritten may have none."""
        return [
            entry
            for thread in transcript.threads
            if thread.id == self.thread and 0 < self.turn <= len(thread.turns)
            for entry in thread.turn(self.turn).entries
            if entry.line == self.line and entry.kind in (Kind.CALL, Kind.REPLY)
        ]


def load_mark(transcript: Path) -> Mark | None:
    path = _file_for(transcript)
    try:
        mark = msgspec.convert(json.loads(path.read_bytes()), Mark)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
    except (ValueError, msgspec.ValidationError) as error:
        raise LapseError(
            f"this marked incident cannot be read ({error}); mend or delete the file", path
        ) from None
    if mark.version > VERSION:
        raise LapseError(f"this marked incident is version {mark.version}; upgrade Lapse", path)
    return mark


def save_mark(transcript: Path, mark: Mark) -> None:
    if str(transcript) == "-":  # The next input will be another transcript.
        return
    path = _file_for(transcript)
    # A note may hold half of a surrogate pair, which only an escape can carry.
    write_atomically(path, json.dumps(msgspec.to_builtins(mark), indent=2) + "\n", private=True)


def clear_mark(transcript: Path) -> None:
    path = _file_for(transcript)
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error


def _file_for(transcript: Path) -> Path:
    name = hashlib.sha256(bytes(transcript.resolve())).hexdigest()[:24]
    return platformdirs.user_data_path("lapse") / "incidents" / f"{name}.json"
