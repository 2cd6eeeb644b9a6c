"""How each provider's API groups entries into messages, and how its errors name one."""

import re
from collections.abc import Callable
from itertools import dropwhile, groupby
from typing import NamedTuple

from lapse.transcript.context import Context
from lapse.transcript.entry import FROM_MODEL, Entry, Kind

Messages = list[list[Entry]]


class Address(NamedTuple):
    """A place in a request, as an error names it. Indices count from 0."""

    text: str
    message: int
    part: int | None
    grouped: Callable[[Context], Messages]


def address_in(error: str) -> Address | None:
    for pattern, grouped in _NOTATIONS:
        if found := re.search(pattern, error):
            part = found.groupdict().get("part")
            return Address(found[0], int(found["message"]), int(part) if part else None, grouped)
    return None


def _by_side(context: Context) -> Messages:
    """Anthropic and Google take the system prompt apart, and results as the opening of a user's message."""
    history = dropwhile(lambda entry: entry.role == "system", context.without_preamble())
    sides = groupby(history, key=lambda entry: "user" if entry.role == "tool" else entry.role)
    return [sorted(entries, key=lambda entry: entry.kind is not Kind.RESULT) for _, entries in sides]


def _chat_messages(context: Context) -> Messages:
    """In Chat Completions an answer is one message, and so is the system prompt, and each result."""
    system = [entry for entry in context.preamble if not entry.defines_tools]
    groups = groupby(
        context.without_preamble(),
        key=lambda entry: entry.kind in FROM_MODEL or (entry if entry.kind is Kind.RESULT else entry.place),
    )
    messages = [list(entries) for _, entries in groups]
    if system:
        messages.insert(0, system)
    return messages


def _response_items(context: Context) -> Messages:
    """In the Responses API each entry is an item of its own, and so is a developer's preamble."""
    opening = [entry for entry in context.preamble if entry.role == "developer" and not entry.defines_tools]
    return [[entry] for entry in opening + context.without_preamble()]


_NOTATIONS = (
    (r"\bmessages\.(?P<message>\d{1,9})(?:\.content\.(?P<part>\d{1,9}))?", _by_side),
    (r"\bcontents\[(?P<message>\d{1,9})\](?:\.parts\[(?P<part>\d{1,9})\])?", _by_side),
    (r"\bmessages\.?\[(?P<message>\d{1,9})\]", _chat_messages),
    (r"\binput\[(?P<message>\d{1,9})\]", _response_items),
)
