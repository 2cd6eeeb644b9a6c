"""Reads opencode's database, which may be in use, without changing it or creating anything beside it."""

import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lapse.agents.opencode.messages import entries_in
from lapse.errors import LapseError
from lapse.transcript.entry import Place
from lapse.transcript.formats.base import JsonSource
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, decode_object

_TABLES = {"session", "message", "part"}
_SESSIONS = """
    SELECT id, parent_id AS parentID, title, directory, version, time_updated AS updated
    FROM session ORDER BY time_updated, id
"""
_MESSAGE_IDS = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
_MESSAGE = "SELECT CAST(data AS TEXT) FROM message WHERE id = ?"
_PARTS = "SELECT CAST(data AS TEXT) FROM part WHERE message_id = ? ORDER BY id"


class Database:
    def __init__(self, data: Input) -> None:
        self.input = data
        self._path = data.path.resolve()
        # SQLite needs a named file, and would create the index of a write-ahead log that lacks one.
        if not data.in_place or (self._has("-wal") and not self._has("-shm")):
            try:
                self._path = self._private_copy()
            except OSError as error:
                raise LapseError.from_os_error(error, data.name) from error

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """Connections are brief, since one that stayed open would keep opencode from folding in its log."""
        # Even `mode=ro` creates a log and its index if there are none. `immutable` would ignore a live log.
        manner = "readonly_shm=1" if self._has("-wal") else "immutable=1"
        try:
            uri = f"{self._path.as_uri()}?mode=ro&{manner}"
            with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as connection:
                connection.text_factory = lambda text: text.decode("utf-8", "replace")
                yield connection
        except (sqlite3.Error, UnicodeError) as error:
            raise LapseError(f"the database cannot be read ({error})", self.input.name) from error

    def sessions(self) -> list[Record]:
        """Each session as an export's `info` describes it, the one last updated last."""
        with self.connected() as connection:
            tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if _TABLES - {name for (name,) in tables}:
                raise LapseError("a SQLite database, but not opencode's", self.input.name)
            rows = connection.execute(_SESSIONS)
            names = [column[0] for column in rows.description]
            return [dict(zip(names, row, strict=True)) for row in rows]

    def _has(self, suffix: str) -> bool:
        return os.path.lexists(f"{self._path}{suffix}")

    def _private_copy(self) -> Path:
        folder = tempfile.mkdtemp(prefix="lapse-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        copy = Path(folder, "opencode.db")
        with copy.open("wb") as file:
            file.writelines(self.input.blocks())
        if self.input.in_place:
            shutil.copyfile(f"{self._path}-wal", f"{copy}-wal")
            Path(f"{copy}-shm").touch()
        return copy


class SessionSource(JsonSource):
    """One session's messages, shaped as in an export. A message's number stands in for its line."""

    def __init__(self, database: Database, session_id: str) -> None:
        super().__init__(database.input, entries_in)
        self._database = database
        with database.connected() as connection:
            self.message_ids = [row[0] for row in connection.execute(_MESSAGE_IDS, (session_id,))]

    def records(self) -> Iterator[tuple[Record, Place]]:
        offset, first = 0, self._database.input.first_wanted(len(self.message_ids))
        with self._database.connected() as connection:
            for number, message_id in enumerate(self.message_ids[first:], first + 1):
                message, size = _message(connection, message_id)
                yield message, Place(self, number, offset, size)
                offset += size

    def record(self, place: Place) -> Any:
        try:
            with self._database.connected() as connection:
                return _message(connection, self.message_ids[place.line - 1])[0]
        except LapseError:
            return None


def _message(connection: sqlite3.Connection, message_id: object) -> tuple[Record, int]:
    """The message with its parts, and their stored size."""
    (info,) = connection.execute(_MESSAGE, (message_id,)).fetchone() or (None,)
    parts = [text for (text,) in connection.execute(_PARTS, (message_id,))]
    message = {
        "info": (decode_object(info or "") or {}) | {"id": message_id},
        "parts": [decode_object(part or "") for part in parts],
    }
    return message, sum(len(text or "") for text in (info, *parts))
