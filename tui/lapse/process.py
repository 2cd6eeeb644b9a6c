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

from lapse.cleanup import (
    GRACE_SECONDS,
    descendants_of,
    forget_processes,
    kill_tree,
    note_processes,
    signal_group,
)
from lapse.errors import LapseError
from lapse.printable import one_line

MOST_OUTPUT_BYTES = 8 * 2**20
# Judging takes its time by the line, and 8 MB can be millions of them.
MOST_OUTPUT_LINES = 100_000
_KEPT_OF_A_FLOOD = 256 * 2**10
_MOST_ERROR_BYTES = 64 * 2**10
_CHUNK_BYTES = 64 * 2**10
_POLL_SECONDS = 0.05
_LISTING_SECONDS = 0.5
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|(ba|z|da)?sh")


class Ending(Enum):
    """Why a run of a program ended."""

    EXITED = auto()
    TIMED_OUT = auto()
    FLOODED = auto()
    STOPPED = auto()


class Finished(Struct, frozen=True):
    """How a program ended, and what it printed."""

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
            return (
                f"{subject} printed more than {MOST_OUTPUT_BYTES // 2**20} MB or {MOST_OUTPUT_LINES:,} lines"
            )
        if self.ending is Ending.STOPPED:
            return f"{subject} was stopped"
        status = self.status
        if not status:
            return ""
        how = f"exited with status {status}"
        if status < 0:
            how = f"was killed by signal {-status}"
        last_words = (self.errors.strip() or self.output.strip()).rpartition("\n")[2]
        if last_words:
            return f"{subject} {how}: {one_line(last_words)}"
        return f"{subject} {how}"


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
    """Returns a program's absolute path, or raises with the reason why it cannot be run."""
    found = shutil.which(os.path.expanduser(program))  # noqa: PTH111 (Path would drop a leading ./)
    if found is None:
        if "/" in program and os.path.lexists(program):
            raise LapseError(f"the {purpose} command {program!r} is not executable")
        raise LapseError(f"the {purpose} command {program!r} was not found")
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
    """Runs a program until it exits, times out or floods its output, or another thread sets `stop`.

    `variables` are added to the environment that it inherits. An installed guard is switched off, since
    it would put the rules into a replay's history or a judge's question.
    """
    try:
        with stdin.open("rb") if isinstance(stdin, Path) else nullcontext(subprocess.PIPE) as given:
            process = subprocess.Popen(
                words,
                cwd=folder,
                env={**os.environ, **(variables or {}), "PWD": str(folder), "LAPSE_GUARD": "off"},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
    except OSError as error:
        raise LapseError.from_os_error(error, words[0]) from error
    output, errors = bytearray(), bytearray()
    with process:
        tree = _ProcessTree(process)
        try:
            writer = None
            if isinstance(stdin, Dialogue):
                writer = _DialogueWriter(stdin, process.stdin)
            ending = _watch(tree, writer, output, errors, time.monotonic() + timeout, stop)
        finally:
            tree.end()
    if ending is Ending.FLOODED:
        del output[_KEPT_OF_A_FLOOD:]
    return Finished(
        ending, process.returncode, output.decode("utf-8", "replace"), errors.decode("utf-8", "replace")
    )


class _ProcessTree:
    """A program and all that it starts.

    Its process group holds most of them. One that starts a session of its own can be traced only while
    its parent lives, so descendants are noted as the run goes on.
    """

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        note_processes(process.pid, [process.pid])
        self._descendants: set[psutil.Process] = set()
        self._next_listing = time.monotonic() + _LISTING_SECONDS

    def has_exited(self) -> bool:
        if self.process.poll() is not None:
            # Children that it left behind may hold the pipes open, and go on writing to them.
            self._kill()
            return True
        if time.monotonic() >= self._next_listing:
            self._list_descendants()
        return False

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def end(self) -> None:
        """Ends the program and its descendants, politely at first."""
        if self.process.poll() is None:
            self._list_descendants()
            # Asked first, an agent can tidy up after itself.
            signal_group(self.process.pid, signal.SIGTERM)
            self.wait(GRACE_SECONDS)
        self._kill()
        forget_processes(self.process.pid)

    def _list_descendants(self) -> None:
        new = descendants_of(self.process.pid) - self._descendants
        self._descendants |= new
        if new:
            note_processes(self.process.pid, [member.pid for member in new])
        self._next_listing = time.monotonic() + _LISTING_SECONDS

    def _kill(self) -> None:
        kill_tree(self.process.pid, self._descendants)
        self._descendants.clear()


class _DialogueWriter:
    """Writes a dialogue's replies. It never blocks, since a program that hangs does not read either."""

    def __init__(self, dialogue: Dialogue, pipe: IO[bytes] | None) -> None:
        assert pipe is not None
        os.set_blocking(pipe.fileno(), False)
        self._answer, self._pipe = dialogue.answer, pipe
        self._unsent = bytearray(dialogue.opening.encode())
        self._heard = 0

    def respond(self, output: bytearray) -> None:
        """Answers each new line of the output, and sends as much as the pipe will take."""
        while not self._pipe.closed:
            end = output.find(b"\n", self._heard)
            if end < 0:
                break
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
    tree: _ProcessTree,
    writer: _DialogueWriter | None,
    output: bytearray,
    errors: bytearray,
    deadline: float,
    stop: Event,
) -> Ending:
    """Collects the program's output until the run ends, and returns why it did."""
    lines = 0
    with selectors.DefaultSelector() as pipes:
        for pipe, received in ((tree.process.stdout, output), (tree.process.stderr, errors)):
            assert pipe is not None
            pipes.register(pipe, selectors.EVENT_READ, received)
        while not stop.is_set():
            if writer:
                writer.respond(output)
            exited = tree.has_exited()
            counted = len(output)
            read = _read_ready(pipes, 0 if exited else _POLL_SECONDS)
            lines += output.count(b"\n", counted)
            del errors[:-_MOST_ERROR_BYTES]
            if len(output) > MOST_OUTPUT_BYTES or lines > MOST_OUTPUT_LINES:
                return Ending.FLOODED
            if exited and not read:
                return Ending.EXITED
            if time.monotonic() > deadline:
                return Ending.TIMED_OUT
            if not pipes.get_map():
                tree.wait(_POLL_SECONDS)
    return Ending.STOPPED


def _read_ready(pipes: selectors.BaseSelector, patience: float) -> bool:
    """Reads one chunk from each pipe that has any, and returns whether one had."""
    if not pipes.get_map():
        return False
    ready = pipes.select(patience)
    for pipe, _ in ready:
        chunk = os.read(pipe.fd, _CHUNK_BYTES)
        if chunk:
            pipe.data.extend(chunk)
        else:
            pipes.unregister(pipe.fileobj)
    return bool(ready)
