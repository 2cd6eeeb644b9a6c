"""Turns entries of any format into a conversation that every provider accepts."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import Message, in_messages

_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_NAME = 64
_LONGEST_CALL_ID = 40
_NO_RESULT = "(The result was not recorded.)"


class SessionWriter(Struct, frozen=True):
    """Writes a history as a session of one agent."""

    session_text: Callable[[Sequence[Entry], str], str]
    """From entries of any format and a working directory to the text of a session file."""
    resume_command: Callable[[str, str], str]
    """From that file's relative path and its text to a shell line that resumes it with a piped prompt."""


def resumable_messages(entries: Sequence[Entry]) -> list[Message]:
    """Each answer of the model as one message, then a message for each of its results; all else stands alone.

    Calls have legal names, legal and distinct ids, and exactly one result. Left out are empty texts, and
    reasoning, which a provider takes back only from the model that signed it.
    """
    answers: list[list[Entry]] = []
    unanswered: dict[str, list[Entry]] = {}
    results: dict[Entry, Entry] = {}
    taken: set[str] = set()
    for message in in_messages(entries):
        first = message[0]
        if first.kind in FROM_MODEL:
            unanswered.clear()
            answers.append([])
            for entry in message:
                if entry.kind is Kind.CALL:
                    call = replace(entry, name=legal_name(entry.name), call_id=_new_id(entry.call_id, taken))
                    unanswered.setdefault(entry.call_id, []).append(call)
                    answers[-1].append(call)
                elif entry.kind is Kind.REPLY and entry.text.strip():
                    answers[-1].append(entry)
        elif first.kind is Kind.RESULT and unanswered.get(first.call_id):
            results[unanswered[first.call_id].pop(0)] = first
        elif first.text.strip():
            is_unasked = first.kind is Kind.RESULT
            answers.append([Entry(Kind.INJECTED, first.text, name="output") if is_unasked else first])
    messages: list[Message] = []
    for answer in filter(None, answers):
        messages.append(tuple(answer))
        for call in (entry for entry in answer if entry.kind is Kind.CALL):
            result = results.get(call) or Entry(Kind.RESULT, _NO_RESULT)
            messages.append((replace(result, name=call.name, call_id=call.call_id),))
    return messages


def legal_name(name: str) -> str:
    return _ILLEGAL.sub("_", name)[-_LONGEST_NAME:] or "tool"


def _new_id(recorded: str, taken: set[str]) -> str:
    call_id, number = recorded, len(taken)
    while not call_id or len(call_id) > _LONGEST_CALL_ID or _ILLEGAL.search(call_id) or call_id in taken:
        number += 1
        call_id = f"call_{number}"
    taken.add(call_id)
    return call_id
