"""Writes entries of any format as a session that `claude --resume FILE` goes on with."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import Message
from lapse.transcript.formats.resumable import SessionWriter, resumable_messages
from lapse.transcript.jsonl import Record, json_lines
from lapse.transcript.tools import arguments_of


def session_text(entries: Sequence[Entry], folder: str) -> str:
    """One unbroken chain of rows. None has `usage`, since a stale figure makes Claude Code compact."""
    messages = resumable_messages(entries)
    session, began = str(uuid4()), datetime.now(UTC) - timedelta(seconds=len(messages))
    rows: list[Record] = []
    for number, message in enumerate(messages):
        time = (began + timedelta(seconds=number)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
        link = {"parentUuid": rows[-1]["uuid"] if rows else None, "uuid": str(uuid4())}
        rows.append(link | {"sessionId": session, "timestamp": time, "cwd": folder} | _row(message, number))
    return json_lines(rows)


def _row(message: Message, number: int) -> Record:
    first, content = message[0], [_block(entry) for entry in message]
    if first.kind in FROM_MODEL:
        answer = {"id": f"msg_replayed_{number}", "role": "assistant", "content": content}
        return {"type": "assistant", "message": answer}
    row: Record = {"type": "user", "message": {"role": "user", "content": content}}
    if first.kind is Kind.SUMMARY:
        return row | {"isCompactSummary": True}
    return row if first.kind in (Kind.PROMPT, Kind.RESULT) else row | {"isMeta": True}


def _block(entry: Entry) -> Record:
    if entry.kind is Kind.CALL:
        return {
            "type": "tool_use",
            "id": entry.call_id,
            "name": entry.name,
            "input": arguments_of(entry.text),
        }
    if entry.kind is Kind.RESULT:
        result = {"type": "tool_result", "tool_use_id": entry.call_id, "content": entry.text}
        return result | {"is_error": entry.failed and bool(entry.text)}  # The API refuses an empty error.
    return {"type": "text", "text": entry.text}


WRITER = SessionWriter(session_text, resume_command=lambda file, _: f'claude -p --resume "$PWD/{file}"')
