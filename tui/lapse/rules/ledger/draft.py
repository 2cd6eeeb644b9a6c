"""A text file that is about to be changed, and whose encoding and newlines must outlast the change."""

import codecs
import re
from pathlib import Path

from lapse.errors import LapseError
from lapse.files import encoding_of, write_atomically

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # Before UTF-16's, which it starts with.
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Draft:
    """A missing file reads as empty. Bytes that are not UTF-8 are carried along as lone surrogates."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._data = data = _read(path)
        self._mark = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
        self._codec = _BYTE_ORDER_MARKS.get(self._mark) or encoding_of(data).removesuffix("-sig")
        try:
            self.text = data[len(self._mark) :].decode(self._codec, "surrogateescape")
        except UnicodeError:
            raise LapseError(f"is not valid {self._codec}; save it as UTF-8", path) from None

    def write(self, text: str) -> None:
        try:
            data = self._mark + text.encode(self._codec, "surrogateescape")
        except UnicodeError:
            raise LapseError("cannot hold a broken character; retype the rule", self.path) from None
        if _read(self.path) != self._data:
            raise LapseError("was changed meanwhile, so nothing was written; try again", self.path)
        if data != self._data:
            write_atomically(self.path, data)
            self._data, self.text = data, text


def readable(text: str) -> str:
    """With each undecoded byte as U+FFFD, so that positions stay as they are."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def splice(text: str, start: int, end: int, new: str) -> str:
    """Puts `new` in place of a range, with the newlines that the text uses."""
    if text.partition("\n")[0].endswith("\r"):
        new = new.replace("\n", "\r\n")
    return text[:start] + new + text[end:]


def with_paragraph(text: str, paragraph: str) -> str:
    """Appends lines, after a blank one."""
    newlines = text[len(text.rstrip("\r\n")) :].count("\n")
    return splice(text, len(text), len(text), "\n" * (2 - newlines if text else 0) + paragraph)


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise LapseError("is not a regular file; name a text file", path)
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
