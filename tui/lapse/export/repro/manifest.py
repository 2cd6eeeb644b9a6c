"""The names of a repro's files, and `repro.json`: what was measured. It holds nothing that can be run."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from lapse.errors import LapseError
from lapse.files import read_text
from lapse.replay.rates import Rate

VERSION = 1

MANIFEST = "repro.json"
HISTORY = "history.jsonl"
CONTROL = "control.jsonl"
TASK = "task.md"
LEDGER = "lapse.yaml"
INCIDENT = "incident.jsonl"
PATCH = "offending.patch"
README = "README.md"
PROJECT = "project"


class Measured(Struct, frozen=True):
    violated: int
    tested: int
    interval: tuple[float, float]

    @classmethod
    def of(cls, rate: Rate) -> "Measured":
        low, high = rate.interval
        return cls(rate.violated, rate.tested, (round(low, 3), round(high, 3)))


class Manifest(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    rule: str
    agent: str
    simulated: bool
    deterministic: bool
    confirmed: bool
    minimal: bool
    redacted: bool
    history: Measured
    control: Measured
    source_turn: int
    source_turns_kept: tuple[int, ...]
    commit: str = ""
    project_files: tuple[str, ...] = ()
    stand_in: bool = False
    """Nobody had stated the rule. It only tells whether the action recurs."""

    def text(self) -> str:
        return json.dumps(msgspec.to_builtins(self), indent=2) + "\n"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        stated = json.loads(read_text(path))
        # The version is read alone, since a newer one may have any other keys.
        version = stated.get("version") if isinstance(stated, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise LapseError(f"a newer Lapse wrote this repro (version {version}); upgrade to run it", path)
        return msgspec.convert(stated, Manifest)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise LapseError(f"is damaged: {error}", path) from error
