"""The one way to ask a model: a prompt in and text out, through an agent's CLI or a command of the user's."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Event

from msgspec import Struct

from lapse.cleanup import scratch_folder
from lapse.errors import LapseError
from lapse.process import find_program, fingerprint, run_process, split_command
from lapse.registry import Agent, all_agents, blaming, find_agent

COMMAND = "command"
SYSTEM_PROMPT = "You read excerpts of a coding agent's transcript, and answer in JSON. You have no tools."

_TIMEOUT_SECONDS = 300
_PLACEHOLDER = "{prompt}"


class Call(Struct, frozen=True):
    """One use of a model's program."""

    model: "Model"
    scratch: Path
    """A folder for the files that the program needs. It is removed after the call."""
    stop: Event

    @property
    def prompt(self) -> Path:
        return self.scratch / "prompt.txt"

    def write(self, name: str, text: str) -> str:
        """Writes a scratch file, and returns its path."""
        (self.scratch / name).write_text(text, "utf-8", "backslashreplace")
        return str(self.scratch / name)

    def run(self, arguments: Sequence[str] = (), variables: Mapping[str, str] | None = None) -> str:
        """Runs the program with the prompt on its input, and returns its output. Raises if it fails."""
        done = run_process(
            [word.replace(_PLACEHOLDER, str(self.prompt)) for word in self.model.words] + list(arguments),
            folder=self.scratch,  # Here it finds no steering file or settings of a project.
            stdin=self.prompt,
            timeout=_TIMEOUT_SECONDS,
            stop=self.stop,
            variables=variables,
        )
        failure = done.failure(self.model.title)
        if failure:
            raise LapseError(failure)
        return done.output


class PlainModel(Struct, frozen=True):
    """An agent's part that uses its CLI as a model with no tools."""

    command: str
    """The name of its program."""
    answer: Callable[[Call], str]


class Model(Struct, frozen=True):
    """An agent's CLI, or with no agent a command of the user's."""

    words: tuple[str, ...]
    agent: Agent | None = None

    @property
    def name(self) -> str:
        """What a result gives as its judge."""
        return f"agent:{self.agent.name}" if self.agent else COMMAND

    @property
    def title(self) -> str:
        return self.agent.title if self.agent else "the judge command"

    @property
    def key(self) -> str:
        return fingerprint(self.words)

    def ask(self, prompt: str, stop: Event) -> str:
        with scratch_folder("lapse-judge-") as scratch:
            call = Call(self, scratch, stop)
            call.write(call.prompt.name, prompt)
            if self.agent is None:
                return call.run()
            with blaming(self.agent):
                return _part(self.agent).answer(call)


def command_model(command: str) -> Model:
    return Model(tuple(split_command(command, "judge")))


def agent_model(name: str, format_name: str) -> Model:
    """Returns the named agent as a model. With no name, it is the agent that writes this format."""
    agent = find_agent(name or format_name)
    if agent and agent.ask and (name or agent in installed_agents()):
        return Model((find_program(_part(agent).command, "judge"),), agent)
    if name:
        known = ", ".join(each.name for each in all_agents() if each.ask)
        raise LapseError(f"there is no agent {name!r} to ask; choose from {known}, or use --judge-cmd")
    # Another agent may send the transcript to another company, so that is for the user to choose.
    others = [f"--judge agent:{each.name}" for each in installed_agents()]
    raise LapseError(
        f"the agent that wrote this transcript was not found; use {' or '.join([*others, '--judge-cmd'])}"
    )


def installed_agents() -> list[Agent]:
    """Returns the agents that can be asked, and whose program is on PATH."""
    return [agent for agent in all_agents() if agent.ask and shutil.which(_part(agent).command)]


def _part(agent: Agent) -> PlainModel:
    part: PlainModel = agent.load(agent.ask)
    return part
