"""Unpacks transcripts that were compressed with gzip or Zstandard, within limits."""

import re
import sys
from collections.abc import Iterator
from io import BufferedIOBase
from typing import IO

from lapse.errors import LapseError

SUFFIXES = (".gz", ".zst", ".zstd")
ANY_SUFFIX = f"(?:{'|'.join(map(re.escape, SUFFIXES))})?"
"""A pattern for what may follow a transcript's usual name."""
MOST_UNPACKED_BYTES = 8 << 30
# Zstandard looks far enough back to find the history that each request of a log repeats.
MOST_RATIO = {"gzip": 500, "Zstandard": 5000}
_RATIO_APPLIES_FROM = 64 << 20
_BLOCK = 1 << 20


def without_compression_suffix(name: str) -> str:
    """Returns the name that the file had before it was compressed."""
    if name.endswith(SUFFIXES):
        return name.rpartition(".")[0]
    return name


def compression_of(head: bytes) -> str:
    """Names the compression of a file that starts with these bytes. It is empty for a plain file."""
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    # The second is a frame that holds no data, with which `pzstd` starts.
    if head.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        return "Zstandard"
    return ""


def unpacked(packed: IO[bytes], compression: str, name: str, block_size: int = _BLOCK) -> Iterator[bytes]:
    """Yields the contents of a compressed file. One that is cut short yields what it has."""
    ratio = MOST_RATIO[compression]
    stream, faults = _open(packed, compression)
    size = 0
    with stream:
        try:
            # Unlike `read`, this hands over all that precedes a cut.
            while block := stream.read1(block_size):
                size += len(block)
                if size > MOST_UNPACKED_BYTES:
                    raise LapseError(f"unpacks to more than {MOST_UNPACKED_BYTES >> 30} GiB", name)
                if size > max(_RATIO_APPLIES_FROM, packed.tell() * ratio):
                    raise LapseError(f"unpacks to over {ratio:,} times its size, as no transcript does", name)
                yield block
        except EOFError:
            if not size:
                raise LapseError(f"its {compression} data is damaged or cut off", name) from None
        except faults as error:
            raise LapseError(f"its {compression} data is damaged ({error})", name) from None


def _open(packed: IO[bytes], compression: str) -> tuple[BufferedIOBase, tuple[type[Exception], ...]]:
    """Returns the unpacked stream, and the errors with which it tells of damage."""
    # Most transcripts are plain files, and need not pay for these imports.
    if compression == "gzip":
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=packed, mode="rb"), (gzip.BadGzipFile, zlib.error)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdFile(packed), (zstd.ZstdError,)
