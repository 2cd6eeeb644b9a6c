"""Undoes a body's Content-Encoding. A body that was cut off yields as much as it holds."""

import sys
import zlib
from collections.abc import Callable

import brotli  # type: ignore[import-untyped]

from lapse.errors import LapseError
from lapse.recorder.traffic import MOST_BODY_BYTES, Headers

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
# Each decoder stops here, since a few kilobytes can unpack to gigabytes.
_TOO_MANY_BYTES = MOST_BODY_BYTES + 1
_BLOCK_BYTES = 4096


def _inflate(packed: bytes) -> bytes:
    return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(packed, _TOO_MANY_BYTES)


def _unzstd(packed: bytes) -> bytes:
    """Decompresses every zstd frame of a body. A streaming server may end one after each event."""
    unpacked, frame = bytearray(), zstd.ZstdDecompressor()
    # Given the whole body, each frame would copy all that follows it.
    for start in range(0, len(packed), _BLOCK_BYTES):
        block = packed[start : start + _BLOCK_BYTES]
        while block and len(unpacked) < _TOO_MANY_BYTES:
            unpacked += frame.decompress(block, _TOO_MANY_BYTES - len(unpacked))
            block = frame.unused_data
            if frame.eof:
                frame = zstd.ZstdDecompressor()
    return bytes(unpacked)


def _unbrotli(packed: bytes) -> bytes:
    unpacked, stream = bytearray(), brotli.Decompressor()
    while len(unpacked) < _TOO_MANY_BYTES:
        block = stream.process(packed, output_buffer_limit=_TOO_MANY_BYTES - len(unpacked))
        if not block:
            break
        unpacked += block
        packed = b""
    return bytes(unpacked)


_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "identity": bytes,
    "gzip": _inflate,
    "deflate": _inflate,
    "zstd": _unzstd,
    "br": _unbrotli,
}


def text_of(body: bytes, headers: Headers) -> str:
    """Returns a body's text, with its encodings undone from the last to the first."""
    _check_size(body)
    for coding in reversed(dict(headers).get("content-encoding", "").lower().replace(",", " ").split()):
        try:
            body = _DECODERS[coding](body)
        except (KeyError, zlib.error, zstd.ZstdError, brotli.error):
            raise LapseError(f"a body encoded as {coding} could not be read") from None
        _check_size(body)
    return body.decode("utf-8", "replace")


def _check_size(body: bytes) -> None:
    if len(body) > MOST_BODY_BYTES:
        raise LapseError(f"a body of more than {MOST_BODY_BYTES >> 20} MiB is passed on, but not logged")
