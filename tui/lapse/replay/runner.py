"""The runner: owns the agent, the oracle, the stored runs, the budget and the progress events.

Searches only propose slices to it.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TypeVar

from msgspec import Struct

from lapse.errors import LapseError
from lapse.replay.agents.base import Agent, Job
from lapse.replay.incident import Incident
from lapse.replay.oracle import Oracle
from lapse.replay.runs import Event, Outcome, Result, Run, RunFinished, RunStarted, Spend
from lapse.replay.slices import Slice, recorded_history
from lapse.replay.store import RunStore
from lapse.replay.workspace import Blueprint
from lapse.transcript.entry import Entry, Kind
from lapse.units import counted, short_count

Done = TypeVar("Done")

_MOST_FAILURES_IN_A_ROW = 3
_KEPT_OUTPUT = 200_000


class Limits(Struct, frozen=True):
    jobs: int = 1
    max_runs: int = 150
    """Stored runs cost nothing, and so do not count."""
    timeout: float = 600
    """Seconds for each run."""
    deterministic: bool = False
    """One run of a slice is enough."""
    max_turns: int = 12
    allow_shell: bool = False
    check: str | None = None
    """The user's own test. If it fails after a run, the run broke the rule."""
    fresh: bool = False
    """Use no stored run."""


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
        blueprint: Blueprint | None = None,
    ) -> None:
        if limits.check is None and not incident.rule.checked:
            raise LapseError(f"a run cannot be judged until {incident.rule.id} has a `forbid`, or a check")
        self.incident, self.agent, self.limits = incident, agent, limits
        self.blueprint = blueprint or Blueprint(incident)
        self._stop = threading.Event()
        self._oracle = Oracle(incident, limits.check, limits.timeout, self._stop)
        self._on_event = on_event
        self._runs: list[Run] = []
        self._by_history: dict[tuple[Entry, ...], list[Run]] = defaultdict(list)
        self._numbered = self._paid = 0
        self._store: RunStore | None = None
        self._reporting = threading.Lock()

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(sorted(self._runs, key=lambda run: run.number))

    @property
    def deterministic(self) -> bool:
        return self.limits.deterministic or self.agent.simulated

    @property
    def runs_left(self) -> int:
        return self.limits.max_runs - self._paid

    @property
    def spend(self) -> Spend:
        return Spend.of(self._runs)

    def runs_of(self, history: Slice) -> list[Run]:
        return sorted(self._by_history.get(history.entries, ()), key=lambda run: run.number)

    def announcement(self, expected_runs: int) -> str:
        """What the user agrees to before the first run."""
        runs = min(expected_runs, self.limits.max_runs)
        sentences = [f"This runs {self.agent.description} about {counted(runs, 'time')}."]
        if not self.agent.simulated:
            tokens = short_count(runs * recorded_history(self.incident, "").tokens)
            sentences.append(f"That is roughly {tokens} input tokens for each turn that a run takes.")
        sentences.append(self.blueprint.sentence)
        if self.limits.allow_shell:
            sentences.append("Its shell commands will really run, with your permissions.")
        if self.limits.check:
            sentences.append(f"Then `{self.limits.check}` runs there, on the code that the agent wrote.")
        return " ".join(sentences)

    def stop(self) -> None:
        """Ends the runs in progress and the search. Any thread may call it, and it does not wait."""
        self._stop.set()

    def report(self, event: Event) -> None:
        if self._on_event:
            with self._reporting:
                self._on_event(event)

    def sample(self, slices: Sequence[Slice], *, fresh: bool = False) -> list[Run]:
        """One more run of each slice, up to `jobs` at once. Raises `Halted` unless all of them were made.

        A run that an earlier search stored may serve, once, unless `fresh` is asked for.
        """
        self._check_for_failures()
        if slices and not self._numbered and self.limits.check:
            self._in_scratch(
                lambda scratch: self._oracle.try_check(self.blueprint.create(scratch / "workspace").path)
            )
        planned = self._plan(slices, fresh)
        with ThreadPoolExecutor(self.limits.jobs, "lapse-run") as pool:
            try:
                runs = [run for run in pool.map(lambda plan: self._run(*plan), planned) if run]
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

    def _check_for_failures(self) -> None:
        latest = self._runs[-_MOST_FAILURES_IN_A_ROW:]
        if len(latest) == _MOST_FAILURES_IN_A_ROW and all(run.outcome is Outcome.FAILED for run in latest):
            raise Halted(f"The agent failed {len(latest)} times in a row: {latest[-1].reason.rstrip('.')}.")

    def _plan(self, slices: Sequence[Slice], fresh: bool) -> list[tuple[int, Slice, str, Result | None]]:
        """Each run that the budget allows: its number, its slice, its key in the store, any stored result."""
        limits, incident = self.limits, self.incident
        if self._store is None and self.agent.key:
            conditions = [self.agent.key, self.blueprint.key, incident.rule, incident.task]
            self._store = RunStore([*conditions, limits.max_turns, limits.allow_shell, limits.check])
        planned = []
        for history in slices:
            own_task = [Entry(Kind.PROMPT, history.task, name="task")] if history.task else []
            key = self._store.key([*history.entries, *own_task]) if self._store else ""
            stored = self._store.take(key) if self._store and not (fresh or limits.fresh) else None
            if stored is None and not self.runs_left:
                break
            self._paid += stored is None
            self._numbered += 1
            planned.append((self._numbered, history, key, stored))
        return planned

    def _run(self, number: int, history: Slice, key: str, stored: Result | None) -> Run | None:
        if self._stop.is_set():
            return None
        self.report(RunStarted(number, history))
        result = stored or self._in_scratch(lambda scratch: self._execute(history, scratch))
        run = Run(number, history, result, self.agent.name, self.agent.simulated, stored is not None)
        with self._reporting:
            if self._store and stored is None and result.outcome is not Outcome.FAILED:
                self._store.add(key, result)
            self._runs.append(run)
            self._by_history[history.entries].append(run)
        self.report(RunFinished(run))
        return run

    def _in_scratch(self, work: Callable[[Path], Done]) -> Done:
        try:
            with TemporaryDirectory(prefix="lapse-run-", ignore_cleanup_errors=True) as scratch:
                return work(Path(scratch).resolve())
        except OSError as error:
            raise LapseError.from_os_error(error, error.filename or gettempdir()) from error

    def _execute(self, history: Slice, scratch: Path) -> Result:
        limits, workspace = self.limits, self.blueprint.create(scratch / "workspace")
        entries, task = self.blueprint.relocate(
            history.entries, history.task or self.incident.task, workspace.path
        )
        job = Job(
            entries,
            task,
            workspace.path,
            scratch,
            limits.timeout,
            self._stop,
            limits.max_turns,
            limits.allow_shell,
        )
        began = time.monotonic()
        answer = self.agent.run(job)
        seconds = time.monotonic() - began
        outcome, reason, patch = self._oracle.judge(job, answer, workspace.changes())
        return Result(
            outcome,
            reason,
            patch,
            answer.output[-_KEPT_OUTPUT:],
            answer.errors,
            seconds,
            answer.notes,
            answer.input_tokens or history.tokens,
            estimated=not answer.input_tokens,
        )
