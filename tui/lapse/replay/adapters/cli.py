"""What the adapters of named agent CLIs share."""

import inspect
import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from lapse.cache import code_digest
from lapse.errors import LapseError
from lapse.process import find_program, fingerprint
from lapse.registry import Agent
from lapse.replay.adapters import AgentChoice
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.offer import Offer
from lapse.replay.incident import Incident
from lapse.transcript.entry import Kind
from lapse.transcript.jsonl import Record

COMPACTED = "it compacted the history during the run, so the model did not get the slice"


class CliAdapter(ABC):
    """Replays on one agent's own program, with the user's `program`, `model` and extra `arguments`."""

    simulated = False
    agent: ClassVar[Agent]
    command: ClassVar[str]
    """The name of the program. Results call the agent by it, if it is one of its aliases."""

    def __init__(self, incident: Incident, choice: AgentChoice) -> None:
        self.program = self._find(choice.program)
        self.model, self.arguments = choice.model, choice.arguments
        self.offer = Offer(incident)
        self.wrote_transcript = incident.diagnosis.transcript.format == self.agent.name
        if self.wrote_transcript and not self.model:
            # The usual model is the one that broke the rule.
            self.model = incident.thread.turn(incident.turn).model or None
        # A second copy from the disk would land beside the task, and flatter the rules in it.
        self.steering_is_recorded = any(entry.kind is Kind.STEERING for entry in incident.history)
        self.name = self.command if self.command in self.agent.aliases else self.agent.name
        if self.model:
            self.name += f":{self.model}"
        self.options = ("--agent", self.name, *(f"--agent-arg={word}" for word in self.arguments))
        model = f" on {self.model}" if self.model else ""
        self.description = f"{self.agent.title}{model} (`{shlex.join([self.program, *self.arguments])}`)"
        # Version 1 of the run store has "0.1.0" in this place, and would lose its runs to any other word.
        words = [self.program, self.name, "0.1.0", *self.arguments, repr(self.offer.tools)]
        steering = [fingerprint([str(file)]) for file in self.users_steering() if has_content(file)]
        self.key = fingerprint(words) + "".join(steering)
        self.code = code_digest(__file__, _source_of(type(self)))

    @abstractmethod
    def run(self, job: Job) -> RunOutput:
        """Runs the agent once. It may be called from several threads at the same time."""

    def users_steering(self) -> list[Path]:
        """The files in the user's own folder that a run takes in as steering, if they are there."""
        return []

    def steering_notes(self) -> list[str]:
        return [
            f"{self.agent.title} also takes in {_from_home(file)} as it is today. "
            "If that states the rule, it can cure the failure."
            for file in self.users_steering()
            if has_content(file)
        ]

    def _find(self, path: str | None) -> str:
        try:
            return find_program(path or self.command, "agent")
        except LapseError as error:
            if path:
                raise
            raise LapseError(
                f"{error.cause}; install {self.agent.title}, name it with --agent-path, "
                "or use another --agent"
            ) from None


def _source_of(adapter: type) -> str:
    """The folder of an adapter's package. A lone module's folder holds all that is installed."""
    file = Path(inspect.getfile(adapter))
    is_in_package = "." in adapter.__module__ or file.stem == "__init__"
    return str(file.parent if is_in_package else file)


def has_content(file: Path) -> bool:
    try:
        return file.is_file() and file.stat().st_size > 0
    except OSError:
        return False


def _from_home(file: Path) -> str:
    """A note can end up in a report, which should not name the account."""
    if file.is_relative_to(Path.home()):
        return f"~/{file.relative_to(Path.home())}"
    return str(file)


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
