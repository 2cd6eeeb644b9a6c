"""Stores each run as it finishes, so that an interrupted search resumes without paying again.

Runs cost money, so the names and the lines of these files stay as version 1 has them.
"""

import json
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from lapse.cache import append_line, digest, read_lines
from lapse.replay.runs import RunResult
from lapse.rules.rule import Rule
from lapse.transcript.entry import Entry

VERSION = 1


class RunStore:
    """One JSONL file for each slice, in the cache folder."""

    def __init__(self, conditions: Iterable[object], code: str) -> None:
        """`conditions` is all that a result depends on, apart from the history and the adapter's `code`."""
        self._folder = f"runs/{digest(json.dumps([_as_json(condition) for condition in conditions]))}"
        self._code = code
        self._digests: dict[Entry, str] = {}
        self._unused: dict[str, list[RunResult]] = {}

    def key(self, history: Iterable[Entry]) -> str:
        digests = []
        for entry in history:
            if entry not in self._digests:
                self._digests[entry] = digest(json.dumps([entry.role, entry.name, entry.call_id, entry.text]))
            digests.append(self._digests[entry])
        return digest("".join(digests))

    def take(self, key: str) -> RunResult | None:
        """Returns a result that an earlier search stored. None is given out twice, to count as two runs."""
        unused = self._load(key)
        return unused.pop(0) if unused else None

    def add(self, key: str, result: RunResult) -> None:
        self._load(key)  # Now, so that this search never takes its own result for an earlier one.
        record = {"version": VERSION, "code": self._code, **msgspec.to_builtins(result)}
        append_line(f"{self._folder}/{key}.jsonl", json.dumps(record))

    def _load(self, key: str) -> list[RunResult]:
        if key not in self._unused:
            self._unused[key] = []
            for line in read_lines(f"{self._folder}/{key}.jsonl"):
                with suppress(ValueError, LookupError, TypeError):
                    record = json.loads(line)
                    # Lapse 0.1 did not note its code. Its runs were paid for, so they still serve.
                    if record["version"] == VERSION and record.get("code", self._code) == self._code:
                        self._unused[key].append(msgspec.convert(record, RunResult))
        return self._unused[key]


def _as_json(condition: object) -> object:
    value = msgspec.to_builtins(condition, enc_hook=str)
    if isinstance(condition, Rule):
        del value["statement"]  # It has no bearing on a run, and version 1 names its folders without it.
        if not condition.guard:  # Likewise, unless a run with the guard may depend on it.
            del value["guard"]
    return value
