"""One adapter for each agent that a history can be replayed on."""

from msgspec import Struct
from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.replay.agents.base import Agent
from lapse.replay.agents.command import CommandAgent
from lapse.replay.agents.simulated import SIMULATED, SimulatedAgent
from lapse.replay.incident import Incident

AGENT_NAMES = (SIMULATED,)


class AgentChoice(Struct, frozen=True):
    """An agent by name or by command. With neither, it is the agent that wrote the transcript."""

    name: str | None = None
    command: str | None = None
    model: str | None = None
    arguments: tuple[str, ...] = ()
    """Passed on to a named agent's CLI."""
    program: str | None = None
    """The path of a named agent's CLI, in place of the one on PATH."""
    attention_span: int | None = None

    def named(self, text: str) -> "AgentChoice":
        """The same choice for `NAME`, or for `NAME:MODEL`."""
        name, _, model = text.strip().partition(":")
        return replace(self, name=name, model=model or self.model)


def usual_agent(format_name: str) -> str | None:
    """The name of the adapter for the agent that writes this format."""
    return None


def choose_agent(incident: Incident, choice: AgentChoice) -> Agent:
    if choice.name == SIMULATED:
        return SimulatedAgent(incident, choice.attention_span)
    if choice.name is not None:
        known = ", ".join(AGENT_NAMES)
        raise LapseError(
            f"there is no agent {choice.name!r}; choose from {known}, or give its command with --cmd"
        )
    if choice.command is None:
        raise LapseError(f"name the agent to run, with --cmd 'COMMAND' or --agent {SIMULATED}")
    if choice.attention_span is not None:
        raise LapseError(f"--attention-span goes only with --agent {SIMULATED}")
    return CommandAgent(choice.command)
