"""pi: a folder for each project. A fork's header names the file that it came from."""

import os
import re
from pathlib import Path

from lapse.transcript.formats import fields
from lapse.transcript.formats.fields import UUID
from lapse.transcript.formats.storage.base import Glance, Identity, Storage, first_record, folder_in
from lapse.transcript.model import Transcript

_SESSION = re.compile(r"\d{4}-[\dTZ-]+_([\w.-]+?)\.jsonl(?:\.gz)?")


def _home() -> Path:
    return folder_in("PI_CODING_AGENT_DIR", ".pi/agent")


def _folders() -> list[Path]:
    usual = _home() / "sessions"
    moved = "PI_CODING_AGENT_SESSION_DIR"
    return [folder_in(moved, ""), usual] if os.environ.get(moved) else [usual]


def _glance(path: str) -> Glance | None:
    folder, _, name = path.rpartition("/")
    match = _SESSION.fullmatch(name)
    return Glance(match[1], folder.rpartition("/")[2]) if match else None


def _identity(transcript: Transcript) -> Identity:
    origin = fields.first_text(first_record(transcript.path), ("parentSession", "branchedFrom"))
    return Identity(transcript.session_id, next(reversed(re.findall(UUID, origin)), ""))


STORAGE = Storage("pi", "pi", _home, (".pi",), _folders, _glance, _identity, ("pi", "--session"))
