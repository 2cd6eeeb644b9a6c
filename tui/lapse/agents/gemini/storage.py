"""Gemini CLI: a folder of chats for each project, with subagents in folders named after their sessions."""

import os
import re
from pathlib import Path

from lapse.transcript.compression import ANY_SUFFIX
from lapse.transcript.fields import UUID
from lapse.transcript.model import Transcript
from lapse.transcript.storage import Glance, Identity, Storage, folder_in, head_of, text_in

_CHAT = re.compile(rf"/chats/(?:session-|({UUID})/)[^/]*\.jsonl?{ANY_SUFFIX}$")


def home() -> Path:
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
    home=home,
    home_names=(".gemini",),
    folders=lambda: [home() / "tmp"],
    glance=_glance,
    resume=("gemini", "--resume"),
    identity=_identity,
    project_settings=(".gemini",),
)
