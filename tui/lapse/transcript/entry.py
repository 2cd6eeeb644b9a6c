"""An entry: one piece of a conversation, and the locator through which its text loads on demand."""

from enum import StrEnum
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from lapse.transcript.actions import Action
from lapse.transcript.tokens import TOOL_FRAMING_TOKENS, measure


class Kind(StrEnum):
    """What an entry is, and so who wrote it. The user role alone does not mean that a human spoke."""

    SYSTEM = "system prompt"
    STEERING = "steering file"
    INJECTED = "injected text"
    PROMPT = "prompt"
    SUMMARY = "summary"
    REPLY = "reply"
    REASONING = "reasoning"
    CALL = "tool call"
    RESULT = "tool result"


FROM_MODEL = frozenset({Kind.REPLY, Kind.REASONING, Kind.CALL})
INTERRUPT, TOOL_DEFINITIONS = "interrupt", "tools"
"""The names of entries that mean the same in every format."""
GUARD_RESTORED = "Rules restored by the Lapse guard"
"""Opens the text that the guard puts in a context. Old logs hold it, so it cannot change."""

_USUAL_ROLE = dict.fromkeys(FROM_MODEL, "assistant") | {Kind.SYSTEM: "system", Kind.RESULT: "tool"}
_GONE = "(This text cannot be shown: the file changed after it was read.)"


class Source(Protocol):
    """A file or database that can produce a record again."""

    @property
    def name(self) -> str: ...

    def record(self, place: "Place") -> Any:
        """The native record, or None if it is no longer there."""

    def entries(self, place: "Place") -> "list[Entry]":
        """The record's entries, with their text."""


class Place(Struct, frozen=True, gc=False):
    """Where a record is. What `key` and `length` mean is up to the source; in a file they are bytes."""

    source: Source | None = None
    line: int = 0
    key: int = 0
    length: int = 0


NOWHERE = Place()


class Entry(Struct, eq=False, gc=False):
    """One piece of a conversation, built as `Entry(kind, text, ...)`. Entries compare by identity."""

    kind: Kind
    _text: str | None
    _actions: tuple[Action, ...] = ()
    role: str = ""
    name: str = ""
    """The tool of a call or result, the path of a steering file, or the sort of injected text."""
    call_id: str = ""
    said: str = ""
    """The human's words, where they are only part of the text: a slash command, a note on a refusal."""
    mid_turn: bool = False
    """A prompt that was typed while the agent worked, and so opens no exchange."""
    opaque: bool = False
    """Stands for content that the model had and the log lacks, such as an encrypted summary."""
    failed: bool = False
    refused: bool = False
    """A result that says the tool did not run: the user, a permission or a sandbox denied it."""
    cleared: bool = False
    place: Place = NOWHERE
    part: int = 0
    turn: int = 0
    """The turn that wrote this entry or made its call. 0 for all other entries, and for copied history."""
    result: "Entry | None" = None
    size: int = 0
    tokens: int = 0
    """An estimate."""
    digest: int = 0
    """Equal for equal texts, within one process."""
    unsigned: bool = False
    """Reasoning without the signature that its provider asks for when it is sent back."""
    lone_surrogate: bool = False
    interrupted: bool = False
    """The user or a hook stopped the agent here, so a prompt or call may well have no answer."""

    def __post_init__(self) -> None:
        if self._text is not None:
            self.size, self.digest = len(self._text), hash(self._text)
            self.tokens, self.lone_surrogate = measure(self._text)
            if self.call_id:
                self.tokens += TOOL_FRAMING_TOKENS
        if not self.role:
            self.role = _USUAL_ROLE.get(self.kind, "user")

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def file(self) -> str:
        if not self.place.source:
            return ""
        return self.place.source.name

    @property
    def text(self) -> str:
        """What the model saw. For a call, its arguments: JSON, or the raw input of a free-form tool."""
        if self._text is not None:
            return self._text
        whole = self._reloaded()
        if whole is None:
            return _GONE
        return whole.text

    @property
    def actions(self) -> tuple[Action, ...]:
        if self._text is not None or self.kind is not Kind.CALL:
            return self._actions
        whole = self._reloaded()
        if whole is None:
            return ()
        return whole.actions

    @property
    def words(self) -> str:
        """What a human wrote in this entry, if anything."""
        if self.kind is Kind.PROMPT:
            return self.said or self.text
        return self.said

    @property
    def is_human(self) -> bool:
        return self.kind is Kind.PROMPT or bool(self.said)

    @property
    def opens_exchange(self) -> bool:
        return self.kind is Kind.PROMPT and not self.mid_turn

    @property
    def is_interrupt(self) -> bool:
        """The agent's note to the model that the user stopped it."""
        return self.name == INTERRUPT and self.kind is Kind.INJECTED

    @property
    def is_from_guard(self) -> bool:
        """Whether it holds the rules as the guard restored them. Some agents add them to other text."""
        return self.kind not in FROM_MODEL and self.kind is not Kind.SUMMARY and GUARD_RESTORED in self.text

    @property
    def defines_tools(self) -> bool:
        return self.name == TOOL_DEFINITIONS and self.kind is Kind.SYSTEM

    def record(self) -> Any:
        """The native record that holds this entry, or None."""
        if not self.place.source:
            return None
        return self.place.source.record(self.place)

    def with_text(self, text: str) -> "Entry":
        """A different entry that stands in this one's place, as a shortened or redacted one does."""
        return replace(self, _text=text, _actions=self.actions)

    def with_actions(self, actions: tuple[Action, ...]) -> "Entry":
        return replace(self, _text=self.text, _actions=actions)

    def cleared_to(self, notice: str) -> "Entry":
        """What is left of a result once the agent has blanked it."""
        return replace(self, _text=notice, cleared=True, said="")

    def add_actions(self, actions: tuple[Action, ...]) -> None:
        """Notes what a call did, where the log tells that apart from the call itself."""
        self._text, self._actions = self.text, self.actions + actions

    def release_text(self) -> None:
        """Frees the text. It loads again through `place` when asked for."""
        self._text, self._actions = None, ()

    def _reloaded(self) -> "Entry | None":
        """Reads this entry again from its source. Returns None if the record has changed since."""
        if not self.place.source:
            return None
        entries = self.place.source.entries(self.place)
        if self.part >= len(entries):
            return None
        found = entries[self.part]
        if found.digest == self.digest:
            return found
        return None


def prompt_entry(text: str) -> Entry:
    return Entry(Kind.PROMPT, text)
