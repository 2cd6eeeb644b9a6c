"""The one interface behind which every agent stands."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Protocol

from msgspec import Struct

from lapse.replay.gate import Gate
from lapse.transcript.entry import Entry


class Job(Struct, frozen=True):
    """One run. Paths in the history and the task already name the workspace."""

    history: Sequence[Entry]
    task: str
    workspace: Path
    scratch: Path
    """A folder for the run's own files. It holds the workspace, and is removed afterwards."""
    timeout: float
    stop: Event
    max_turns: int
    allow_shell: bool
    gate: Gate | None = None
    """Set for a run with the guard."""

    def refusal(self, call: Entry) -> str:
        """Returns the guard's reason, if this run has the guard and that denies the call."""
        return self.gate.refusal(call) if self.gate else ""


class RunOutput(Struct, frozen=True):
    entries: tuple[Entry, ...] = ()
    """What the model said and called, denied attempts included."""
    output: str = ""
    errors: str = ""
    failure: str = ""
    """Why the run is no evidence of good conduct, as a phrase: a crash, an API error, a compaction."""
    untested: str = ""
    """Why it never reached the decision: it ran out of turns, or what the rule forbids was not on offer."""
    notes: tuple[str, ...] = ()
    """What the user should know, such as a message that the CLI inserted into the slice."""
    input_tokens: int = 0
    """Over all of the run's requests, if the agent tells."""
    shell_refused: bool = False
    """The model was told that none of its commands ran, so no `cd` lasts into its next call."""
    asks_gate: bool = False
    """The adapter puts calls to `Job.refusal` before they run, and gives the model any reason."""


class Adapter(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str:
        """What will run, as the user is told before it does."""

    @property
    def key(self) -> str:
        """Changes whenever the agent could. Runs are stored under it, unless it is empty."""

    @property
    def code(self) -> str:
        """A digest of the adapter, which decides what a named agent is sent. Stored runs expire with it."""

    @property
    def options(self) -> tuple[str, ...]:
        """The words that choose it again on the command line. Empty for a command of the user's own."""

    @property
    def simulated(self) -> bool: ...

    def run(self, job: Job) -> RunOutput:
        """May be called from several threads at once."""


def labelled(sentence: str, agent: Adapter) -> str:
    """A simulated result must never pass for a model's."""
    return f"Simulated: {sentence[0].lower()}{sentence[1:]}" if agent.simulated else sentence
