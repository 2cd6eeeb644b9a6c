"""Claude Code: a folder for each project, and beside each session a folder with its subagents."""

import re
from pathlib import Path

from lapse.transcript.entry import Entry
from lapse.transcript.formats import fields
from lapse.transcript.formats.fields import UUID
from lapse.transcript.formats.storage.base import Glance, Identity, Storage, folder_in
from lapse.transcript.model import Transcript

_SESSION = re.compile(rf"({UUID}|agent-\w+)\.jsonl(?:\.gz)?")


def _home() -> Path:
    return folder_in("CLAUDE_CONFIG_DIR", ".claude")


def _glance(path: str) -> Glance | None:
    folder, _, name = path.rpartition("/")
    beside, is_below, _ = f"{folder}/".rpartition("/subagents/")
    if is_below and name.startswith("agent-"):
        return Glance(owner=beside.rpartition("/")[2]) if name.endswith(".jsonl") else None
    match = _SESSION.fullmatch(name)
    return Glance(match[1], folder.rpartition("/")[2]) if match else None


def _identity(transcript: Transcript) -> Identity:
    """The name is what a resume goes by. Rows that were copied into a fork may keep their old id."""
    named, logged = _SESSION.fullmatch(transcript.path.name), transcript.session_id
    return Identity(named[1], logged) if named and named[1] != logged else Identity(logged)


def _copied_id(entry: Entry) -> str:
    return fields.text(fields.mapping(entry.record()).get("uuid"))


STORAGE = Storage(
    "claude-code",
    "Claude Code",
    _home,
    (".claude",),
    lambda: [_home() / "projects"],
    _glance,
    _identity,
    ("claude", "--resume"),
    _copied_id,
)
