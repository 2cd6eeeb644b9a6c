"""How each agent is steered: the file that it loads, and the settings that deny it an action."""

import os
from collections.abc import Sequence
from pathlib import Path

from lapse.transcript.formats.permissions import claude, codex, gemini, opencode, pi
from lapse.transcript.formats.permissions.base import Denial, Forbidden

__all__ = ["AGENT_NAMES", "Denial", "agents_loading", "denials", "is_in_agent_folder", "steering_file_of"]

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


def is_in_agent_folder(path: Path) -> bool:
    """Whether the path lies where an agent keeps its sessions and settings, or in a copy of that."""
    real = Path(os.path.realpath(path))
    # A worktree is the user's project, although Claude Code keeps it in its own folder.
    spellings = [each.as_posix().replace("/.claude/worktrees/", "/") for each in (path.absolute(), real)]
    for agent in _AGENTS.values():
        moved = os.environ.get(agent.folder_variable)
        if moved and real.is_relative_to(os.path.realpath(moved)):
            return True
        if any(f"/{folder}/" in spelling for folder in agent.folders for spelling in spellings):
            return True
    return False
