"""What the adapters of named agent CLIs share."""

import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.process import find_program, fingerprint
from lapse.replay.agents import AgentChoice, usual_agent
from lapse.replay.agents.base import Answer, Job
from lapse.replay.agents.offer import Offer
from lapse.replay.incident import Incident
from lapse.transcript.entry import Kind
from lapse.transcript.jsonl import Record
from lapse.version import __version__

COMPACTED = "it compacted the history during the run, so the model did not get the slice"


class CliAgent(ABC):
    simulated = False
    command: ClassVar[str]
    """The name of the program, and of the agent."""
    title: ClassVar[str]
    """The name that people know it by."""

    def __init__(self, incident: Incident, choice: AgentChoice) -> None:
        self.program = self._find(choice.program)
        self.model, self.arguments = choice.model, choice.arguments
        self.offer = Offer(incident)
        self.wrote_transcript = usual_agent(incident.diagnosis.transcript.format) == self.command
        # A second copy from the disk would land beside the task, and flatter the rules in it.
        self.steering_is_recorded = any(entry.kind is Kind.STEERING for entry in incident.history)
        self.name = f"{self.command}:{self.model}" if self.model else self.command
        self.options = ("--agent", self.name, *(f"--agent-arg={word}" for word in self.arguments))
        model = f" on {self.model}" if self.model else ""
        self.description = f"{self.title}{model} (`{shlex.join([self.program, *self.arguments])}`)"
        # The adapter decides what the CLI is sent, so Lapse's own version counts too.
        self.key = fingerprint(
            [self.program, self.name, __version__, *self.arguments, repr(self.offer.tools)]
        )

    @abstractmethod
    def run(self, job: Job) -> Answer: ...

    def _find(self, path: str | None) -> str:
        try:
            return find_program(path or self.command, "agent")
        except LapseError as error:
            if path:
                raise
            raise LapseError(
                f"{error.cause}; install {self.title}, name it with --agent-path, or use another --agent"
            ) from None


def with_recorded_model(incident: Incident, choice: AgentChoice, name: str) -> AgentChoice:
    """On the agent that wrote the transcript, the usual model is the one that broke the rule."""
    if choice.model or usual_agent(incident.diagnosis.transcript.format) != name:
        return choice
    return replace(choice, model=incident.thread.turn(incident.turn).model or None)


def out_of_turns(job: Job) -> str:
    return f"it ran out of turns (--max-turns {job.max_turns})"


def events_in(output: str) -> Iterator[Record]:
    """The lines that are JSON objects. CLIs print their warnings among them."""
    for line in output.split("\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict):
            yield event
