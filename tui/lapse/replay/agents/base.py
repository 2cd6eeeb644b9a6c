"""The one interface behind which every agent stands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from lapse.transcript.entry import Entry


class Launch(Struct, frozen=True):
    words: tuple[str, ...]
    stdin: Path


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str:
        """What will run, as the user is told before it does."""

    @property
    def simulated(self) -> bool: ...

    def prepare(self, history: Sequence[Entry], task: str, scratch: Path, workspace: Path) -> Launch:
        """Writes what one run needs into `scratch`, which is removed afterwards."""

    def read(self, output: str) -> list[Entry]:
        """The replies and tool calls in what a run printed."""


def labelled(sentence: str, agent: Agent) -> str:
    """A simulated result must never pass for a model's."""
    return f"Simulated: {sentence[0].lower()}{sentence[1:]}" if agent.simulated else sentence
