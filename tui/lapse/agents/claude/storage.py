"""Claude Code: a folder for each project, and beside each session a folder with its subagents."""

import re
from collections.abc import Iterator
from pathlib import Path

from lapse.transcript import fields
from lapse.transcript.compression import ANY_SUFFIX, without_compression_suffix
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.fields import UUID
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Transcript
from lapse.transcript.storage import Glance, Identity, Storage, folder_in, head_of, text_in

_SESSION = re.compile(rf"({UUID}|agent-\w+)\.jsonl{ANY_SUFFIX}")
# Beside a session lie the summariser's request, notes on subagents and long tool output.
_SIDE_FILE = re.compile(r"agent-acompact.*|agent-.*\.meta\.json")
_SIDE_FOLDERS = ("/tool-results", "/model-calls")
# The summary or the accepted plan that a new session starts from ends with the old one's path.
_EARLIER_SESSION = re.compile(rf"read the full transcript at: .*?({UUID})\.jsonl")


def home() -> Path:
    return folder_in("CLAUDE_CONFIG_DIR", ".claude")


def _glance(path: str) -> Glance | None:
    folder, _, name = path.rpartition("/")
    beside, is_below, _ = f"{folder}/".rpartition("/subagents/")
    if is_below and name.startswith("agent-"):
        is_lines = without_compression_suffix(name).endswith(".jsonl")
        return Glance(owner=beside.rpartition("/")[2]) if is_lines else None
    match = _SESSION.fullmatch(name)
    if not match:
        return None
    # Version 2.0 files subagents among the sessions.
    owner = text_in(head_of(path), "sessionId") if name.startswith("agent-") else ""
    return Glance(match[1], folder.rpartition("/")[2], owner)


def _identity(transcript: Transcript) -> Identity:
    """The name is what a resume goes by. Rows that were copied into a fork may keep their old id."""
    named, logged = _SESSION.fullmatch(transcript.path.name), transcript.session_id
    return Identity(named[1], logged) if named and named[1] != logged else Identity(logged)


def _lineage(transcript: Transcript) -> Iterator[str]:
    """Yields the session's nickname, which a continuation inherits, and its predecessor's id."""
    yield fields.text(_last_row(transcript).get("slug"))
    for entry in transcript.main.context_at(1):
        if entry.kind in (Kind.PROMPT, Kind.SUMMARY):
            yield from _EARLIER_SESSION.findall(entry.text)


def _branch(transcript: Transcript) -> str:
    """Returns the last branch, since work often starts on the main one and moves to its own."""
    branch = fields.text(_last_row(transcript).get("gitBranch"))
    return "" if branch == "HEAD" else branch


def _last_row(transcript: Transcript) -> Record:
    answers = (entry for turn in reversed(transcript.main.turns) for entry in turn.entries)
    last = next(answers, None)
    return fields.mapping(last and last.record())


def _copied_id(entry: Entry) -> str:
    return fields.text(fields.mapping(entry.record()).get("uuid"))


def _is_side_file(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder.endswith(_SIDE_FOLDERS) or bool(_SIDE_FILE.fullmatch(name))


STORAGE = Storage(
    home=home,
    home_names=(".claude",),
    folders=lambda: [home() / "projects"],
    glance=_glance,
    resume=("claude", "--resume"),
    identity=_identity,
    copied_id=_copied_id,
    lineage=_lineage,
    branch=_branch,
    is_side_file=_is_side_file,
    worktrees=".claude/worktrees",
    project_settings=(".claude", ".mcp.json"),
)
