"""Undoes a body's Content-Encoding. A body that was cut off yields as much as it holds."""

import sys
import zlib
from collections.abc import Callable

import brotli  # type: ignore[import-untyped]

from lapse.errors import LapseError
from lapse.recorder.traffic import Headers

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def _inflate(packed: bytes) -> bytes:
    return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(packed)


def _unzstd(packed: bytes) -> bytes:
    """A streaming server may end a frame after each event."""
    frames = []
    while packed:
        frame = zstd.ZstdDecompressor()
        frames.append(frame.decompress(packed))
        packed = frame.unused_data
    return b"".join(frames)


def _unbrotli(packed: bytes) -> bytes:
    stream = brotli.Decompressor()
    # An unfinished stream gives up its output a block at a time.
    return b"".join([stream.process(packed), *iter(lambda: stream.process(b""), b"")])


_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "identity": bytes,
    "gzip": _inflate,
    "deflate": _inflate,
    "zstd": _unzstd,
    "br": _unbrotli,
}


def text_of(body: bytes, headers: Headers) -> str:
    for coding in reversed(dict(headers).get("content-encoding", "").lower().replace(",", " ").split()):
        try:
            body = _DECODERS[coding](body)
        except (KeyError, zlib.error, zstd.ZstdError, brotli.error):
            raise LapseError(f"a body encoded as {coding} could not be read") from None
    return body.decode("utf-8", "replace")
