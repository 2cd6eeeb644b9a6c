"""Reads small text files as people save them, and writes files so that a crash leaves no half."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path

from lapse.errors import LapseError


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
        return decode_text(path.read_bytes())
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error


def check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise LapseError("already exists; name another file, or pass --force", path)


def write_atomically(
    path: Path, content: str | bytes | Iterator[bytes], *, overwrite: bool = True, private: bool = False
) -> None:
    """Writes the whole file or nothing. An existing file keeps its mode, and a link to it stays a link."""
    check_free(path, overwrite)
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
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
                file.writelines([data] if isinstance(data, bytes) else data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
