"""Picks the adapter that runs a history: a named agent's, a command of the user's, or the simulated one."""

import shlex
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.why.circumstances import model_before_change
from lapse.errors import LapseError
from lapse.registry import Agent, all_agents, blaming, find_agent, known_agents
from lapse.replay.adapters.base import Adapter
from lapse.replay.adapters.command import CommandAdapter
from lapse.replay.adapters.simulated import SIMULATED, SimulatedAdapter
from lapse.replay.incident import Incident
from lapse.transcript.entry import Kind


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
    is_command = "{" in text or any(not _can_replay(choice.name or "") for choice in named)
    return [AgentChoice(command=text)] if is_command else named


def replay_names(agents: Iterable[Agent]) -> list[str]:
    """The names of those among these agents that have an adapter, and of the simulated one."""
    return [*(agent.name for agent in agents if agent.replay), SIMULATED]


def usual_agent(format_name: str) -> str | None:
    """The name of the agent that writes this format, if it has an adapter."""
    return format_name if format_name in replay_names(known_agents()) else None


def and_earlier_model(incident: Incident, choices: list[AgentChoice]) -> list[AgentChoice]:
    """Adds the session's usual model, if another answered at the incident and the user has named none."""
    author = usual_agent(incident.diagnosis.transcript.format)
    earlier = model_before_change(incident.thread, incident.turn)
    if not (author and earlier) or len(choices) > 1 or choices[0].command or choices[0].model:
        return choices
    agent = find_agent(choices[0].name or author)
    if agent is None or agent.name != author:
        return choices
    return [*choices, replace(choices[0], model=earlier)]


def choose_agent(incident: Incident, choice: AgentChoice) -> Adapter:
    if choice.name == SIMULATED:
        return SimulatedAdapter(incident, choice.attention_span)
    if choice.attention_span is not None:
        raise LapseError(f"--attention-span goes only with --agent {SIMULATED}")
    if choice.name is None and choice.command is not None:
        return CommandAdapter(choice.command)
    author = usual_agent(incident.diagnosis.transcript.format)
    agent = _agent_with_adapter(choice.name or author)
    if agent.name != author and any(
        entry.opaque and entry.kind is Kind.SUMMARY for entry in incident.history
    ):
        instead = f"; replay it with --agent {author}" if author else ""
        raise LapseError(
            f"this history holds an encrypted summary, which only the agent that wrote it can hand back to "
            f"its provider. On {agent.name} the model would get nothing in its place{instead}"
        )
    with blaming(agent):
        adapter: Adapter = agent.load(agent.replay)(incident, choice)
    return adapter


def _can_replay(name: str) -> bool:
    if name == SIMULATED:
        return True
    agent = find_agent(name)
    return bool(agent and agent.replay)


def _agent_with_adapter(name: str | None) -> Agent:
    agent = find_agent(name) if name else None
    if agent and agent.replay:
        return agent
    known = ", ".join(replay_names(all_agents()))
    if name is None:
        raise LapseError(f"name the agent to run, with --cmd 'COMMAND' or with --agent and one of {known}")
    problem = f"Lapse cannot replay on {agent.title}" if agent else f"there is no agent {name!r}"
    raise LapseError(f"{problem}; choose from {known}, or give its command with --cmd")
