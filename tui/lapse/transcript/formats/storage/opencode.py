"""opencode: all sessions in one database."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lapse.transcript.formats import fields
from lapse.transcript.formats.storage.base import Glance, Identity, Storage, folder_in
from lapse.transcript.input import Input


def _home() -> Path:
    return folder_in("XDG_DATA_HOME", ".local/share") / "opencode"


def sessions_in(database: Path) -> Iterator[tuple[Glance, float]]:
    """Each session that is no subagent, and when it or one of its subagents was last updated."""
    from lapse.transcript.formats.opencode.database import Database  # Only its users pay for SQLite.

    sessions = Database(Input(database)).sessions()
    updated: defaultdict[str, float] = defaultdict(float)
    for info in sessions:
        if isinstance(info["updated"], (int, float)):
            updated[info["parentID"] or info["id"]] = info["updated"] / 1000
    for info in sessions:
        if not info["parentID"]:
            yield Glance(fields.text(info["id"]), fields.text(info["directory"])), updated[info["id"]]


def _glance(path: str) -> Glance | None:
    name = path.rpartition("/")[2]
    return Glance() if name.startswith("opencode") and name.endswith((".db", ".db.gz")) else None


STORAGE = Storage(
    "opencode",
    "opencode",
    _home,
    (".opencode", "share/opencode", ".config/opencode"),
    lambda: [_home()],
    _glance,
    lambda transcript: Identity(transcript.session_id),
    ("opencode", "--session"),
)
