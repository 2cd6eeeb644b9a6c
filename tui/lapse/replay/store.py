"""Stores each run as it finishes, so that an interrupted search resumes without paying again."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress

import msgspec
import platformdirs

from lapse.replay.runs import Result
from lapse.transcript.entry import Entry

VERSION = 1


class RunStore:
    """One JSONL file for each slice, in the user's cache folder. A fault in it only costs runs."""

    def __init__(self, conditions: Iterable[object]) -> None:
        """`conditions` is all that a result depends on, apart from the history."""
        name = _hash(json.dumps(msgspec.to_builtins(list(conditions), enc_hook=str)))
        self._folder = platformdirs.user_cache_path("lapse") / "runs" / name
        self._hashes: dict[Entry, str] = {}
        self._unused: dict[str, list[Result]] = {}

    def key(self, history: Iterable[Entry]) -> str:
        hashes = []
        for entry in history:
            if entry not in self._hashes:
                self._hashes[entry] = _hash(json.dumps([entry.role, entry.name, entry.call_id, entry.text]))
            hashes.append(self._hashes[entry])
        return _hash("".join(hashes))

    def take(self, key: str) -> Result | None:
        """A result that an earlier search stored. Each is given out once, so none counts as two samples."""
        unused = self._load(key)
        return unused.pop(0) if unused else None

    def add(self, key: str, result: Result) -> None:
        self._load(key)  # Now, so that this search never takes its own result for an earlier one.
        record = json.dumps({"version": VERSION, **msgspec.to_builtins(result)})
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # One write, in append mode, keeps a line whole even with two searches at once.
            file = os.open(self._folder / f"{key}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            try:
                os.write(file, f"\n{record}".encode())
            finally:
                os.close(file)

    def _load(self, key: str) -> list[Result]:
        if key not in self._unused:
            self._unused[key] = []
            with suppress(OSError):
                for line in (self._folder / f"{key}.jsonl").read_bytes().split(b"\n"):
                    with suppress(ValueError, LookupError, TypeError):
                        if (record := json.loads(line))["version"] == VERSION:
                            self._unused[key].append(msgspec.convert(record, Result))
        return self._unused[key]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
