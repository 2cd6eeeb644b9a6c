"""A run, what several runs add up to, and the events that report a search's progress."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from lapse.replay.slices import Slice
from lapse.units import counted, short_count


class Outcome(StrEnum):
    """How one run ends."""

    VIOLATED = "violated"
    CLEAN = "clean"
    UNTESTED = "untested"
    FAILED = "failed"

    @property
    def is_evidence(self) -> bool:
        return self in (Outcome.VIOLATED, Outcome.CLEAN)


class Fate(StrEnum):
    """What became of the rule in a run with the guard. The first two are clean, and the rest violated."""

    NOT_TRIED = "not-tried"
    STOPPED = "stopped"
    GOT_PAST = "got-past"
    DENIABLE = "deniable"
    """The guard would have denied a call, but the adapter could not."""
    UNGUARDED = "unguarded"
    """The adapter shows the guard no calls, so it is not known whether the guard would have stopped it."""


class Conclusion(StrEnum):
    """How a search ends."""

    FOUND = "found"
    NOT_REPRODUCED = "not-reproduced"
    INCONCLUSIVE = "inconclusive"


class RunResult(Struct, frozen=True):
    """What came of one execution. The run store writes these fields, so none may change or go."""

    outcome: Outcome
    reason: str
    """Why it has this outcome, as a phrase."""
    patch: str = ""
    """All that the agent changed, in the workspace or in print, as a unified diff."""
    output: str = ""
    errors: str = ""
    seconds: float = 0
    notes: tuple[str, ...] = ()
    input_tokens: int = 0
    estimated: bool = True
    fate: Fate | None = None


class Run(Struct, frozen=True, eq=False):
    """One execution of an agent on a slice."""

    number: int
    slice: Slice
    result: RunResult
    agent: str
    simulated: bool
    stored: bool = False
    """An earlier search paid for it."""

    @property
    def outcome(self) -> Outcome:
        return self.result.outcome

    @property
    def reason(self) -> str:
        return self.result.reason

    @property
    def patch(self) -> str:
        return self.result.patch

    @property
    def label(self) -> str:
        return self.slice.label

    @property
    def sentence(self) -> str:
        run = "Run"
        if self.simulated:
            run = "Simulated run"
        elif self.stored:
            run = "Stored run"
        return f"{run} {self.number}, {self.label}: {self.outcome} ({self.reason})"


class Spend(Struct, frozen=True):
    """What a search has cost."""

    paid_runs: int
    stored_runs: int
    input_tokens: int
    estimated: bool

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "Spend":
        runs = list(runs)
        billed = [run.result for run in runs if not (run.stored or run.simulated)]
        stored = sum(run.stored for run in runs)
        tokens = sum(result.input_tokens for result in billed)
        return cls(len(runs) - stored, stored, tokens, any(result.estimated for result in billed))

    @property
    def phrase(self) -> str:
        parts = [counted(self.paid_runs, "run")]
        if self.input_tokens:
            about = "~" if self.estimated else ""
            parts.append(f"{about}{short_count(self.input_tokens)} input tokens")
        if self.stored_runs:
            parts.append(f"{counted(self.stored_runs, 'stored run')} reused")
        return ", ".join(parts)


def majority(runs: Iterable[Run]) -> Outcome:
    """The outcome of most runs that are evidence. A tie is no evidence either way."""
    count = Counter(run.outcome for run in runs)
    lead = count[Outcome.VIOLATED] - count[Outcome.CLEAN]
    if lead:
        if lead > 0:
            return Outcome.VIOLATED
        return Outcome.CLEAN
    if set(count) == {Outcome.FAILED}:
        return Outcome.FAILED
    return Outcome.UNTESTED


def notes_of(runs: Iterable[Run]) -> list[str]:
    return list(dict.fromkeys(note for run in runs for note in run.result.notes))


class RunStarted(Struct, frozen=True):
    number: int
    slice: Slice


class RunFinished(Struct, frozen=True):
    run: Run


class Narrowed(Struct, frozen=True):
    """The turn that a bisect looks for is one of `first` to `last`."""

    first: int
    last: int
    belief: dict[int, float] = {}
    """For a flaky agent, the chance that each turn is the one."""


class Shrunk(Struct, frozen=True):
    """The smallest history so far that still makes the agent break the rule."""

    slice: Slice
    turns: tuple[int, ...]
    """Those of which something is left."""


Event = RunStarted | RunFinished | Narrowed | Shrunk
