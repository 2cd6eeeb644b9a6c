"""Writes entries of any format as a session that pi can resume."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import uuid4

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import Message
from lapse.transcript.formats.resumable import SessionWriter, resumable_messages
from lapse.transcript.jsonl import Record, json_lines
from lapse.transcript.tools import arguments_of

_VERSION = 3
_NOTHING = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
# A recorded count would make pi compact even a tiny slice, and older versions crash without one.
NO_USAGE = {**_NOTHING, "totalTokens": 0, "cost": {**_NOTHING, "total": 0}}


def session_text(entries: Sequence[Entry], folder: str) -> str:
    now = datetime.now(UTC).isoformat()
    records: list[Record] = [
        {"type": "session", "version": _VERSION, "id": str(uuid4()), "timestamp": now, "cwd": folder}
    ]
    parent = None
    for number, message in enumerate(resumable_messages(entries), 1):
        record_id = f"{number:08x}"
        records.append({"id": record_id, "parentId": parent, "timestamp": now, **_record(message)})
        parent = record_id
    return json_lines(records)


def _record(message: Message) -> Record:
    first = message[0]
    content = [_block(entry) for entry in message]
    body: Record
    if first.kind in FROM_MODEL:
        stop = "toolUse" if any(entry.kind is Kind.CALL for entry in message) else "stop"
        body = {"role": "assistant", "usage": NO_USAGE, "stopReason": stop}
    elif first.kind is Kind.RESULT:
        call = {"toolCallId": first.call_id, "toolName": first.name}
        body = {"role": "toolResult", **call, "isError": first.failed}
    elif first.kind is Kind.PROMPT:
        body = {"role": "user"}
    else:
        # The model gets this as it gets a prompt, but the log does not put it in the user's mouth.
        return {"type": "custom_message", "customType": first.kind.value, "content": content, "display": True}
    return {"type": "message", "message": body | {"content": content}}


def _block(entry: Entry) -> Record:
    if entry.kind is not Kind.CALL:
        return {"type": "text", "text": entry.text}
    arguments = arguments_of(entry.text)
    return {"type": "toolCall", "id": entry.call_id, "name": entry.name, "arguments": arguments}


WRITER = SessionWriter(session_text, resume_command=lambda file, _: f"pi --fork {file} -p")
