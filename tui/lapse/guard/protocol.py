"""What the guard needs to know of an agent's hooks. Each agent's `hooks.py` has a `Hooks` of its own."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from lapse.transcript.jsonl import Record

MODULE = "lapse.guard"
"""An agent runs this module, and so it marks the guard's entries among the user's own hooks."""
OFF_SWITCH = "LAPSE_GUARD"
"""With `off` in this variable the guard does nothing, as replays and judges need."""
TIMEOUT_SECONDS = 10
COULD_NOT_RUN = "The Lapse guard could not run, so nothing is guarded. See: lapse guard status"


class Event(Struct, frozen=True, kw_only=True):
    """One call of the hook, in no agent's words."""

    kind: Literal["call", "restore", "other"]
    name: str = ""
    """The agent's own name for it, which its answer may have to repeat."""
    cwd: str = ""
    tool: str = ""
    arguments: object = None
    call_id: str = ""
    transcripts: tuple[Path, ...] = ()
    """The session's log, and then a subagent's own. They tell what was run and what was approved."""
    thread: str = ""
    """The subagent that makes the call, if the session's log holds its thread too."""
    logged_after: float = 0
    """For an agent that writes its log late: when it made the call, in seconds since 1970."""
    is_attended: bool = True
    """False if the agent says that nobody is there to ask."""


class Answer(Struct, frozen=True, kw_only=True):
    """There is no way to allow a call: to let it pass, the guard says nothing."""

    decision: Literal["", "deny", "ask"] = ""
    reason: str = ""
    """For the model, or for the user who is asked."""
    rules: str = ""
    """The text to put in the context."""
    warning: str = ""
    """For the user alone."""


class Trust(NamedTuple):
    is_trusted: bool | None
    """None if the agent's files do not tell."""
    advice: str = ""
    """What the user must do before the agent runs the hook. Lapse never does it for them."""


class Hooks(ABC):
    can_ask = False
    """Whether it can put a call to the user. If not, a rule that would ask denies."""
    most_characters = 9500
    """Of injected text, beyond which the agent would cut it."""
    blind_spots: tuple[str, ...] = ()
    """What the guard cannot see or do on this agent, a sentence each."""

    @abstractmethod
    def file(self, project: Path | None) -> Path:
        """Returns where the guard goes for one project, or with None for all of the user's."""

    @abstractmethod
    def with_guard(self, text: str, command: list[str]) -> str:
        """Returns the file's text with the guard in it, in place of any earlier one. A new file's is ""."""

    @abstractmethod
    def without_guard(self, text: str) -> str:
        """Returns the file's text with no guard, or "" if nothing else was in it."""

    @abstractmethod
    def event(self, payload: Record, name: str) -> Event:
        """Reads what the agent sent. `name` is the event that the command line names, if any."""

    def is_in_context(self, event: Event, rules: str) -> bool:
        """Whether an earlier copy of this text will be in the next request, so that another would pile up."""
        return False

    @abstractmethod
    def output(self, event: Event, answer: Answer) -> Record:
        """Returns what to print. If it is empty, nothing is."""

    @abstractmethod
    def trust(self, file: Path, project: Path) -> Trust:
        """Reads from the agent's own settings whether it would run the hook in this file."""
