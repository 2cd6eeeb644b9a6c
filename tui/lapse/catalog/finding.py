"""Finds sessions by their names and times, quickly enough to list thousands before any is read."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from lapse.errors import LapseError
from lapse.transcript.formats.storage import (
    STORAGES,
    Glance,
    glance_at,
    is_database,
    is_side_file,
    sessions_in,
)
from lapse.transcript.loading import split_session

_ENDINGS = (".jsonl", ".ndjson", ".json")
_SKIPPED_FOLDERS = frozenset({".git", "node_modules", "__pycache__", "site-packages", ".mypy_cache"})
_NOT_IN_A_FOLDER_NAME = re.compile(r"[^A-Za-z0-9]+")
_STILL_RUNNING_SECONDS = 3600
_STUB_BYTES = 1024
_MOST_CHOICES = 5


class Folder(NamedTuple):
    agent: str
    path: Path


class Session(Struct, frozen=True):
    path: Path
    """What opens it: a file, or `FILE#ID` for a session in a database."""
    modified: float
    """When it or one of its subagents was last written, in seconds since 1970."""
    size: int = 0
    agent: str = ""
    """Empty unless the file is named as that agent names its own. Likewise the id."""
    id: str = ""
    is_current: bool = False
    """It belongs to the project that Lapse was started in."""
    files: tuple[str, ...] = ()
    """Its own file and its subagents'. A session in a database has none."""
    stamp: str = ""
    """Changes whenever the session does."""


class _File(NamedTuple):
    path: str
    status: os.stat_result
    agent: str
    glance: Glance


def usual_folders() -> list[Folder]:
    return [Folder(storage.agent, path) for storage in STORAGES.values() for path in storage.folders()]


def find_sessions(folder: Path | None = None) -> list[Session]:
    """Those below a folder (or in one file), or else in the usual ones.

    The current project's come first, and then the newest.
    """
    if folder is not None and (database := split_session(folder))[1]:
        return [session for session in find_sessions(database[0]) if session.id == database[1]]
    files = list(_usual_files() if folder is None else _files_at(folder))
    here = _current_projects()
    sessions = list(_with_subagents([file for file in files if not is_database(file.path)], here))
    sessions += [each for file in files if is_database(file.path) for each in _in_database(file, here)]
    return sorted(sessions, key=lambda session: (not session.is_current, -session.modified, session.files))


def session_by_id(id_or_prefix: str) -> Path:
    found = [s for s in find_sessions() if id_or_prefix and s.id.startswith(id_or_prefix)]
    found = [session for session in found if session.id == id_or_prefix] or found
    ids = list(dict.fromkeys(session.id for session in found))
    if not ids:
        raise LapseError(f"no session in the agents' usual folders has an id that starts {id_or_prefix!r}")
    if len(ids) > 1:
        choices = ", ".join(ids[:_MOST_CHOICES]) + (", …" if ids[_MOST_CHOICES:] else "")
        raise LapseError(f"{len(ids)} sessions have an id that starts {id_or_prefix!r}: {choices}")
    # A session can go on in a newer file, but a resume can also leave a stub with the same id.
    return max(found, key=lambda session: (session.size > _STUB_BYTES, session.modified)).path


def stamp_of(path: str | bytes) -> str:
    """Changes when the file does. It is empty if there is none."""
    try:
        return _stamp(os.stat(path))  # noqa: PTH116 (thousands of Paths would cost more than the calls)
    except (OSError, ValueError):
        return ""


def _stamp(status: os.stat_result) -> str:
    # Unlike the time of modification, that of the last change cannot be set back.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _usual_files() -> Iterable[_File]:
    found = ((agent, file) for agent, path in usual_folders() for file in _walk(str(path.absolute())))
    return {file.path: file for agent, file in found if file.agent == agent}.values()


def _files_at(path: Path) -> Iterable[_File]:
    whole = str(path.absolute())
    try:
        status = path.stat()
        if path.is_dir():
            os.scandir(path).close()  # Only the folders below this one are passed over if they are shut.
            return _walk(whole)
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
    if not path.is_file():
        raise LapseError("is neither a folder nor a regular file", path)
    own = _File(whole, status, *glance_at(whole))
    kin = _walk(str(path.absolute().parent)) if own.agent and own.glance.session_id else ()
    return [own, *(file for file in kin if file.glance.owner == own.glance.session_id and file != own)]


def _walk(root: str) -> Iterator[_File]:
    folders = [root]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            continue
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders += [] if entry.name in _SKIPPED_FOLDERS else [entry.path]
                elif _may_be_a_session(entry.path) and entry.is_file():
                    yield _File(entry.path, entry.stat(), *glance_at(entry.path))
            except OSError:
                continue


def _may_be_a_session(path: str) -> bool:
    return (path.removesuffix(".gz").endswith(_ENDINGS) or is_database(path)) and not is_side_file(path)


def _with_subagents(files: list[_File], here: set[str]) -> Iterator[Session]:
    """A subagent's file goes with its session. If that is not among the files, it stands alone."""
    ids = {file.glance.session_id for file in files}
    owned: defaultdict[str, list[_File]] = defaultdict(list)
    heads: list[_File] = []
    for file in sorted(files, key=lambda file: file.path):
        owner = file.glance.owner
        (owned[owner] if owner in ids and owner not in ("", file.glance.session_id) else heads).append(file)
    for head in heads:
        family = [head]
        for member in family:
            family += [file for file in owned.get(member.glance.session_id, ()) if file not in family]
        yield Session(
            Path(head.path),
            max(file.status.st_mtime for file in family),
            sum(file.status.st_size for file in family),
            head.agent,
            head.glance.session_id,
            _folder_name(head.glance.project) in here,
            tuple(file.path for file in family),
            " ".join(_stamp(file.status) for file in family),
        )


def _in_database(file: _File, here: set[str]) -> Iterator[Session]:
    whole = f"{_stamp(file.status)} {stamp_of(f'{file.path}-wal')}"
    try:
        sessions = list(sessions_in(Path(file.path)))
    except LapseError:
        if file.agent:  # Listed, so that a scan can say what is wrong with it.
            yield Session(Path(file.path), file.status.st_mtime, agent=file.agent, stamp=whole)
        return
    newest = max((updated for _, updated in sessions), default=0)
    for glance, updated in sessions:
        yield Session(
            Path(f"{file.path}#{glance.session_id}"),
            updated,
            agent=file.agent,
            id=glance.session_id,
            is_current=_folder_name(glance.project) in here,
            # A running session gains messages between updates. The others outlast any write to the file.
            stamp=whole if newest - updated < _STILL_RUNNING_SECONDS else str(updated),
        )


def _current_projects() -> set[str]:
    """The working folder, and those above it in the same repository."""
    try:
        folders = [Path.cwd(), *Path.cwd().parents]
    except OSError:
        return set()
    root = next((depth for depth, folder in enumerate(folders) if stamp_of(f"{folder}/.git")), 0)
    return {_folder_name(str(folder)) for folder in folders[: root + 1]} - {""}


def _folder_name(project: str) -> str:
    """Agents name a folder after a project's path, each with dashes in its own places."""
    return _NOT_IN_A_FOLDER_NAME.sub("-", project).strip("-")
