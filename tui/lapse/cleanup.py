"""Ends the programs and removes the scratch folders that Lapse leaves when it is killed.

No handler runs on SIGKILL. So a second process, which runs this file, is told of them through a pipe, and
cleans up when the system closes that. It imports nothing of Lapse's.
"""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Literal

import psutil

GRACE_SECONDS = 1.0

_telling = Lock()


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    """A temporary folder that is removed however Lapse ends."""
    temporary = TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
    folder = Path(temporary.name).resolve()
    try:
        with temporary:
            _tell("note", str(folder))
            yield folder
    finally:
        _tell("forget", str(folder))


def note_processes(group: int, pids: Iterable[int]) -> None:
    """Has a process group and these processes ended if Lapse dies before `forget_processes`."""
    _tell("note", group, pids)


def forget_processes(group: int) -> None:
    _tell("forget", group)


def descendants_of(pid: int) -> set[psutil.Process]:
    try:
        return set(psutil.Process(pid).children(recursive=True))
    except psutil.Error:
        return set()


def signal_group(group: int, number: signal.Signals) -> None:
    # For a group that holds only zombies, macOS answers EPERM.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def kill_tree(group: int, members: set[psutil.Process]) -> None:
    """Kills a process group, these processes, and all that descend from them."""
    everyone = _with_descendants(members)
    signal_group(group, signal.SIGKILL)
    for process in everyone:
        with suppress(psutil.Error):
            process.kill()


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    # psutil knows a process by its start time too, so a number that was given out again is safe.
    living = {process for process in processes if process.is_running()}
    return living.union(*(descendants_of(process.pid) for process in living))


def _tell(verb: Literal["note", "forget"], subject: int | str, pids: Iterable[int] = ()) -> None:
    with _telling, suppress(BrokenPipeError):
        pipe = _cleaner().stdin
        assert pipe is not None
        pipe.write(f"{json.dumps([verb, subject, list(pids)])}\n".encode())
        pipe.flush()


@cache
def _cleaner() -> subprocess.Popen[bytes]:
    """Starts the second process, in a session of its own so that a signal to Lapse's group spares it."""
    process = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(_dismiss, process)
    return process


def _dismiss(cleaner: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired):
        cleaner.communicate(timeout=2 * GRACE_SECONDS)


def _clean_up_after(lines: Iterable[bytes]) -> None:
    """Follows what Lapse notes and forgets, and cleans up what is left when the lines end."""
    left: defaultdict[int | str, set[psutil.Process]] = defaultdict(set)
    with suppress(ValueError):  # A kill can tear the last line.
        for verb, subject, pids in map(json.loads, lines):
            members = left[subject]
            for pid in pids:
                with suppress(psutil.Error):
                    members.add(psutil.Process(pid))
            if verb == "forget":
                del left[subject]
    groups = {subject: members for subject, members in left.items() if isinstance(subject, int)}
    for group, members in groups.items():
        members.update(_with_descendants(members))
        signal_group(group, signal.SIGTERM)
    psutil.wait_procs(set().union(*groups.values()), GRACE_SECONDS)
    for group, members in groups.items():
        kill_tree(group, members)
    for subject in left:
        if isinstance(subject, str):
            shutil.rmtree(subject, ignore_errors=True)


if __name__ == "__main__":
    _clean_up_after(sys.stdin.buffer)
