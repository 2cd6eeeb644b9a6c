"""The bytes of a transcript, as UTF-8 that can be read at any offset, however they arrived."""

import codecs
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from lapse.errors import LapseError
from lapse.files import encoding_of

STANDARD_INPUT = Path("-")
MOST_UNPACKED_BYTES = 8 << 30
# Deflate cannot pass 1,032 to 1, and transcripts stay far below 200 to 1.
MOST_PACKING_RATIO = 500
_RATIO_APPLIES_FROM = 64 << 20
_GZIP = b"\x1f\x8b"
_SQLITE = b"SQLite format 3\0"
_BLOCK = 1 << 20


class Input:
    """A plain file is read where it lies. A pipe, gzip or UTF-16 is first copied to a nameless file."""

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

    def size(self) -> int:
        try:
            return (os.fstat(self._copy.fileno()) if self._copy else self.path.stat()).st_size
        except OSError as error:
            raise LapseError.from_os_error(error, self.name) from error

    def read(self, offset: int, length: int) -> bytes:
        try:
            if self._copy:
                return os.pread(self._copy.fileno(), length, offset)
            # Opened for each read: one session can have more subagent files than a process may keep open.
            with self.path.open("rb", buffering=0) as file:
                return os.pread(file.fileno(), length, offset)
        except OSError as error:
            raise LapseError.from_os_error(error, self.name) from error

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        end = self.size() if end is None else end
        for offset in range(start, end, _BLOCK):
            yield self.read(offset, min(_BLOCK, end - offset))

    def _prepare(self) -> None:
        if self.path == STANDARD_INPUT:
            self._keep(iter(lambda: sys.stdin.buffer.read(_BLOCK), b""))
        elif self.path.is_fifo():
            with self.path.open("rb") as pipe:
                self._keep(iter(lambda: pipe.read(_BLOCK), b""))
        if self.read(0, 2) == _GZIP:
            self._keep(self._unpacked())
        if (encoding := encoding_of(self.read(0, 4))) != "utf-8-sig":
            self._keep(text.encode() for text in codecs.iterdecode(self.blocks(), encoding, "replace"))

    def _keep(self, blocks: Iterator[bytes]) -> None:
        import tempfile
        import weakref

        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as entries can ask for text)
        weakref.finalize(self, copy.close)
        copy.writelines(blocks)
        copy.flush()
        self._copy = copy

    def _unpacked(self) -> Iterator[bytes]:
        """A stream that is cut short yields what it has, and its last line is then reported as torn."""
        import zlib

        stream, packed, unpacked = zlib.decompressobj(wbits=31), 0, 0
        for block in self.blocks():
            packed += len(block)
            while block:
                if stream.eof:
                    stream, block = zlib.decompressobj(wbits=31), block.lstrip(b"\0")
                try:
                    data = stream.decompress(block, 16 * _BLOCK)
                except zlib.error as error:
                    raise LapseError(f"its gzip data is damaged ({error})", self.name) from error
                block = stream.unused_data if stream.eof else stream.unconsumed_tail
                unpacked += len(data)
                self._check_unpacked_size(packed - len(block), unpacked)
                yield data
        yield stream.flush()

    def _check_unpacked_size(self, packed: int, unpacked: int) -> None:
        if unpacked > MOST_UNPACKED_BYTES:
            raise LapseError(f"unpacks to more than {MOST_UNPACKED_BYTES >> 30} GiB", self.name)
        if unpacked > max(_RATIO_APPLIES_FROM, packed * MOST_PACKING_RATIO):
            raise LapseError(
                f"unpacks to over {MOST_PACKING_RATIO} times its size, as no transcript does", self.name
            )
