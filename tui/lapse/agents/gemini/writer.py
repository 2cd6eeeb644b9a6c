"""Writes entries of any format as a journal that Gemini CLI can resume with `--session-file`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from os import fsencode
from uuid import uuid4

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.resumable import SessionWriter, resumable_messages
from lapse.transcript.jsonl import Record, json_lines
from lapse.transcript.tools import arguments_of

# Gemini CLI takes a user message that starts so for a command or for its own, and silently drops it.
_DROPPED_STARTS = ("/", "?", "<session_context>", "<hook_context>")
_WORD_JOINER = "\u2060"


def session_text(entries: Sequence[Entry], folder: str) -> str:
    now = datetime.now(UTC).isoformat()
    project = sha256(fsencode(folder)).hexdigest()
    records: list[Record] = [
        {"sessionId": str(uuid4()), "projectHash": project, "startTime": now, "lastUpdated": now}
    ]
    follows_result = False
    for message in resumable_messages(entries):
        kind, parts = message[0].kind, [_part(entry) for entry in message]
        if kind is Kind.RESULT and follows_result:  # The API wants all of an answer's results together.
            records[-1]["content"] += parts
        else:
            speaker = "gemini" if kind in FROM_MODEL else "user"
            records.append({"id": str(uuid4()), "timestamp": now, "type": speaker, "content": parts})
        follows_result = kind is Kind.RESULT
    return json_lines(records)


def would_be_dropped(text: str) -> bool:
    return text.replace("\ufeff", "").lstrip().startswith(_DROPPED_STARTS)


def shielded(text: str) -> str:
    """A user's text, behind an invisible character if it would not reach the model otherwise."""
    return _WORD_JOINER + text if would_be_dropped(text) else text


def _part(entry: Entry) -> Record:
    call = {"id": entry.call_id, "name": entry.name}
    match entry.kind:
        case Kind.CALL:
            return {"functionCall": {**call, "args": arguments_of(entry.text)}}
        case Kind.RESULT:
            response = {"error" if entry.failed else "output": entry.text}
            return {"functionResponse": {**call, "response": response}}
        case Kind.REPLY:
            return {"text": entry.text}
    return {"text": shielded(entry.text)}


WRITER = SessionWriter(session_text, resume_command=lambda file, _: f"gemini --session-file {file}")
