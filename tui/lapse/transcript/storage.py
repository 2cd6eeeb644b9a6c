"""Where agents keep their sessions, how those are related, and how one is resumed."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

from lapse.errors import LapseError
from lapse.registry import Agent, all_agents, excusing, known_agents
from lapse.transcript.compression import compression_of, unpacked
from lapse.transcript.entry import Entry
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, decode
from lapse.transcript.model import Transcript
from lapse.transcript.steering import only_instructs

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


def _logged_identity(transcript: Transcript) -> Identity:
    return Identity(transcript.session_id)


class Storage(Struct, frozen=True, kw_only=True):
    """Describes one agent's files."""

    home: Callable[[], Path]
    """Its own folder, wherever a variable has moved that."""
    home_names: tuple[str, ...] = ()
    """How that folder, a copy of it, or its like in a project is usually spelled."""
    folders: Callable[[], list[Path]]
    """Those that hold its sessions."""
    glance: Callable[[str], Glance | None]
    """None unless the path is named as this agent names its sessions."""
    resume: tuple[str, ...]
    """The command that resumes a session, given its id."""
    identity: Callable[[Transcript], Identity] = _logged_identity
    """The id that a resume goes by, and that of the session which this one was forked from."""
    copied_id: Callable[[Entry], str] | None = None
    """For an agent whose forks name no parent: the id that an entry keeps when a fork copies it."""
    lineage: Callable[[Transcript], Iterable[str]] | None = None
    """Names that a session shares with those that it continues, such as their ids."""
    branch: Callable[[Transcript], str] | None = None
    """The git branch that the session worked on."""
    is_side_file: Callable[[str], bool] | None = None
    """Whether a path is one of the files that it keeps beside sessions, and that are none."""
    sessions_in: Callable[[Path], Iterable[tuple[Glance, float]]] | None = None
    """For an agent with a database: each session in one, and when it was last updated."""
    worktrees: str = ""
    """A folder inside its own that holds the user's projects."""
    project_settings: tuple[str, ...] = ()
    """The files and folders in a project that can make it run hooks, servers or extensions as it starts."""


def storages(agents: Iterable[Agent]) -> list[tuple[Agent, Storage]]:
    return [(agent, agent.load(agent.storage)) for agent in agents if agent.storage]


def storage_of(format_name: str) -> Storage | None:
    """The storage of the agent that writes this format, if there is such an agent."""
    for agent in known_agents():
        if agent.name == format_name and agent.storage:
            storage: Storage = agent.load(agent.storage)
            return storage
    return None


def is_in_agent_folder(path: Path) -> bool:
    """Whether the path lies where an agent keeps its sessions and settings, or in a copy of that."""
    for agent, storage in storages(known_agents()):
        with excusing(agent):
            if _holds(storage, path):
                return True
    return False


def _holds(storage: Storage, path: Path) -> bool:
    typed, real = str(path.absolute()), os.path.realpath(path)
    if storage.worktrees:
        typed, real = (each.replace(f"/{storage.worktrees}/", "/") for each in (typed, real))
    if any(Path(real).is_relative_to(os.path.realpath(own)) for own in (storage.home(), *storage.folders())):
        return True
    return any(f"/{name}/" in typed or f"/{name}/" in real for name in storage.home_names)


@cache
def project_settings() -> frozenset[str]:
    """The names in a project that can make any agent run hooks, servers or extensions as it starts."""
    return frozenset(name for _, storage in storages(all_agents()) for name in storage.project_settings)


def agent_files() -> frozenset[str]:
    """The names of all that an agent picks up from a project besides its steering file, skills included."""
    return project_settings() | {".agents"}


def configures_an_agent(name: str) -> bool:
    """Whether a file at this path could make an agent run hooks, servers or extensions as it starts."""
    return not project_settings().isdisjoint(name.lower().split("/")) and not only_instructs(name)


def folder_in(variable: str, default: str) -> Path:
    """The folder that the variable names, or else the default one below the home folder."""
    return Path(os.path.expanduser(os.environ.get(variable) or f"~/{default}"))  # noqa: PTH111 (never raises)


def head_of(path: str) -> bytes:
    """Returns the first bytes of a file, unpacked, or none if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path would cost as much as the read)
            head = file.read(_HEAD_BYTES)
            compression = compression_of(head)
            if compression:
                file.seek(0)
                return next(unpacked(file, compression, path, _HEAD_BYTES), b"")
            return head
    except (OSError, LapseError):
        return b""


def text_in(head: bytes, key: str) -> str:
    """The first string under this key, in JSON that may be cut off."""
    match = re.search(rb'"%b": ?("(?:[^"\\]|\\.)*")' % key.encode(), head)
    try:
        return str(decode(match[1])) if match else ""
    except ValueError:
        return ""


def first_record(path: Path) -> Record:
    return next(iter(FileHead(Input(path)).records), {})
