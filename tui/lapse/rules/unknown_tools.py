"""Tells whether a call to a tool that Lapse does not know may have touched files or run a command."""

import re
from collections.abc import Iterator

from lapse.transcript.entry import Entry
from lapse.transcript.tools import arguments_of

_WORD = re.compile(r"[A-Z]?[a-z]+")
# A name with one of these words says that the tool only looks, plans, talks or delegates.
_CHANGES_NOTHING = frozenset({
    "get", "list", "ls", "glob", "search", "find", "grep", "read", "view", "query", "fetch", "web",
    "resolve", "todo", "task", "plan", "think", "ask", "question", "message", "agent", "skill", "wait",
    "status",
})  # fmt: skip
_CHANGES = frozenset(
    {"delete", "remove", "replace", "edit", "move", "rename", "patch", "exec", "execute", "run"}
)
_ABOUT_FILES = re.compile(r"(?i)path|file|dir|folder|cmd|command|code|(?<!de)script|patch|diff|^input$")
_LIKE_A_PATH = re.compile(r"(?!\w+://)[^\s]*(?:[/\\]|\w\.[A-Za-z])[^\s]*")
_LONGEST_PATH = 300


def may_change_things(call: Entry) -> bool:
    name = re.split(r"__|[./]", call.name)[-1]
    words = {word.lower() for word in _WORD.findall(name)} or {name.lower()}
    if words.isdisjoint(_CHANGES) and any(
        word in _CHANGES_NOTHING or word.startswith("todo") for word in words
    ):
        return False
    arguments = arguments_of(call.text)
    if not arguments:
        return False
    return not words.isdisjoint(_CHANGES) or any(map(_ABOUT_FILES.search, arguments)) or any(paths_in(call))


def paths_in(call: Entry) -> Iterator[str]:
    """Yields the arguments that look like paths."""
    pending: list[object] = [arguments_of(call.text)]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str) and len(value) < _LONGEST_PATH and _LIKE_A_PATH.fullmatch(value):
            yield value
