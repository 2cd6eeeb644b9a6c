"""One adapter for each agent that a history can be replayed on."""

from lapse.errors import LapseError
from lapse.replay.agents.base import Agent
from lapse.replay.agents.command import CommandAgent
from lapse.replay.agents.simulated import SIMULATED, SimulatedAgent
from lapse.replay.incident import Incident

AGENT_NAMES = (SIMULATED,)


def choose_agent(
    incident: Incident, name: str | None = None, command: str | None = None, attention_span: int | None = None
) -> Agent:
    """The agent with this name, or the one that this command line starts."""
    if name is not None and command is not None:
        raise LapseError("pass --agent or --cmd, not both")
    if name == SIMULATED:
        return SimulatedAgent(incident, attention_span)
    if name is not None:
        known = ", ".join(AGENT_NAMES)
        raise LapseError(f"there is no agent {name!r}; choose from {known}, or give its command with --cmd")
    if command is None:
        raise LapseError(f"name the agent to run, with --cmd 'COMMAND' or --agent {SIMULATED}")
    if attention_span is not None:
        raise LapseError(f"--attention-span goes only with --agent {SIMULATED}")
    return CommandAgent(command)
