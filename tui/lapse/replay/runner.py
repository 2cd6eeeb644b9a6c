"""The runner: owns the agent, the oracle, the runs so far, the budget and the progress events.

Searches only propose slices to it.
"""

import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from msgspec import Struct

from lapse.errors import LapseError
from lapse.process import run_process
from lapse.replay.agents.base import Agent
from lapse.replay.incident import Incident
from lapse.replay.oracle import Oracle
from lapse.replay.runs import Event, Run, RunFinished, RunStarted
from lapse.replay.slices import Slice
from lapse.replay.workspace import Workspace
from lapse.units import counted


class Limits(Struct, frozen=True):
    jobs: int = 1
    max_runs: int = 60
    timeout: float = 600
    """Seconds for each run."""
    deterministic: bool = False
    """One run of a slice is enough."""


class Halted(Exception):
    """No more runs will be made. The message says why; a search answers with the best that it has."""


class Runner:
    """Serves one search. `on_event` is called from other threads, but never from two at once."""

    def __init__(
        self,
        incident: Incident,
        agent: Agent,
        limits: Limits = Limits(),  # noqa: B008 (frozen)
        on_event: Callable[[Event], object] | None = None,
        repo: Path | None = None,
    ) -> None:
        if repo and not repo.is_dir():
            raise LapseError("is not a folder", repo)
        self.incident, self.agent, self.limits, self.repo = incident, agent, limits, repo
        self._oracle = Oracle(incident.rule, incident.project)
        self._on_event = on_event
        self._runs: list[Run] = []
        self._started = 0
        self._stop = threading.Event()
        self._reporting = threading.Lock()
        self._preparing = threading.Lock()

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(sorted(self._runs, key=lambda run: run.number))

    @property
    def deterministic(self) -> bool:
        return self.limits.deterministic or self.agent.simulated

    def runs_of(self, history: Slice) -> list[Run]:
        return [run for run in self.runs if run.slice.entries == history.entries]

    def announcement(self, expected_runs: int) -> str:
        """What the user agrees to before the first run."""
        times = counted(min(expected_runs, self.limits.max_runs), "time")
        workspace = f"a scratch copy of {self.repo}" if self.repo else "an empty scratch folder"
        return f"This runs {self.agent.description} about {times}, each time in {workspace}."

    def stop(self) -> None:
        """Ends the runs in progress and the search. Any thread may call it, and it does not wait."""
        self._stop.set()

    def report(self, event: Event) -> None:
        if self._on_event:
            with self._reporting:
                self._on_event(event)

    def sample(self, slices: Sequence[Slice]) -> list[Run]:
        """A fresh run of each slice, up to `jobs` at once. Raises `Halted` unless all of them were made."""
        affordable = slices[: self.limits.max_runs - self._started]
        numbers = range(self._started + 1, self._started + 1 + len(affordable))
        self._started += len(affordable)
        with ThreadPoolExecutor(self.limits.jobs, "lapse-run") as pool:
            try:
                runs = [run for run in pool.map(self._run, numbers, affordable) if run]
            except BaseException:
                # Ctrl-C reaches only this thread. Leaving the pool then waits for each run to clean up.
                self.stop()
                raise
        if self._stop.is_set():
            raise Halted("The search was stopped.")
        if len(runs) < len(slices):
            raise Halted(f"The budget of {counted(self.limits.max_runs, 'run')} is spent.")
        return runs

    def top_up(self, slices: Sequence[Slice], times: int) -> None:
        """Brings each slice up to this many runs, counting those already made."""
        made = {history.entries: len(self.runs_of(history)) for history in slices}
        distinct = {history.entries: history for history in slices}
        self.sample([history for n in range(times) for key, history in distinct.items() if made[key] <= n])

    def _run(self, number: int, history: Slice) -> Run | None:
        if self._stop.is_set():
            return None
        self.report(RunStarted(number, history))
        try:
            with TemporaryDirectory(prefix="lapse-run-", ignore_cleanup_errors=True) as scratch:
                run = self._run_in(Path(scratch).resolve(), number, history)
        except OSError as error:
            raise LapseError.from_os_error(error, error.filename or gettempdir()) from error
        self._runs.append(run)
        self.report(RunFinished(run))
        return run

    def _run_in(self, scratch: Path, number: int, history: Slice) -> Run:
        workspace = Workspace(scratch / "workspace", self.repo)
        with self._preparing:  # Entries load their text through a source that they all share.
            launch = self.agent.prepare(history.entries, self.incident.task, scratch, workspace.path)
        began = time.monotonic()
        finished = run_process(
            launch.words,
            folder=workspace.path,
            stdin=launch.stdin,
            timeout=self.limits.timeout,
            stop=self._stop,
        )
        seconds = time.monotonic() - began
        answer = self.agent.read(_with_relative_paths(finished.output, workspace.path))
        ruling = self._oracle.judge(finished, answer, workspace.changes())
        return Run(
            number,
            history,
            ruling.outcome,
            ruling.reason,
            ruling.patch,
            finished.output,
            finished.errors,
            seconds,
            self.agent.simulated,
        )


def _with_relative_paths(output: str, workspace: Path) -> str:
    """A rule's globs are relative to the project, which the workspace stands in for."""
    return re.sub(rf"(?<![\w.]){re.escape(str(workspace))}/", "", output)
