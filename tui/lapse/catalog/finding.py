"""Finds sessions by their names and times, quickly enough to list thousands before any is read."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from lapse.catalog.passed_over import PassedOver
from lapse.errors import LapseError
from lapse.registry import Agent, cache_for_known_agents, excusing, known_agents, plugin_agents
from lapse.transcript.compression import ANY_SUFFIX, without_compression_suffix
from lapse.transcript.loading import split_session
from lapse.transcript.storage import Glance, Storage, storages

_ENDINGS = (".jsonl", ".ndjson", ".json")
_SKIPPED_FOLDERS = frozenset({".git", "node_modules", "__pycache__", "site-packages", ".mypy_cache"})
# An ATIF trajectory goes on in numbered files.
_CONTINUATION = re.compile(rf"\.cont-\d+\.json{ANY_SUFFIX}$")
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
    project: str = ""
    """Its project's path as `folder_name` spells it, if that is known before the session is read."""


class Survey(NamedTuple):
    sessions: list[Session]
    passed_over: Counter[PassedOver]
    """What else was there, as far as names tell."""


class _File(NamedTuple):
    path: str
    status: os.stat_result
    agent: str
    glance: Glance


def usual_folders() -> list[Folder]:
    folders: list[Folder] = []
    for agent, storage in _storages():
        with excusing(agent):
            folders += [Folder(agent.title, Path(path)) for path in storage.folders()]
    return folders


def find_sessions(folder: Path | None = None, *, plugins: bool = True) -> list[Session]:
    return survey(folder, plugins=plugins).sessions


def survey(folder: Path | None = None, *, plugins: bool = True) -> Survey:
    """Finds the sessions below a folder (or in one file), or else in the usual ones.

    The current project's come first, and then the newest. Without `plugins`, no time goes into looking for
    other packages' agents.
    """
    if plugins:
        plugin_agents()
    passed_over = Counter[PassedOver]()
    if folder is not None:
        database, session_id = split_session(folder)
        if session_id:
            listed = find_sessions(database, plugins=plugins)
            return Survey([each for each in listed if each.id == session_id], passed_over)
    files = list(_usual_files(passed_over) if folder is None else _files_at(folder, passed_over))
    here = _current_projects()
    databases = {file.path: file for file in files if _is_database(file.path)}
    sessions = list(_with_subagents([file for file in files if file.path not in databases], here))
    for file in databases.values():
        sessions += _in_database(file, here, passed_over)
    sessions.sort(key=lambda session: (not session.is_current, -session.modified, session.files))
    return Survey(sessions, passed_over)


def session_by_id(id_or_prefix: str) -> Path:
    found = [s for s in find_sessions() if id_or_prefix and s.id.startswith(id_or_prefix)]
    found = [session for session in found if session.id == id_or_prefix] or found
    ids = list(dict.fromkeys(session.id for session in found))
    if not ids:
        raise LapseError(f"no session in the agents' usual folders has an id that starts {id_or_prefix!r}")
    if len(ids) > 1:
        choices = ", ".join(ids[:_MOST_CHOICES])
        if len(ids) > _MOST_CHOICES:
            choices += ", …"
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


def _usual_files(passed_over: Counter[PassedOver]) -> Iterable[_File]:
    files = {}
    for agent, path in usual_folders():
        for file in _walk(str(path.absolute()), passed_over):
            if file.agent == agent:
                files[file.path] = file
            else:
                passed_over[PassedOver.OTHER_NAME] += 1
    return files.values()


def _files_at(path: Path, passed_over: Counter[PassedOver]) -> Iterable[_File]:
    whole = str(path.absolute())
    try:
        status = path.stat()
        if path.is_dir():
            os.scandir(path).close()  # Only the folders below this one are passed over if they are shut.
            return _walk(whole, passed_over)
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
    if not path.is_file():
        raise LapseError("is neither a folder nor a regular file", path)
    own = _File(whole, status, *_glance_at(whole))
    if not (own.agent and own.glance.session_id):
        return [own]
    kin = _walk(str(path.absolute().parent), Counter())
    return [own, *(file for file in kin if file.glance.owner == own.glance.session_id and file != own)]


def _walk(root: str, passed_over: Counter[PassedOver]) -> Iterator[_File]:
    folders = [root]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except (FileNotFoundError, NotADirectoryError):  # An agent that is not installed has no folder.
            continue
        except OSError:
            passed_over[PassedOver.SHUT_FOLDER] += 1
            continue
        for entry in entries:
            try:
                reason = _reason_to_pass_over(entry)
                if reason:
                    passed_over[reason] += 1
                elif entry.is_dir():
                    folders.append(entry.path)
                elif not _CONTINUATION.search(entry.name):  # It is read with the file that it continues.
                    yield _File(entry.path, entry.stat(), *_glance_at(entry.path))
            except OSError:
                passed_over[PassedOver.UNREADABLE] += 1


def _reason_to_pass_over(entry: os.DirEntry[str]) -> PassedOver | None:
    if entry.is_dir():
        if entry.is_symlink():
            return PassedOver.LINKED_FOLDER
        return PassedOver.PACKAGE_FOLDER if entry.name in _SKIPPED_FOLDERS else None
    path = without_compression_suffix(entry.path)
    if not (path.endswith(_ENDINGS) or _is_database(path)):
        return PassedOver.OTHER_NAME
    for agent, storage in _storages():
        try:
            if storage.is_side_file and storage.is_side_file(path):
                return PassedOver.SIDE_FILE
        except Exception:
            with excusing(agent):  # Entered only now, as this runs for thousands of files.
                raise
    return None if entry.is_file() else PassedOver.UNREADABLE


def _is_database(path: str) -> bool:
    return without_compression_suffix(path).endswith((".db", ".sqlite", ".sqlite3"))


@cache_for_known_agents
def _storages() -> list[tuple[Agent, Storage]]:
    return storages(known_agents())


def _glance_at(path: str) -> tuple[str, Glance]:
    """The title of the agent that names its files so, if any does, and what the name tells."""
    for agent, storage in _storages():
        try:
            glance = storage.glance(path)
        except Exception:
            with excusing(agent):  # Entered only now, as this runs for thousands of files.
                raise
        else:
            if glance:
                return agent.title, glance
    return "", Glance()


def _sessions_in(database: Path) -> list[tuple[Glance, float]]:
    """Lists a database's sessions. A copy can have any name, so each agent that keeps one tries it."""
    refusal = LapseError("is no agent's database", database)
    for agent, storage in _storages():
        if storage.sessions_in:
            with excusing(agent):
                try:
                    return list(storage.sessions_in(database))
                except LapseError as error:
                    refusal = error
    raise refusal


def _with_subagents(files: list[_File], here: set[str]) -> Iterator[Session]:
    """A subagent's file goes with its session. If that is not among the files, it stands alone."""
    ids = {file.glance.session_id for file in files}
    owned: defaultdict[str, list[_File]] = defaultdict(list)
    heads: list[_File] = []
    for file in sorted(files, key=lambda file: file.path):
        owner = file.glance.owner
        if owner in ids and owner not in ("", file.glance.session_id):
            owned[owner].append(file)
        else:
            heads.append(file)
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
            folder_name(head.glance.project) in here,
            tuple(file.path for file in family),
            " ".join(_stamp(file.status) for file in family),
            folder_name(head.glance.project),
        )


def _in_database(file: _File, here: set[str], passed_over: Counter[PassedOver]) -> Iterator[Session]:
    whole = f"{_stamp(file.status)} {stamp_of(f'{file.path}-wal')}"
    try:
        sessions = _sessions_in(Path(file.path))
    except LapseError:
        if file.agent:  # Listed, so that a scan can say what is wrong with it.
            yield Session(Path(file.path), file.status.st_mtime, agent=file.agent, stamp=whole)
        else:
            passed_over[PassedOver.OTHER_FORMAT] += 1
        return
    newest = max((updated for _, updated in sessions), default=0)
    for glance, updated in sessions:
        yield Session(
            Path(f"{file.path}#{glance.session_id}"),
            updated,
            agent=file.agent,
            id=glance.session_id,
            is_current=folder_name(glance.project) in here,
            # A running session gains messages between updates. The others outlast any write to the file.
            stamp=whole if newest - updated < _STILL_RUNNING_SECONDS else str(updated),
            project=folder_name(glance.project),
        )


def _current_projects() -> set[str]:
    """The working folder, and those above it in the same repository."""
    try:
        folders = [Path.cwd(), *Path.cwd().parents]
    except OSError:
        return set()
    root = next((depth for depth, folder in enumerate(folders) if stamp_of(f"{folder}/.git")), 0)
    return {folder_name(str(folder)) for folder in folders[: root + 1]} - {""}


@lru_cache(maxsize=1024)
def folder_name(project: str) -> str:
    """Agents name a folder after a project's path, each with dashes in its own places."""
    return _NOT_IN_A_FOLDER_NAME.sub("-", project).strip("-")
