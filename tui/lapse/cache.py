"""Keeps results in the user's cache folder. It is safe to delete, and a fault in it only costs work.

Only the user can read it, since a result may quote a transcript. Lapses that run at once need no lock:
a value appears whole, by a rename, and a line is added by a single write.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Generic, TypeVar

import platformdirs
from msgspec import DecodeError, msgpack

Value = TypeVar("Value")

_PACKAGE = Path(__file__).parent
_SOURCE_ENDINGS = (".py", ".json", ".js")
_CHECKSUM_BYTES = 4


def digest(text: str) -> str:
    """Returns a name for the text that is safe as a file's."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


@cache
def code_digest(*sources: str) -> str:
    """Returns a digest of source files and folders, named from Lapse's package or by absolute path."""
    checksums = []
    for source in sources:
        root = str(_PACKAGE / source)
        files = [f"{folder}/{name}" for folder, _, names in os.walk(root) for name in names] or [root]
        for file in sorted(files):
            if file.endswith(_SOURCE_ENDINGS):
                checksums.append(zlib.crc32(_read(file)))
    return digest(repr(checksums))


def cache_folder() -> Path:
    return platformdirs.user_cache_path("lapse")


class Cache(Generic[Value]):
    """Values of one type, in one small file each.

    A key names all that its value depends on besides `code`, the digest of the code that made it.
    What other code made is not read, and is overwritten in time.
    """

    def __init__(self, name: str, value_type: type[Value], code: str) -> None:
        self._folder = cache_folder() / name
        self._seed = zlib.crc32(code.encode())
        self._encoder = msgpack.Encoder(enc_hook=os.fsencode)
        self._decoder = msgpack.Decoder(value_type, dec_hook=lambda _, path: Path(os.fsdecode(path)))

    def get(self, key: str) -> Value | None:
        return self._value_in(f"{self._folder}/{digest(key)}")

    def put(self, key: str, value: Value) -> None:
        target, content = self._folder / digest(key), self._encoder.encode(value)
        draft = target.with_suffix(f".{os.urandom(4).hex()}")
        with suppress(OSError):
            try:
                with _open_to_append(draft) as file:
                    file.write(self._checksum(content) + content)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def prune(self, keys_in_use: Iterable[str], is_wanted: Callable[[Value], bool]) -> None:
        """Of the values under other keys, removes those that have expired or are not wanted."""
        with suppress(OSError):
            for name in {file.name for file in self._folder.iterdir()} - set(map(digest, keys_in_use)):
                value = self._value_in(f"{self._folder}/{name}")
                if value is None or not is_wanted(value):
                    (self._folder / name).unlink(missing_ok=True)

    def _value_in(self, file: str) -> Value | None:
        stored = _read(file)
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == self._checksum(content):
            with suppress(DecodeError):
                return self._decoder.decode(content)
        return None

    def _checksum(self, content: bytes) -> bytes:
        """Covers the code too, so that one test finds both a torn value and an expired one."""
        return zlib.crc32(content, self._seed).to_bytes(_CHECKSUM_BYTES)


def append_line(name: str, line: str) -> None:
    """Adds a line to a file in the cache folder."""
    with suppress(OSError), _open_to_append(cache_folder() / name) as file:
        # The break comes first, so that a line which a crash cut short does not spoil the next.
        file.write(f"\n{line}".encode())


def read_lines(name: str) -> list[bytes]:
    return _read(str(cache_folder() / name)).split(b"\n")


def _open_to_append(path: Path) -> IO[bytes]:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab", buffering=0)


def _read(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as opened:  # noqa: PTH123 (a Path would cost as much as the read)
            return opened.read()
    except OSError:
        return b""
