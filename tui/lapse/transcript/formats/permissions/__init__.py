"""How each agent is steered: the file that it loads, and the settings that deny it an action."""

from collections.abc import Sequence
from pathlib import Path

from lapse.transcript.formats.permissions import claude, codex, gemini, opencode, pi
from lapse.transcript.formats.permissions.base import Denial, Forbidden

__all__ = ["AGENT_NAMES", "Denial", "agents_loading", "denials", "steering_file_of"]

_AGENTS = {module.AGENT.name: module.AGENT for module in (claude, codex, gemini, opencode, pi)}
AGENT_NAMES = tuple(_AGENTS)
"""Each is also the name of that agent's format."""


def denials(
    format_name: str,
    tools: Sequence[str] = (),
    commands: Sequence[str] = (),
    paths: Sequence[str] = (),
    reads: Sequence[str] = (),
) -> list[Denial]:
    """The settings that deny these: the format's agent's, or every agent's if the format names none."""
    if not (tools or commands or paths or reads):
        return []
    agents = [_AGENTS[format_name]] if format_name in _AGENTS else _AGENTS.values()
    return [denial for agent in agents for denial in agent.deny(Forbidden(tools, commands, paths, reads))]


def steering_file_of(format_name: str) -> str:
    return _AGENTS[format_name].steering_file if format_name in _AGENTS else "AGENTS.md"


def agents_loading(steering_file: Path) -> list[str]:
    """Their names. A variant such as CLAUDE.local.md counts as the file itself."""
    stem = steering_file.name.partition(".")[0]
    return [name for name, agent in _AGENTS.items() if agent.steering_file == f"{stem}.md"]
