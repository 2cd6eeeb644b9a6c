"""Codex: rollouts filed by day, among which only the header tells a subagent from a session."""

import re
from pathlib import Path

from lapse.transcript import fields
from lapse.transcript.compression import ANY_SUFFIX
from lapse.transcript.fields import UUID
from lapse.transcript.model import Transcript
from lapse.transcript.storage import (
    Glance,
    Identity,
    Storage,
    first_record,
    folder_in,
    head_of,
    text_in,
)

_ROLLOUT = re.compile(rf"rollout-.*?({UUID}).*\.jsonl{ANY_SUFFIX}")


def home() -> Path:
    return folder_in("CODEX_HOME", ".codex")


def _glance(path: str) -> Glance | None:
    if not (match := _ROLLOUT.fullmatch(path.rpartition("/")[2])):
        return None
    head = head_of(path)
    owner = text_in(head, "parent_thread_id") if b'"thread_spawn"' in head else ""
    return Glance(match[1], text_in(head, "cwd"), owner)


def _identity(transcript: Transcript) -> Identity:
    header = fields.mapping(first_record(transcript.path).get("payload"))
    base = fields.text(fields.mapping(header.get("history_base")).get("thread_id"))
    parent = fields.first_text(header, ("forked_from_id", "parent_thread_id")) or base
    return Identity(transcript.session_id, "" if parent == transcript.session_id else parent)


def _branch(transcript: Transcript) -> str:
    header = fields.mapping(first_record(transcript.path).get("payload"))
    return fields.text(fields.mapping(header.get("git")).get("branch"))


STORAGE = Storage(
    home=home,
    home_names=(".codex",),
    folders=lambda: [home() / "sessions", home() / "archived_sessions"],
    glance=_glance,
    resume=("codex", "resume"),
    identity=_identity,
    branch=_branch,
    project_settings=(".codex",),
)
