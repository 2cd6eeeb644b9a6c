"""Keeps summaries on disk, one small file each. It is safe to delete, and a fault in it only costs time.

A file appears whole, by a rename, and carries a checksum. So Lapses need no lock, and a crash no repair.
"""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
from msgspec import DecodeError, Struct, msgpack

from lapse.catalog.finding import Session, stamp_of
from lapse.catalog.summary import Summary
from lapse.version import __version__

_VERSION = 1
_CHECKSUM_BYTES = 4


class Filed(Struct, frozen=True):
    summary: Summary
    stamp: str
    """The session's, from before it was read."""
    depends_on: dict[bytes, str]
    """The stamps of other files, among them each place where a ledger could appear."""


_ENCODER = msgpack.Encoder(enc_hook=os.fsencode)
_DECODER = msgpack.Decoder(Filed, dec_hook=lambda _, name: Path(os.fsdecode(name)))


class Cache:
    """The summaries that were made with one named ledger, or with each transcript's own."""

    def __init__(self, ledger: Path | None) -> None:
        self._folder = platformdirs.user_cache_path("lapse") / f"sessions-{_VERSION}"
        self._salt = os.fsencode(f"{__version__}\0{ledger.absolute() if ledger else ''}\0")
        self._stamp_of = cache(stamp_of)  # Most sessions share their ledgers.

    def get(self, session: Session) -> Summary | None:
        filed = _read(self._file(session))
        if filed is None or filed.stamp != session.stamp:
            return None
        is_fresh = all(self._stamp_of(path) == stamp for path, stamp in filed.depends_on.items())
        return filed.summary if is_fresh else None

    def put(self, session: Session, filed: Filed) -> None:
        target, content = Path(self._file(session)), _ENCODER.encode(filed)
        draft = target.with_suffix(f".{os.urandom(4).hex()}")
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(_checksum(content) + content)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def forget_deleted(self, present: list[Session]) -> None:
        """A summary quotes prompts, so it should not outlive its transcript."""
        needed = set(map(self._file, present))
        with suppress(OSError):
            for file in self._folder.iterdir():
                if str(file) not in needed and (filed := _read(str(file))):
                    path = str(filed.summary.path)
                    if not stamp_of(path) and not stamp_of(path.rpartition("#")[0]):
                        file.unlink(missing_ok=True)

    def _file(self, session: Session) -> str:
        return f"{self._folder}/{hashlib.sha256(self._salt + os.fsencode(session.path)).hexdigest()[:32]}"


def _read(file: str) -> Filed | None:
    try:
        with open(file, "rb", buffering=0) as opened:  # noqa: PTH123 (a Path would cost as much as the read)
            checksum, content = opened.read(_CHECKSUM_BYTES), opened.read()
        return _DECODER.decode(content) if checksum == _checksum(content) else None
    except (OSError, DecodeError):
        return None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
