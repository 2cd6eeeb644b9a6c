"""Gemini CLI: a folder of chats for each project, with subagents in folders named after their sessions."""

import os
import re
from pathlib import Path

from lapse.transcript.formats.fields import UUID
from lapse.transcript.formats.storage.base import Glance, Identity, Storage, folder_in, head_of, text_in
from lapse.transcript.model import Transcript

_CHAT = re.compile(rf"/chats/(?:session-|({UUID})/)[^/]*\.jsonl?$")


def _home() -> Path:
    return folder_in("GEMINI_CLI_HOME", "") / ".gemini"


def _glance(path: str) -> Glance | None:
    if not (match := _CHAT.search(path)):
        return None
    project = os.fsdecode(head_of(f"{path[: match.start()]}/.project_root")).strip()
    return Glance(text_in(head_of(path), "sessionId"), project)


def _identity(transcript: Transcript) -> Identity:
    match = _CHAT.search(str(transcript.path))
    return Identity(transcript.session_id, (match and match[1]) or "")


STORAGE = Storage(
    "gemini",
    "Gemini CLI",
    _home,
    (".gemini",),
    lambda: [_home() / "tmp"],
    _glance,
    _identity,
    ("gemini", "--resume"),
)
