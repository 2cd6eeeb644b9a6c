"""Finds subagents, and matches each with the call that started it."""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lapse.errors import LapseError
from lapse.transcript import fields, tools
from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.compression import without_compression_suffix
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input

_SPAWNING_TOOLS = ("Task", "Agent")


class _Call(NamedTuple):
    parent: str
    description: str


class SpawningCalls:
    """The calls that start subagents. The readers of one session share it."""

    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}
        self._by_prompt: dict[int, deque[str]] = defaultdict(deque)
        self._taken: set[str] = set()

    def note(self, parent: ThreadBuilder, entries: Iterable[Entry]) -> None:
        for call in entries:
            # A forked subagent's file repeats its parent's calls.
            if call.kind is Kind.CALL and call.name in _SPAWNING_TOOLS and call.call_id not in self._calls:
                arguments = tools.arguments_of(call.text)
                self._calls[call.call_id] = _Call(parent.id, fields.text(arguments.get("description")))
                self._by_prompt[hash(fields.text(arguments.get("prompt")))].append(call.call_id)

    def __bool__(self) -> bool:
        return bool(self._calls)

    def asked_for(self, prompt_digest: int) -> bool:
        return prompt_digest in self._by_prompt

    def claim(self, subagent: ThreadBuilder, prompt: Entry) -> None:
        """Links a subagent to the call that it names, or else to the first free one with its prompt."""
        waiting = self._by_prompt[prompt.digest]
        while waiting and not subagent.spawned_by:
            call_id = waiting.popleft()
            if call_id not in self._taken:
                subagent.spawned_by = call_id
        call = self._calls.get(subagent.spawned_by)
        if call:
            self._taken.add(subagent.spawned_by)
            subagent.parent, subagent.title = call.parent, subagent.title or call.description


def sibling_files(folder: Path, session_id: str, calls: SpawningCalls) -> list[Path]:
    """Returns a session's subagents in version 2.0, which files them among the sessions of the project.

    The agent also starts some by itself, to warm a cache. No call asked for those, so they are left out.
    """
    if not calls:
        return []
    found = []
    for file in sorted(folder.glob("agent-*.jsonl*")):
        if not without_compression_suffix(file.name).endswith(".jsonl"):
            continue
        try:
            owner, prompt_digest = _opening(file)
        except (LapseError, IndexError):  # It cannot be told to be this session's.
            continue
        if owner == session_id and calls.asked_for(prompt_digest):
            found.append(file)
    return found


@lru_cache(maxsize=20_000)  # A scan asks once for each session in the folder.
def _opening(file: Path) -> tuple[str, int]:
    row = FileHead(Input(file)).records[0]
    prompt = fields.content_text(fields.mapping(row.get("message")).get("content"))
    return fields.text(row.get("sessionId")), hash(prompt)
