"""What the guard keeps in Lapse's state folder: when it was last heard from, and what it did."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs
from msgspec import Struct

from lapse.cache import digest
from lapse.printable import one_line
from lapse.rules.matching import RuleMatch

VERSION = 1
_MOST_BYTES = 1 << 20


class Note(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    time: float
    outcome: str
    """`deny`, `ask`, `log`, or `problem`."""
    rule: str = ""
    text: str


class Receipt(Struct, frozen=True, kw_only=True):
    """What an install changed, so that it can be undone to the byte."""

    version: int = VERSION
    file: str
    before: bytes | None
    """None if there was no file."""
    after: str
    """A digest of what was written."""
    new_folders: tuple[str, ...] = ()
    ledger: str = ""
    """Empty for a guard that finds each project's own."""


def folder_of(agent: str, project: str | Path) -> Path:
    return platformdirs.user_state_path("lapse") / "guard" / f"{agent}-{digest(os.path.realpath(project))}"


def note_heard(agent: str, project: str, problem: str) -> None:
    folder = folder_of(agent, project)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / "heard").touch()
    if problem:
        _add(folder, Note(time=time.time(), outcome="problem", text=one_line(problem, 600)))


def note_match(agent: str, project: str, match: RuleMatch, outcome: str) -> None:
    note = Note(time=time.time(), outcome=outcome, rule=match.rule.id, text=one_line(match.evidence, 200))
    with suppress(OSError):  # A full disk is no reason to let the call through.
        _add(folder_of(agent, project), note)


def last_heard(agent: str, project: Path) -> float | None:
    try:
        return (folder_of(agent, project) / "heard").stat().st_mtime
    except OSError:
        return None


def notes_of(agent: str, project: Path) -> list[Note]:
    """Returns them oldest first. A line that a crash tore is passed over."""
    notes, folder = [], folder_of(agent, project)
    for file in (folder / "log.old.jsonl", folder / "log.jsonl"):
        if not file.is_file():
            continue
        for line in file.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                notes.append(msgspec.json.decode(line, type=Note))
    return notes


def receipt_file(agent: str, project: Path, file: Path) -> Path:
    return folder_of(agent, project) / f"installed-{digest(os.path.realpath(file))}.json"


def read_receipt(path: Path) -> Receipt | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Receipt)
    except (OSError, msgspec.DecodeError):
        return None


def installed_files(agent: str, project: Path) -> list[Path]:
    receipts = map(read_receipt, sorted(folder_of(agent, project).glob("installed-*.json")))
    return [Path(receipt.file) for receipt in receipts if receipt]


def _add(folder: Path, note: Note) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    log = folder / "log.jsonl"
    with log.open("ab", buffering=0) as file:  # One write, so that hooks which run at once do not mix.
        file.write(f"{json.dumps(msgspec.to_builtins(note))}\n".encode())
        if file.tell() > _MOST_BYTES:
            log.replace(folder / "log.old.jsonl")
