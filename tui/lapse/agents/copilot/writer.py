"""Writes entries of any format as a session that Copilot CLI can resume."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import uuid4

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import Message
from lapse.transcript.formats.resumable import SessionWriter, resumable_messages
from lapse.transcript.jsonl import Record, json_lines
from lapse.transcript.storage import text_in
from lapse.transcript.tools import arguments_of


def session_text(entries: Sequence[Entry], folder: str) -> str:
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    start = {
        "sessionId": str(uuid4()),
        "version": 1,
        "producer": "lapse",
        "copilotVersion": "0.0.0",
        "startTime": now,
        "context": {"cwd": folder},
    }
    events: list[Record] = [
        {"type": "session.start", "data": start},
        *map(_event, resumable_messages(entries)),
    ]
    parent = None
    for event in events:
        event |= {"id": str(uuid4()), "timestamp": now, "parentId": parent}
        parent = event["id"]
    return json_lines(events)


def session_id_in(text: str) -> str:
    return text_in(text.partition("\n")[0].encode(), "sessionId")


def result_data(call_id: str, result: Entry) -> Record:
    if result.failed:
        return {"toolCallId": call_id, "success": False, "error": {"message": result.text}}
    return {"toolCallId": call_id, "success": True, "result": {"content": result.text}}


def _event(message: Message) -> Record:
    first = message[0]
    if first.kind in FROM_MODEL:
        return {"type": "assistant.message", "data": _answer_data(message)}
    if first.kind is Kind.RESULT:
        return {"type": "tool.execution_complete", "data": result_data(first.call_id, first)}
    data = {"content": first.text}
    if first.kind is not Kind.PROMPT:
        # The model gets this as it gets a prompt, but the log does not put it in the user's mouth.
        data["source"] = "system"
    return {"type": "user.message", "data": data}


def _answer_data(message: Message) -> Record:
    calls = [
        {
            "toolCallId": entry.call_id,
            "name": entry.name,
            "arguments": arguments_of(entry.text),
            "type": "function",
        }
        for entry in message
        if entry.kind is Kind.CALL
    ]
    reply = "\n\n".join(entry.text for entry in message if entry.kind is Kind.REPLY)
    return {"messageId": str(uuid4()), "content": reply, "toolRequests": calls}


def _resume_command(file: str, text: str) -> str:
    """The CLI takes no path. It finds a session in its own folder, by its id."""
    session_id = session_id_in(text)
    return (
        f'session="${{COPILOT_HOME:-$HOME/.copilot}}/session-state/{session_id}" && mkdir -p "$session" && '
        f'cp {file} "$session/events.jsonl" && copilot -C "$PWD" --resume {session_id} --allow-tool=write'
    )


WRITER = SessionWriter(session_text, _resume_command)
