"""The log file: private, appended to a line at a time, and never a file that the recorder did not start."""

import fcntl
import os
import stat
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile

from lapse.errors import LapseError
from lapse.transcript.formats.requests.recorded import MARK, VERSION
from lapse.transcript.jsonl import Record, decode, encode


def _line(record: Record) -> bytes:
    return f"{encode({MARK: VERSION} | record)}\n".encode()


_HEADING = _line({})


class LogFile:
    """An open log, locked against other recorders."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            if not os.path.lexists(path):
                _create(path)
            if not stat.S_ISREG(path.lstat().st_mode):
                raise LapseError("is not a regular file; name another", path)
            self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW)
            self._claim()
            self._own_start = os.fstat(self._descriptor).st_size
        except BlockingIOError:
            raise LapseError("another recorder is writing to it", path) from None
        except OSError as error:
            raise LapseError.from_os_error(error, path) from error

    def append(self, record: Record) -> None:
        """Appends a record. Nothing is buffered, so a kill can tear this line at worst."""
        rest = memoryview(_line(record))
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            raise LapseError.from_os_error(error, self._path) from error

    def revise(self, change: Callable[[Record], Record]) -> None:
        """Rewrites the records of this run, whole or not at all. Nothing may be appended afterwards."""
        try:
            with (
                open(self._descriptor, "rb", closefd=False) as old,
                NamedTemporaryFile(dir=self._path.parent, prefix=".lapse-", delete=False) as new,
            ):
                try:
                    old.seek(0)
                    for line in old:
                        # Lines before that are an earlier run's, and stay as they are.
                        if old.tell() > self._own_start:
                            line = _line(change(decode(line)))
                        new.write(line)
                    new.flush()
                    Path(new.name).replace(self._path)
                finally:
                    Path(new.name).unlink(missing_ok=True)
        except OSError as error:
            raise LapseError.from_os_error(error, self._path) from error

    def _claim(self) -> None:
        """Checks that the file is a recorder's log, locks it, and makes it private."""
        log = self._descriptor
        if os.pread(log, len(_HEADING), 0) != _HEADING:
            raise LapseError("exists, and is not a log of this recorder; name another file", self._path)
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.fchmod(log, 0o600)
        # An earlier recorder may have been killed in mid-line.
        if os.pread(log, 1, os.fstat(log).st_size - 1) != b"\n":
            os.write(log, b"\n")


def _create(path: Path) -> None:
    """Creates a log that holds only its heading."""
    # The name appears only once the heading is there, since an empty file would not open.
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".lapse-", buffering=0) as draft:
        draft.write(_HEADING)
        os.link(draft.name, path)
