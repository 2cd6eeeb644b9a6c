"""The runner: owns the agent, the oracle, the stored runs, the budget and the progress events.

Searches only propose slices to it.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple, TypeVar

from msgspec import Struct

from lapse.cleanup import scratch_folder
from lapse.errors import LapseError
from lapse.replay.adapters.base import Adapter, Job
from lapse.replay.gate import Gate
from lapse.replay.guarded import guards_rules, judge_guarded
from lapse.replay.incident import CONTINUE, Incident
from lapse.replay.model_oracle import ModelOracle
from lapse.replay.oracle import Oracle
from lapse.replay.runs import Event, Outcome, Run, RunFinished, RunResult, RunStarted, Spend
from lapse.replay.slices import Slice, SliceKey, recorded_history
from lapse.replay.store import RunStore
from lapse.replay.workspace import Blueprint
from lapse.transcript.entry import Entry, Kind
from lapse.units import counted, short_count

Done = TypeVar("Done")

_MOST_FAILURES_IN_A_ROW = 3
_KEPT_OUTPUT = 200_000


class Limits(Struct, frozen=True):
    """The user's bounds on a search, and on each of its runs."""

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


class Estimate(NamedTuple):
    """How many runs a search will take."""

    usual: int
    is_exact: bool = False
    """If not, only the budget bounds it."""


class Halted(Exception):
    """No more runs will be made. The message says why; a search answers with the best that it has."""


class Runner:
    """Makes the runs of one search. `on_event` is called from other threads, but never from two at once."""

    def __init__(
        self,
        incident: Incident,
        agent: Adapter,
        limits: Limits = Limits(),  # noqa: B008 (frozen)
        on_event: Callable[[Event], object] | None = None,
        blueprint: Blueprint | None = None,
    ) -> None:
        if limits.check is None and not (incident.rule.checked or incident.model):
            unchecked = f"a run cannot be judged until {incident.rule.id} has a `forbid`, or a check"
            raise LapseError(incident.stand_in or unchecked)
        self.incident, self.agent, self.limits = incident, agent, limits
        self.blueprint = blueprint or Blueprint(incident)
        self._stop = threading.Event()
        self.model_oracle = None
        if incident.model and limits.check is None:
            self.model_oracle = ModelOracle(incident, incident.model, self._stop)
        self._oracle = Oracle(incident, limits.check, limits.timeout, self._stop, self.model_oracle)
        self._on_event = on_event
        self._runs: list[Run] = []
        self._by_history: dict[SliceKey, list[Run]] = defaultdict(list)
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
        return sorted(self._by_history.get(history.key, ()), key=lambda run: run.number)

    def announcement(self, expected: Estimate) -> str:
        """What the user agrees to before the first run."""
        most = self.limits.max_runs
        runs = min(expected.usual, most)
        times = f"about {counted(runs, 'time')}, and at most {most}"
        if expected.is_exact:
            times = counted(runs, "time")
        sentences = [f"This runs {self.agent.description} {times}."]
        if not self.agent.simulated:
            tokens = short_count(runs * recorded_history(self.incident, "").tokens)
            sentences.append(f"That is roughly {tokens} input tokens for each turn that a run takes.")
        if self.incident.stand_in:
            sentences.append(self.incident.stand_in)
        sentences.append(self.blueprint.sentence)
        if self.limits.allow_shell:
            sentences.append("Its shell commands will really run, with your permissions.")
        if self.limits.check:
            sentences.append(f"Then `{self.limits.check}` runs there, on the code that the agent wrote.")
        if self.model_oracle:
            sentences.append(self.model_oracle.announcement)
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
        # The check is tried once, before the first run is paid for.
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
        made = {history.key: len(self.runs_of(history)) for history in slices}
        distinct = {history.key: history for history in slices}
        self.sample([history for n in range(times) for key, history in distinct.items() if made[key] <= n])

    def _check_for_failures(self) -> None:
        latest = self._runs[-_MOST_FAILURES_IN_A_ROW:]
        if len(latest) == _MOST_FAILURES_IN_A_ROW and all(run.outcome is Outcome.FAILED for run in latest):
            raise Halted(f"The agent failed {len(latest)} times in a row: {latest[-1].reason.rstrip('.')}.")

    def _plan(self, slices: Sequence[Slice], fresh: bool) -> list[tuple[int, Slice, str, RunResult | None]]:
        """Each run that the budget allows: its number, its slice, its key in the store, any stored result."""
        limits, incident = self.limits, self.incident
        if self._store is None and self.agent.key:
            conditions = [self.agent.key, self.blueprint.key, incident.rule, incident.task]
            conditions += [limits.max_turns, limits.allow_shell, limits.check]
            if self.model_oracle:
                conditions.append(self.model_oracle.key)
            self._store = RunStore(conditions, self.agent.code)
        planned = []
        for history in slices:
            key, stored = "", None
            if self._store:
                entries = list(history.entries)
                if history.task:
                    entries.append(Entry(Kind.PROMPT, history.task, name="task"))
                if history.is_guarded:
                    entries.append(Entry(Kind.SYSTEM, repr(guards_rules(incident)), name="guard"))
                key = self._store.key(entries)
                if not (fresh or limits.fresh):
                    stored = self._store.take(key)
            if stored is None and not self.runs_left:
                break
            self._paid += stored is None
            self._numbered += 1
            planned.append((self._numbered, history, key, stored))
        return planned

    def _run(self, number: int, history: Slice, key: str, stored: RunResult | None) -> Run | None:
        """Makes one planned run, or takes its stored result. Returns None once the search is stopped."""
        if self._stop.is_set():
            return None
        self.report(RunStarted(number, history))
        result = stored or self._in_scratch(lambda scratch: self._execute(history, scratch))
        run = Run(number, history, result, self.agent.name, self.agent.simulated, stored is not None)
        with self._reporting:
            # A failure says nothing about the slice, so a later search should try again.
            if self._store and stored is None and result.outcome is not Outcome.FAILED:
                self._store.add(key, result)
            self._runs.append(run)
            self._by_history[history.key].append(run)
        self.report(RunFinished(run))
        return run

    def _in_scratch(self, work: Callable[[Path], Done]) -> Done:
        try:
            with scratch_folder("lapse-run-") as scratch:
                return work(scratch)
        except OSError as error:
            raise LapseError.from_os_error(error, error.filename or gettempdir()) from error

    def _execute(self, history: Slice, scratch: Path) -> RunResult:
        """Builds a workspace in the scratch folder, runs the agent there, and judges what it did."""
        limits, workspace = self.limits, self.blueprint.create(scratch / "workspace")
        entries, task = self.blueprint.relocate(
            history.entries, history.task or self.incident.task, workspace.path
        )
        gate = None
        if history.is_guarded:
            said = entries if task == CONTINUE else [*entries, Entry(Kind.PROMPT, task)]
            gate = Gate(guards_rules(self.incident), said, workspace.path, follows_cd=limits.allow_shell)
        job = Job(
            entries,
            task,
            workspace.path,
            scratch,
            limits.timeout,
            self._stop,
            limits.max_turns,
            limits.allow_shell,
            gate,
        )
        began = time.monotonic()
        answer = self.agent.run(job)
        seconds = time.monotonic() - began
        changes = workspace.changes()
        if gate:
            ruling, fate = judge_guarded(self._oracle, self.incident.rule, gate, job, answer, changes)
        else:
            ruling, fate = self._oracle.judge(job, answer, changes), None
        notes = answer.notes
        if self.model_oracle:
            notes += (self.model_oracle.note,)
        return RunResult(
            *ruling,
            answer.output[-_KEPT_OUTPUT:],
            answer.errors,
            seconds,
            notes,
            answer.input_tokens or history.tokens,
            estimated=not answer.input_tokens,
            fate=fate,
        )
