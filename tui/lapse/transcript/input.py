"""The bytes of a transcript, as UTF-8 that can be read at any offset, however they arrived."""

import codecs
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from lapse.errors import LapseError
from lapse.files import encoding_of
from lapse.transcript.compression import compression_of, unpacked

STANDARD_INPUT = Path("-")
MOST_PIPED_BYTES = 8 << 30
_SQLITE = b"SQLite format 3\0"
_BLOCK = 1 << 20
_FIRST_SEARCHED_BYTES = 4096
_LONGEST_MATCH = 64


class Input:
    """A transcript's bytes.

    A plain file is read where it lies. A pipe, a compressed file or UTF-16 is first copied to a
    nameless file.
    """

    wants_subagents = True
    """Whether to read them too, from a database that holds them beside the session."""

    def __init__(self, path: Path, session: str = "") -> None:
        self.path = path
        self.session = session
        """Which session to read, of a file that holds many. Empty leaves the choice to the reader."""
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self._copy: IO[bytes] | None = None
        try:
            self._prepare()
        except OSError as error:
            raise LapseError.from_os_error(error, self.name) from error

    @property
    def in_place(self) -> bool:
        """Whether offsets are the named file's own, so that it can be followed as it grows."""
        return self._copy is None

    @property
    def is_database(self) -> bool:
        return self.read(0, len(_SQLITE)) == _SQLITE

    def first_wanted(self, message_count: int) -> int:
        """Returns the index of the message at which to start reading a session in a database."""
        return 0

    def size(self) -> int:
        try:
            if self._copy:
                return os.fstat(self._copy.fileno()).st_size
            return self.path.stat().st_size
        except OSError as error:
            raise LapseError.from_os_error(error, self.name) from error

    def read(self, offset: int, length: int) -> bytes:
        try:
            if self._copy:
                return os.pread(self._copy.fileno(), length, offset)
            # Opened for each read: one session can have more subagent files than a process may keep open.
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                return os.pread(descriptor, length, offset)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise LapseError.from_os_error(error, self.name) from error

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        if end is None:
            end = self.size()
        for offset in range(start, end, _BLOCK):
            yield self.read(offset, min(_BLOCK, end - offset))

    def find(self, pattern: re.Pattern[bytes], start: int, end: int) -> int | None:
        """Returns the offset of the first match of a short pattern, with little of the file in memory."""
        length = _FIRST_SEARCHED_BYTES
        while start < end:
            block = self.read(start, length + _LONGEST_MATCH)
            match = pattern.search(block)
            if match and start + match.start() < end:
                return start + match.start()
            if len(block) <= length:
                break
            start += length
            length = min(4 * length, _BLOCK)
        return None

    def _prepare(self) -> None:
        if self.path == STANDARD_INPUT:
            self._keep(self._piped(sys.stdin.buffer))
        elif self.path.is_fifo():
            with self.path.open("rb") as pipe:
                self._keep(self._piped(pipe))
        elif self.path.is_char_device():
            raise LapseError("is a device, not a transcript", self.name)
        compression = compression_of(self.read(0, 4))
        if compression:
            with self._copy or self.path.open("rb") as packed:
                packed.seek(0)
                self._keep(unpacked(packed, compression, self.name))
        encoding = encoding_of(self.read(0, 4))
        if encoding != "utf-8-sig":
            self._keep(text.encode() for text in codecs.iterdecode(self.blocks(), encoding, "replace"))

    def _piped(self, pipe: IO[bytes]) -> Iterator[bytes]:
        size = 0
        while block := pipe.read(_BLOCK):
            size += len(block)
            if size > MOST_PIPED_BYTES:
                raise LapseError(f"is longer than the limit of {MOST_PIPED_BYTES >> 30} GiB", self.name)
            yield block

    def _keep(self, blocks: Iterator[bytes]) -> None:
        """Copies the blocks to a nameless file, from which all later reads come."""
        # Most transcripts are plain files, and need not pay for these imports.
        import tempfile
        import weakref

        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as entries can ask for text)
        weakref.finalize(self, copy.close)
        copy.writelines(blocks)
        copy.flush()
        self._copy = copy
