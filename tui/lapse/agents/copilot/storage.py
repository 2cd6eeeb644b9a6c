"""Copilot CLI: a folder for each session, in which `events.jsonl` holds the subagents too."""

import re
from pathlib import Path

from lapse.transcript.compression import ANY_SUFFIX
from lapse.transcript.fields import UUID
from lapse.transcript.storage import Glance, Storage, folder_in, head_of, text_in

# Early versions kept a session as one file, named by its id.
_SESSION = re.compile(rf"/(?:({UUID})/events|session-state/({UUID}))\.jsonl{ANY_SUFFIX}\Z")
_IN_A_SESSIONS_FOLDER = re.compile(rf"/session-state/{UUID}/")


def home() -> Path:
    return folder_in("COPILOT_HOME", ".copilot")


def _glance(path: str) -> Glance | None:
    named = _SESSION.search(path)
    if not named:
        return None
    return Glance(named[1] or named[2], text_in(head_of(path), "cwd"))


def _is_side_file(path: str) -> bool:
    """A session's folder also holds its database, snapshots of edited files, and whatever the model saved."""
    return bool(_IN_A_SESSIONS_FOLDER.search(path)) and not _SESSION.search(path)


STORAGE = Storage(
    home=home,
    home_names=(".copilot",),
    folders=lambda: [home() / "session-state"],
    glance=_glance,
    resume=("copilot", "--resume"),
    branch=lambda transcript: text_in(head_of(str(transcript.path)), "branch"),
    is_side_file=_is_side_file,
)
