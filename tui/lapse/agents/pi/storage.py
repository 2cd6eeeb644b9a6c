"""pi: a folder for each project. A fork's header names the file that it came from."""

import os
import re
from pathlib import Path

from lapse.transcript import fields
from lapse.transcript.compression import ANY_SUFFIX
from lapse.transcript.fields import UUID
from lapse.transcript.jsonl import decode_object
from lapse.transcript.model import Transcript
from lapse.transcript.storage import Glance, Identity, Storage, first_record, folder_in, head_of, text_in

_SESSION = re.compile(rf"\d{{4}}-[\dTZ-]+_([\w.-]+?)\.jsonl{ANY_SUFFIX}")


def home() -> Path:
    return folder_in("PI_CODING_AGENT_DIR", ".pi/agent")


def _folders() -> list[Path]:
    """Sessions from before a folder was moved stay where they were, so every folder that is named counts."""
    named = [
        os.environ.get("PI_CODING_AGENT_SESSION_DIR", ""),
        _session_dir(Path(".pi/settings.json")),
        _session_dir(home() / "settings.json"),
    ]
    moved = [Path(os.path.expanduser(name)) for name in named if name]  # noqa: PTH111 (never raises)
    return list(dict.fromkeys([*moved, home() / "sessions"]))


def _session_dir(settings: Path) -> str:
    """Returns the folder that a settings file names. A relative one is in the working folder."""
    try:
        content = settings.read_bytes() if settings.is_file() else b""
        folder = fields.text(fields.mapping(decode_object(content)).get("sessionDir"))
        # The project itself, or a folder above it, is not pi's own.
        if Path.cwd().is_relative_to(Path(folder).expanduser().resolve()):
            return ""
    except (OSError, ValueError, RuntimeError):
        return ""
    return folder


def _glance(path: str) -> Glance | None:
    folder, _, name = path.rpartition("/")
    match = _SESSION.fullmatch(name)
    if not match:
        return None
    project = folder.rpartition("/")[2]
    if not project.startswith("--"):  # A moved folder holds the sessions of all projects side by side.
        project = text_in(head_of(path), "cwd")
    return Glance(match[1], project)


def _identity(transcript: Transcript) -> Identity:
    origin = fields.first_text(first_record(transcript.path), ("parentSession", "branchedFrom"))
    return Identity(transcript.session_id, next(reversed(re.findall(UUID, origin)), ""))


STORAGE = Storage(
    home=home,
    home_names=(".pi",),
    folders=_folders,
    glance=_glance,
    resume=("pi", "--session"),
    identity=_identity,
    project_settings=(".pi",),
)
