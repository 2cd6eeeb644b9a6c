"""The log file: private, appended to a line at a time, and never a file that the recorder did not start."""

import fcntl
import os
import stat
from pathlib import Path
from tempfile import NamedTemporaryFile

from lapse.errors import LapseError
from lapse.transcript.formats.requests.recorded import MARK, VERSION
from lapse.transcript.jsonl import Record, encode


def _line(record: Record) -> bytes:
    return f"{encode({MARK: VERSION} | record)}\n".encode()


_HEADING = _line({})


class Log:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            if not os.path.lexists(path):
                _create(path)
            if not stat.S_ISREG(path.lstat().st_mode):
                raise LapseError("is not a regular file; name another", path)
            self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW)
            self._claim()
        except BlockingIOError:
            raise LapseError("another recorder is writing to it", path) from None
        except OSError as error:
            raise LapseError.from_os_error(error, path) from error

    def append(self, record: Record) -> None:
        """Unbuffered, so a kill can tear this line at worst."""
        rest = memoryview(_line(record))
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            raise LapseError.from_os_error(error, self._path) from error

    def _claim(self) -> None:
        log = self._descriptor
        if os.pread(log, len(_HEADING), 0) != _HEADING:
            raise LapseError("exists, and is not a log of this recorder; name another file", self._path)
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.fchmod(log, 0o600)
        if os.pread(log, 1, os.fstat(log).st_size - 1) != b"\n":
            os.write(log, b"\n")


def _create(path: Path) -> None:
    """The name appears only once the heading is there, since an empty file would not open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".lapse-", buffering=0) as draft:
        draft.write(_HEADING)
        os.link(draft.name, path)
