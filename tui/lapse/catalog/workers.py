"""Calls one function on many jobs, in worker processes, so that a crash costs only its own job.

`multiprocessing` cannot serve here: it wants real standard streams, which a running app lacks,
and one worker's death breaks its whole pool.
"""

import gc
import os
import pickle
import selectors
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from threading import Event
from typing import IO, NamedTuple, TypeVar, cast

from lapse.errors import LapseError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each holds an interpreter and a transcript, so memory sets a limit before a large machine's cores do.
MOST_WORKERS = 8
_STOP_CHECK_SECONDS = 0.05
# -P keeps the working folder, which may be anyone's repository, off the import path.
_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")


class Failure(NamedTuple):
    reason: str


def in_parallel(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    stop: Event | None = None,
    most_workers: int = MOST_WORKERS,
) -> Generator[tuple[Job, Result | Failure], None, None]:
    """Starts the jobs in order, and yields each as it ends. `work`, jobs and results must pickle."""
    waiting, workers = deque(jobs), list[_Worker]()

    def assign(worker: _Worker) -> None:
        selector.register(worker.answers, selectors.EVENT_READ, (worker, waiting[0]))
        worker.send((work, waiting.popleft()))

    def start_worker() -> _Worker:
        workers.append(_Worker())
        return workers[-1]

    with selectors.DefaultSelector() as selector:
        try:
            for _ in range(min(_cores(), most_workers, len(jobs))):
                assign(start_worker())
            while selector.get_map() and not (stop and stop.is_set()):
                for key, _ in selector.select(_STOP_CHECK_SECONDS):
                    worker, job = key.data
                    selector.unregister(key.fileobj)
                    result = worker.receive()
                    if waiting and worker.has_ended:
                        assign(start_worker())
                    elif waiting:
                        assign(worker)
                    yield job, cast("Result | Failure", result)
        finally:
            for worker in workers:
                worker.end()


class _Worker:
    def __init__(self) -> None:
        try:
            # In a group of its own, it leaves Ctrl-C to this process, which then ends it.
            self._process = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        except OSError as error:
            raise LapseError(f"a worker process could not be started ({error})") from error
        self._jobs = cast("IO[bytes]", self._process.stdin)
        self.answers = cast("IO[bytes]", self._process.stdout)

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    def send(self, request: object) -> None:
        with suppress(BrokenPipeError):  # `receive` will find it dead.
            pickle.dump(request, self._jobs)
            self._jobs.flush()

    def receive(self) -> object:
        try:
            return pickle.load(self.answers)
        except (EOFError, pickle.UnpicklingError):
            self.end()
            return Failure(f"the process that read it ended with status {self._process.returncode}")

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self.answers.close()
        with suppress(BrokenPipeError):
            self._jobs.close()


def serve() -> None:
    """Runs jobs in a worker until its input closes, as it does however the parent ends."""
    # A stray print would otherwise land among the pickled answers.
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.disable()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        work, job = pickle.load(sys.stdin.buffer)
        try:
            result = work(job)
        except LapseError as error:
            result = Failure(error.cause)
        except Exception as error:  # noqa: BLE001 (whatever goes wrong with one job, the others go on)
            result = Failure(f"Lapse failed on it ({type(error).__name__}: {error})")
        answers.write(pickle.dumps(result))
        answers.flush()
        gc.collect(0)  # All that the job made is still young, so this frees it and rescans nothing older.


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
