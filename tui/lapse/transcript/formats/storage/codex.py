"""Codex: rollouts filed by day, among which only the header tells a subagent from a session."""

import re
from pathlib import Path

from lapse.transcript.formats import fields
from lapse.transcript.formats.fields import UUID
from lapse.transcript.formats.storage.base import (
    Glance,
    Identity,
    Storage,
    first_record,
    folder_in,
    head_of,
    text_in,
)
from lapse.transcript.model import Transcript

_ROLLOUT = re.compile(rf"rollout-.*?({UUID}).*\.jsonl(?:\.gz)?")


def _home() -> Path:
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


STORAGE = Storage(
    "codex",
    "Codex",
    _home,
    (".codex",),
    lambda: [_home() / name for name in ("sessions", "archived_sessions")],
    _glance,
    _identity,
    ("codex", "resume"),
)
