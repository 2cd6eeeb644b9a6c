"""Reads small text files as people save them, and writes files so that a crash leaves no half."""

import codecs
import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from lapse.errors import LapseError

MOST_TEXT_BYTES = 256 << 20
_MOST_LOCK_SECONDS = 10


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts with these bytes. PowerShell writes UTF-16, at times unmarked."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    match [byte == 0 for byte in head[:4]]:
        case [False, True, False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return "utf-8-sig"


def decode_text(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return text_from(file, str(path))
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error


def text_from(file: IO[bytes], name: str) -> str:
    """Reads to the end, within a limit, since a pipe or a device may have none."""
    data = bytearray()
    while block := file.read(1 << 20):
        data += block
        if len(data) > MOST_TEXT_BYTES:
            raise LapseError(f"is larger than the limit of {MOST_TEXT_BYTES >> 20} MiB", name)
    return decode_text(bytes(data))


def check_free(path: Path, overwrite: bool) -> None:
    """Raises unless the path is unused, or may be overwritten."""
    if not overwrite and os.path.lexists(path):
        raise LapseError("already exists; name another file, or choose to replace it (--force)", path)


def same_file(one: Path, other: Path) -> bool:
    """Whether both names lead to one file, through whatever links. `-` is the file on standard input."""
    try:
        # As `write_atomically` resolves a name: `missing/../file` is `file`.
        status = os.fstat(0) if str(other) == "-" else Path(os.path.realpath(other)).stat()
        return os.path.samestat(Path(os.path.realpath(one)).stat(), status)
    except (OSError, ValueError):
        return False


def check_not_transcript(path: Path, transcript_files: Iterable[Path]) -> None:
    """Raises if the path is one of the transcript's own files."""
    # No option lifts this refusal: a transcript is the only record of what happened.
    if any(same_file(path, file) for file in transcript_files):
        raise LapseError("is the transcript itself, which Lapse never replaces; name another file", path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other Lapses from writing this file meanwhile.

    The lock is on its folder, since a write replaces the file, and a lock file would stay in the project.
    """
    folder = Path(os.path.realpath(path)).parent
    with ExitStack() as stack:
        # Some network file systems have no locks. If the folder cannot be used, the write will say why.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            _wait_for_lock(descriptor, path)
        yield


def _wait_for_lock(descriptor: int, path: Path) -> None:
    """Takes the folder's lock. It polls, since flock has no timeout."""
    deadline = time.monotonic() + _MOST_LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.01)
    raise LapseError("another program holds a lock on its folder, so nothing was written; try again", path)


def write_atomically(
    path: Path, content: str | bytes | Iterator[bytes], *, overwrite: bool = True, private: bool = False
) -> None:
    """Writes the whole file or nothing. An existing file keeps its mode, and a link to it stays a link."""
    check_free(path, overwrite)
    if isinstance(content, str):
        # A transcript's text can hold a lone surrogate, which UTF-8 cannot.
        content = content.encode("utf-8", "backslashreplace")
    if isinstance(content, bytes):
        content = iter([content])
    target = Path(os.path.realpath(path))
    # Beside the target, since a rename is atomic only within one file system.
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise LapseError("is not a regular file", path)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    os.fchmod(file.fileno(), target.stat().st_mode & 0o777)
                elif private:
                    os.fchmod(file.fileno(), 0o600)
                file.writelines(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
