"""One adapter for each agent that a history can be replayed on."""

import shlex
from importlib import import_module

from msgspec import Struct
from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.replay.agents.base import Agent
from lapse.replay.agents.command import CommandAgent
from lapse.replay.agents.simulated import SIMULATED, SimulatedAgent
from lapse.replay.incident import Incident
from lapse.transcript.entry import Kind

# Each adapter's module, which exposes `adapter(incident, choice)`, and the format that its agent writes.
_FORMATS = {"claude": "claude-code", "codex": "codex", "pi": "pi", "gemini": "gemini"}
AGENT_NAMES = (*_FORMATS, SIMULATED)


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


def choices_in(text: str) -> list[AgentChoice]:
    """Named agents with commas between them, each with its extra arguments; or else one command."""
    try:
        listed = [shlex.split(part) or [""] for part in text.split(",")]
    except ValueError:
        return [AgentChoice(command=text)]
    named = [AgentChoice(arguments=tuple(arguments)).named(name) for name, *arguments in listed]
    is_command = "{" in text or any(choice.name not in AGENT_NAMES for choice in named)
    return [AgentChoice(command=text)] if is_command else named


def usual_agent(format_name: str) -> str | None:
    """The name of the adapter for the agent that writes this format."""
    return next((name for name, written in _FORMATS.items() if written == format_name), None)


def choose_agent(incident: Incident, choice: AgentChoice) -> Agent:
    if choice.name == SIMULATED:
        return SimulatedAgent(incident, choice.attention_span)
    if choice.attention_span is not None:
        raise LapseError(f"--attention-span goes only with --agent {SIMULATED}")
    if choice.name is None and choice.command is not None:
        return CommandAgent(choice.command)
    author = usual_agent(incident.diagnosis.transcript.format)
    name, known = choice.name or author, ", ".join(AGENT_NAMES)
    if name is None:
        raise LapseError(f"name the agent to run, with --cmd 'COMMAND' or with --agent and one of {known}")
    if name not in _FORMATS:
        raise LapseError(f"there is no agent {name!r}; choose from {known}, or give its command with --cmd")
    if name != author and any(entry.opaque and entry.kind is Kind.SUMMARY for entry in incident.history):
        instead = f"; replay it with --agent {author}" if author else ""
        raise LapseError(
            f"this history holds an encrypted summary, which only the agent that wrote it can hand back to "
            f"its provider. On {name} the model would get nothing in its place{instead}"
        )
    agent: Agent = import_module(f"{__name__}.{name}").adapter(incident, choice)
    return agent
