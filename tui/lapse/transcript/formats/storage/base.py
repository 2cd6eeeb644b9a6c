"""What an agent's module says about its files, and the little that is read of them to say it."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from lapse.transcript.entry import Entry
from lapse.transcript.formats.sample import Sample
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, decode
from lapse.transcript.model import Transcript

_HEAD_BYTES = 2048


class Glance(Struct, frozen=True):
    """What a file's name, or at most its head, tells."""

    session_id: str = ""
    project: str = ""
    """The project's path, or a folder name that the agent made of it."""
    owner: str = ""
    """The id of the session that this file is read with, as a subagent's is."""


class Identity(Struct, frozen=True):
    session_id: str
    parent: str = ""
    """The id of the session that this one was forked from."""


class Storage(Struct, frozen=True):
    format: str
    agent: str
    home: Callable[[], Path]
    """Its own folder, wherever a variable has moved that."""
    home_names: tuple[str, ...]
    """How that folder, a copy of it, or its like in a project is usually spelled."""
    folders: Callable[[], list[Path]]
    """Those that hold its sessions."""
    glance: Callable[[str], Glance | None]
    """None unless the path is named as this agent names its sessions."""
    identity: Callable[[Transcript], Identity]
    resume: tuple[str, ...]
    """The command that resumes a session, given its id."""
    copied_id: Callable[[Entry], str] | None = None
    """For an agent whose forks name no parent: the id that an entry keeps when a fork copies it."""


def folder_in(variable: str, default: str) -> Path:
    """The folder that the variable names, or else the default one below the home folder."""
    return Path(os.path.expanduser(os.environ.get(variable) or f"~/{default}"))  # noqa: PTH111 (never raises)


def head_of(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path would cost as much as the read)
            return file.read(_HEAD_BYTES)
    except OSError:
        return b""


def text_in(head: bytes, key: str) -> str:
    """The first string under this key, in JSON that may be cut off."""
    match = re.search(rb'"%b": ?("(?:[^"\\]|\\.)*")' % key.encode(), head)
    try:
        return str(decode(match[1])) if match else ""
    except ValueError:
        return ""


def first_record(path: Path) -> Record:
    return next(iter(Sample(Input(path)).records), {})
