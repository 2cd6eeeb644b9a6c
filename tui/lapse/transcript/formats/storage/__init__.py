"""Where each agent keeps its sessions, how they are related, and how one is resumed."""

import os
import re
from pathlib import Path

from lapse.transcript.formats.storage import claude, codex, gemini, opencode, pi
from lapse.transcript.formats.storage.base import Glance, Storage
from lapse.transcript.formats.storage.opencode import sessions_in

__all__ = [
    "STORAGES",
    "Glance",
    "Storage",
    "glance_at",
    "is_database",
    "is_in_agent_folder",
    "is_side_file",
    "sessions_in",
]

STORAGES = {module.STORAGE.format: module.STORAGE for module in (claude, codex, gemini, opencode, pi)}

# Beside a session, Claude Code files its summariser's request, notes on subagents and long tool output.
# An ATIF trajectory goes on in numbered files.
_SIDE_FILE = re.compile(r"agent-acompact.*|agent-.*\.meta\.json|.*\.cont-\d+\.json(?:\.gz)?")
_SIDE_FOLDERS = ("/tool-results", "/model-calls")


def glance_at(path: str) -> tuple[str, Glance]:
    """The agent that names its files so, if any does, and what that tells."""
    for storage in STORAGES.values():
        if glance := storage.glance(path):
            return storage.agent, glance
    return "", Glance()


def is_in_agent_folder(path: Path) -> bool:
    """Whether the path lies where an agent keeps its sessions and settings, or in a copy of that."""
    # A worktree is the user's project, although Claude Code keeps it in its own folder.
    typed, real = (
        each.replace("/.claude/worktrees/", "/") for each in (str(path.absolute()), os.path.realpath(path))
    )
    for storage in STORAGES.values():
        if any(
            Path(real).is_relative_to(os.path.realpath(own)) for own in (storage.home(), *storage.folders())
        ):
            return True
        if any(f"/{name}/" in spelling for name in storage.home_names for spelling in (typed, real)):
            return True
    return False


def is_side_file(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder.endswith(_SIDE_FOLDERS) or bool(_SIDE_FILE.fullmatch(name))


def is_database(path: str) -> bool:
    return path.removesuffix(".gz").endswith((".db", ".sqlite", ".sqlite3"))
