"""A repro's history in an agent's own format, and the command that resumes it."""

from collections.abc import Sequence

from msgspec import Struct

from lapse.errors import LapseError
from lapse.export.repro.manifest import PROJECT, TASK
from lapse.registry import Agent, all_agents, blaming, find_agent
from lapse.transcript.entry import Entry
from lapse.transcript.formats.resumable import SessionWriter


class NativeSession(Struct, frozen=True):
    agent: str
    file: str
    text: str
    command: str


def agent_with_writer(name: str) -> Agent:
    """The agent with this name or alias, if Lapse can write its sessions."""
    agent = find_agent(name)
    if agent is None or not agent.writer:
        names = ", ".join(each.name for each in all_agents() if each.writer)
        raise LapseError(f"a repro cannot be written as {name!r}; choose from {names}")
    return agent


def native_session(name: str, history: Sequence[Entry], project: str) -> NativeSession:
    agent = agent_with_writer(name)
    writer: SessionWriter = agent.load(agent.writer)
    file = f"{agent.name}.jsonl"
    with blaming(agent):
        text = writer.session_text(history, project)
        resume = writer.resume_command(f"../{file}", text)
    return NativeSession(
        agent.title, file, text, f"mkdir -p {PROJECT} && cd {PROJECT} && {resume} < ../{TASK}"
    )
