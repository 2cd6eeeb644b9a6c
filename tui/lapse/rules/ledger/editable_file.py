"""A text file that is about to be changed, and whose encoding and newlines must outlast the change."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lapse.errors import LapseError
from lapse.files import encoding_of, locked, write_atomically

T = TypeVar("T")

# An attempt fails only because another writer got through, so this many can write at once.
_MOST_ATTEMPTS = 200
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # Before UTF-16's, which it starts with.
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class EditableFile:
    """A text file as it was read.

    A missing file reads as empty. Bytes that are not UTF-8 are carried along as lone surrogates.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._data = data = _read(path)
        self._mark = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
        self._codec = _BYTE_ORDER_MARKS.get(self._mark) or encoding_of(data).removesuffix("-sig")
        try:
            self.text = data[len(self._mark) :].decode(self._codec, "surrogateescape")
        except UnicodeError:
            raise LapseError(f"is not valid {self._codec}; save it as UTF-8", path) from None

    def is_current(self) -> bool:
        return _read(self.path) == self._data

    def write(self, text: str) -> None:
        """Writes the text in the file's own encoding. Refuses if the file is no longer as it was read."""
        try:
            data = self._mark + text.encode(self._codec, "surrogateescape")
        except UnicodeError:
            raise LapseError("cannot hold a broken character; retype the rule", self.path) from None
        with locked(self.path):
            if not self.is_current():
                raise changed_meanwhile(self.path)
            if data != self._data:
                write_atomically(self.path, data)
                self._data, self.text = data, text


def edit_file(path: Path, edit: Callable[[EditableFile], T]) -> T:
    """Runs an edit on the file, and again whenever another writer comes between its read and its write."""
    for _ in range(_MOST_ATTEMPTS):
        file = EditableFile(path)
        try:
            return edit(file)
        except LapseError:
            if file.is_current():
                raise
    raise changed_meanwhile(path)


def changed_meanwhile(path: Path) -> LapseError:
    return LapseError("was changed meanwhile, so nothing was written; try again", path)


def readable(text: str) -> str:
    """Returns the text with each undecoded byte as U+FFFD, so that positions stay as they are."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def splice(text: str, start: int, end: int, new: str) -> str:
    """Puts `new` in place of a range, with the newlines that the text uses."""
    if text.partition("\n")[0].endswith("\r"):
        new = new.replace("\n", "\r\n")
    return text[:start] + new + text[end:]


def with_paragraph(text: str, paragraph: str) -> str:
    """Appends lines, after a blank one."""
    newlines = text[len(text.rstrip("\r\n")) :].count("\n")
    if text:
        paragraph = "\n" * (2 - newlines) + paragraph
    return splice(text, len(text), len(text), paragraph)


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise LapseError("is not a regular file; name a text file", path)
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
