"""How each agent words a conversation: its tools, its shells, and the text that it writes in the user's role.

A chat file, a trajectory or a request log can come from any agent, so every dialect applies to it.
"""

from collections.abc import Callable, Mapping

from msgspec import Struct

from lapse.registry import cache_for_known_agents, known_agents
from lapse.transcript.call_text import Describer
from lapse.transcript.entry import Entry, Kind, prompt_entry
from lapse.transcript.tool_arguments import COMMON_TOOLS, ArgumentReader


class Shell(Struct, frozen=True, kw_only=True):
    """Says where a shell tool's next call starts."""

    keeps_folder: bool
    """True if it starts where the last call ended, and False if it starts in the project."""
    reset_notice: str = ""
    """Words in a result which say that the shell was sent back to the project."""


class Dialect(Struct, frozen=True, kw_only=True):
    tools: Mapping[str, ArgumentReader] = {}
    """For each tool that edits, reads or runs commands, what turns its arguments into actions."""
    describers: Mapping[str, Describer] = {}
    """By a tool's exact name, what words its calls for people, where the general form would not do."""
    unwrap_output: Callable[[str], str] | None = None
    """Takes off what the agent puts around a tool's output. Any other text must come back as it is."""
    subagent_tools: tuple[str, ...] = ()
    """The exact names of the tools that start a subagent."""
    shells: Mapping[str, Shell] = {}
    """By the tool's exact name. Several agents have a `bash`, and they differ, so none lists that."""
    user_text: Callable[[str], Entry] = prompt_entry
    """Tells the agent's own notes from a human's prompt, where both have the user's role."""
    summary_opening: str = ""
    """How a summary starts when it is sent to the model."""
    summary_request: str = ""
    """Words with which the agent asks the model for a summary."""
    thread_header: str = ""
    """The HTTP header, in lower case, that names the subagent which sent a request."""


# For the tools of agents that have no folder of their own.
_COMMON = Dialect(tools=COMMON_TOOLS, shells={"execute_bash": Shell(keeps_folder=True)})


@cache_for_known_agents
def dialects() -> tuple[Dialect, ...]:
    return (*(agent.load(agent.dialect) for agent in known_agents() if agent.dialect), _COMMON)


@cache_for_known_agents
def argument_readers() -> dict[str, ArgumentReader]:
    """Every agent's tools, by their names in lower case. The first agent to claim a name keeps it."""
    return {name.lower(): read for dialect in reversed(dialects()) for name, read in dialect.tools.items()}


def starts_subagent(call: Entry) -> bool:
    return any(call.name in dialect.subagent_tools for dialect in dialects())


def keeps_folder(call: Entry) -> bool | None:
    """Whether the next call starts where this one ended, or in the project. None if that is not known."""
    shell = next((each.shells[call.name] for each in dialects() if call.name in each.shells), None)
    if shell is None:
        return None
    if not shell.keeps_folder or call.result is None:
        return shell.keeps_folder
    if shell.reset_notice and shell.reset_notice in call.result.text:
        return False
    # The `cd` itself may be what failed.
    return None if call.result.failed else True


def any_agents_user_text(text: str) -> Entry:
    """Makes the entry for a text in the user's role, when it is not known which agent sent it."""
    for dialect in dialects():
        if dialect.summary_opening and text.startswith(dialect.summary_opening):
            return Entry(Kind.SUMMARY, text)
        entry = dialect.user_text(text)
        if entry.kind is not Kind.PROMPT or entry.said:
            return entry
    return prompt_entry(text)


def asks_for_summary(text: str) -> bool:
    return any(each.summary_request and each.summary_request in text for each in dialects())


def thread_named_in(headers: Mapping[str, object]) -> str:
    """The subagent that sent a request, if its headers say."""
    for dialect in dialects():
        thread = headers.get(dialect.thread_header)
        if dialect.thread_header and isinstance(thread, str):
            return thread
    return ""
