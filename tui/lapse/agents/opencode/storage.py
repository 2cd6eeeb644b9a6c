"""opencode: all sessions in one database."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lapse.transcript import fields
from lapse.transcript.compression import without_compression_suffix
from lapse.transcript.input import Input
from lapse.transcript.storage import Glance, Storage, folder_in


def home() -> Path:
    return folder_in("XDG_DATA_HOME", ".local/share") / "opencode"


def _sessions_in(database: Path) -> Iterator[tuple[Glance, float]]:
    """Each session that is no subagent, and when it or one of its subagents was last updated."""
    from lapse.agents.opencode.database import Database  # Only its users pay for SQLite.

    sessions = Database(Input(database)).sessions()
    updated: defaultdict[str, float] = defaultdict(float)
    for info in sessions:
        if isinstance(info["updated"], (int, float)):
            updated[info["parentID"] or info["id"]] = info["updated"] / 1000
    for info in sessions:
        if not info["parentID"]:
            yield Glance(fields.text(info["id"]), fields.text(info["directory"])), updated[info["id"]]


def _glance(path: str) -> Glance | None:
    name = without_compression_suffix(path.rpartition("/")[2])
    return Glance() if name.startswith("opencode") and name.endswith(".db") else None


STORAGE = Storage(
    home=home,
    home_names=(".opencode", "share/opencode", ".config/opencode"),
    folders=lambda: [home()],
    glance=_glance,
    resume=("opencode", "--session"),
    sessions_in=_sessions_in,
    project_settings=(".opencode", "opencode.json"),
)
