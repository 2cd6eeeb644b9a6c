"""Runs a program in a process group of its own, within limits, and ends what it started with it."""

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from enum import Enum, auto
from pathlib import Path
from threading import Event
from typing import IO

import psutil
from msgspec import Struct

from lapse.errors import LapseError
from lapse.printable import one_line

MOST_OUTPUT_BYTES = 8 * 2**20
_MOST_ERROR_BYTES = 64 * 2**10
_CHUNK_BYTES = 64 * 2**10
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1.0
_CENSUS_SECONDS = 0.5
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|(ba|z|da)?sh")


class Ending(Enum):
    EXITED = auto()
    TIMED_OUT = auto()
    FLOODED = auto()
    STOPPED = auto()


class Finished(Struct, frozen=True):
    ending: Ending
    status: int
    """The exit status, or minus the signal that ended the program."""
    output: str
    errors: str
    """The end of standard error, which is where a program says why it failed."""

    def failure(self, subject: str = "it") -> str:
        """Why the program did not end well, or nothing if it did."""
        if self.ending is Ending.TIMED_OUT:
            return f"{subject} timed out"
        if self.ending is Ending.FLOODED:
            return f"{subject} printed more than {MOST_OUTPUT_BYTES // 2**20} MB"
        if self.ending is Ending.STOPPED:
            return f"{subject} was stopped"
        if not (status := self.status):
            return ""
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        last_words = (self.errors.strip() or self.output.strip()).rpartition("\n")[2]
        return f"{subject} {how}: {one_line(last_words)}" if last_words else f"{subject} {how}"


class Dialogue(Struct, frozen=True):
    """What to say to a program that answers line by line."""

    opening: str
    answer: Callable[[str], str | None]
    """The reply to a line of output, which may be empty. None closes the program's input."""


def split_command(command: str, purpose: str, *, as_typed: bool = False) -> list[str]:
    """A command line as words, for a run that starts in another folder. No shell ever sees it.

    The program's path is made absolute, and so is an interpreter's script. Other relative paths are left to
    mean that other folder: made absolute, they would be the user's own files. `as_typed` leaves them all so.
    """
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise LapseError(f"the {purpose} command cannot be split into words: {str(error).lower()}") from None
    if not words:
        raise LapseError(f"the {purpose} command is empty")
    if as_typed:
        return words
    program, *arguments = words
    if "{" not in program:
        program = find_program(program, purpose)
    if _INTERPRETER.fullmatch(Path(program).name):
        script = next((n for n, word in enumerate(arguments) if not word.startswith("-")), None)
        if script is not None and os.path.isfile(arguments[script]):  # noqa: PTH113 (Path raises if too long)
            arguments[script] = str(Path(arguments[script]).absolute())
    return [program, *arguments]


def find_program(program: str, purpose: str) -> str:
    found = shutil.which(os.path.expanduser(program))  # noqa: PTH111 (Path would drop a leading ./)
    if found is None:
        there = "is not executable" if "/" in program and os.path.lexists(program) else "was not found"
        raise LapseError(f"the {purpose} command {program!r} {there}")
    return str(Path(found).absolute())


def fingerprint(words: Sequence[str]) -> str:
    """The words, and the age of the program and of its script, so that editing either changes it."""
    files = [Path(word) for word in words[:3] if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
    return repr([*words, *(file.stat().st_mtime_ns for file in files)])


def run_process(
    words: Sequence[str],
    *,
    folder: Path,
    stdin: Path | Dialogue,
    timeout: float,
    stop: Event,
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Returns once the program exits, times out or floods its output, or another thread sets `stop`.

    `variables` are added to the environment that it inherits.
    """
    try:
        with stdin.open("rb") if isinstance(stdin, Path) else nullcontext(subprocess.PIPE) as given:
            process = subprocess.Popen(
                words,
                cwd=folder,
                env={**os.environ, **(variables or {}), "PWD": str(folder)},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
    except OSError as error:
        raise LapseError.from_os_error(error, words[0]) from error
    output, errors = bytearray(), bytearray()
    with process:
        family = _Family(process)
        try:
            speaker = _Speaker(stdin, process.stdin) if isinstance(stdin, Dialogue) else None
            ending = _watch(family, speaker, output, errors, time.monotonic() + timeout, stop)
        finally:
            family.end()
    return Finished(
        ending,
        process.returncode,
        output[:MOST_OUTPUT_BYTES].decode("utf-8", "replace"),
        errors.decode("utf-8", "replace"),
    )


class _Family:
    """A program and all that it starts.

    Its process group holds most of them. One that starts a session of its own can be traced only while
    its parent lives, so descendants are noted as the run goes on.
    """

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self._descendants: set[psutil.Process] = set()
        self._next_census = time.monotonic() + _CENSUS_SECONDS

    def has_exited(self) -> bool:
        if self.process.poll() is not None:
            # Children that it left behind may hold the pipes open, and go on writing to them.
            self._kill()
            return True
        if time.monotonic() >= self._next_census:
            self._take_census()
        return False

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def end(self) -> None:
        if self.process.poll() is None:
            self._take_census()
            # Asked first, an agent can tidy up after itself.
            self._signal_group(signal.SIGTERM)
            self.wait(_GRACE_SECONDS)
        self._kill()

    def _take_census(self) -> None:
        self._descendants |= _descendants_of(self.process.pid)
        self._next_census = time.monotonic() + _CENSUS_SECONDS

    def _kill(self) -> None:
        self._signal_group(signal.SIGKILL)
        # psutil knows a process by its start time too, so a number that was given out again is safe.
        living = {member for member in self._descendants if member.is_running()}
        for member in living.union(*(_descendants_of(member.pid) for member in living)):
            with suppress(psutil.Error):
                member.kill()
        self._descendants.clear()

    def _signal_group(self, number: signal.Signals) -> None:
        # For a group that holds only zombies, macOS answers EPERM.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)


def _descendants_of(pid: int) -> set[psutil.Process]:
    try:
        return set(psutil.Process(pid).children(recursive=True))
    except psutil.Error:
        return set()


class _Speaker:
    """Our side of a dialogue. It never blocks, since a program that hangs does not read either."""

    def __init__(self, dialogue: Dialogue, pipe: IO[bytes] | None) -> None:
        assert pipe is not None
        os.set_blocking(pipe.fileno(), False)
        self._answer, self._pipe = dialogue.answer, pipe
        self._unsent = bytearray(dialogue.opening.encode())
        self._heard = 0

    def respond(self, output: bytearray) -> None:
        while not self._pipe.closed and (end := output.find(b"\n", self._heard)) >= 0:
            reply = self._answer(output[self._heard : end].decode("utf-8", "replace"))
            self._heard = end + 1
            if reply is None:
                self._pipe.close()
            else:
                self._unsent += reply.encode()
        with suppress(BlockingIOError, BrokenPipeError):
            while self._unsent and not self._pipe.closed:
                del self._unsent[: os.write(self._pipe.fileno(), self._unsent)]


def _watch(
    family: _Family,
    speaker: _Speaker | None,
    output: bytearray,
    errors: bytearray,
    deadline: float,
    stop: Event,
) -> Ending:
    with selectors.DefaultSelector() as pipes:
        for pipe, received in ((family.process.stdout, output), (family.process.stderr, errors)):
            assert pipe is not None
            pipes.register(pipe, selectors.EVENT_READ, received)
        while not stop.is_set():
            if speaker:
                speaker.respond(output)
            exited = family.has_exited()
            read = _read_ready(pipes, 0 if exited else _POLL_SECONDS)
            del errors[:-_MOST_ERROR_BYTES]
            if len(output) > MOST_OUTPUT_BYTES:
                return Ending.FLOODED
            if exited and not read:
                return Ending.EXITED
            if time.monotonic() > deadline:
                return Ending.TIMED_OUT
            if not pipes.get_map():
                family.wait(_POLL_SECONDS)
    return Ending.STOPPED


def _read_ready(pipes: selectors.BaseSelector, patience: float) -> bool:
    ready = pipes.select(patience) if pipes.get_map() else []
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, _CHUNK_BYTES):
            pipe.data.extend(chunk)
        else:
            pipes.unregister(pipe.fileobj)
    return bool(ready)
