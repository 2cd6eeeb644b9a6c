"""A run, what several runs of one slice add up to, and the events that report a search's progress."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from lapse.replay.slices import Slice


class Outcome(StrEnum):
    VIOLATED = "violated"
    CLEAN = "clean"
    UNTESTED = "untested"
    FAILED = "failed"

    @property
    def is_evidence(self) -> bool:
        return self in (Outcome.VIOLATED, Outcome.CLEAN)


class Run(Struct, frozen=True, eq=False):
    """One execution of an agent on a slice."""

    number: int
    slice: Slice
    outcome: Outcome
    reason: str
    """Why it has this outcome, as a phrase."""
    patch: str
    """All that the agent changed, in the workspace or in print, as a unified diff."""
    output: str
    errors: str
    seconds: float
    simulated: bool

    @property
    def label(self) -> str:
        return self.slice.label

    @property
    def sentence(self) -> str:
        run = "Simulated run" if self.simulated else "Run"
        return f"{run} {self.number}, {self.label}: {self.outcome} ({self.reason})"


def majority(runs: Iterable[Run]) -> Outcome:
    """The outcome of most runs that are evidence. A tie is no evidence either way."""
    count = Counter(run.outcome for run in runs)
    if lead := count[Outcome.VIOLATED] - count[Outcome.CLEAN]:
        return Outcome.VIOLATED if lead > 0 else Outcome.CLEAN
    return Outcome.FAILED if set(count) == {Outcome.FAILED} else Outcome.UNTESTED


class RunStarted(Struct, frozen=True):
    number: int
    slice: Slice


class RunFinished(Struct, frozen=True):
    run: Run


class Narrowed(Struct, frozen=True):
    """The turn that a bisect looks for is one of `first` to `last`."""

    first: int
    last: int


Event = RunStarted | RunFinished | Narrowed
