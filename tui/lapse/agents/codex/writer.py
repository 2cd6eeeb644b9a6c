"""Writes entries of any format as Responses items, and as a rollout that `codex resume` goes on with."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import uuid4

from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.resumable import SessionWriter, resumable_messages
from lapse.transcript.jsonl import Record, json_lines

_FREE_FORM_TOOLS = ("apply_patch", "exec")


def session_text(entries: Sequence[Entry], folder: str) -> str:
    """No line counts tokens, since a stale figure makes Codex compact."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    about = {
        "id": str(uuid4()),
        "timestamp": now,
        "cwd": folder,
        "originator": "lapse",
        "cli_version": "0.0.0",
    }
    lines = [("session_meta", about), *(("response_item", item) for item in response_items(entries))]
    return json_lines({"timestamp": now, "type": sort, "payload": payload} for sort, payload in lines)


def response_items(entries: Sequence[Entry]) -> list[Record]:
    items: list[Record] = []
    calls: dict[str, Record] = {}
    for entry in (entry for message in resumable_messages(entries) for entry in message):
        if entry.kind is Kind.CALL:
            items.append(calls.setdefault(entry.call_id, _call(entry)))
        elif entry.kind is Kind.RESULT:
            sort = f"{calls[entry.call_id]['type']}_output"
            items.append({"type": sort, "call_id": entry.call_id, "output": entry.text})
        elif entry.kind is Kind.SUMMARY and entry.opaque:
            items.append(_encrypted_summary(entry))
        else:
            items.append(_message(entry))
    return items


def _call(entry: Entry) -> Record:
    call = {"call_id": entry.call_id, "name": entry.name}
    if entry.name in _FREE_FORM_TOOLS and not entry.text.startswith("{"):
        return call | {"type": "custom_tool_call", "input": entry.text}
    return call | {"type": "function_call", "arguments": entry.text}


def _message(entry: Entry) -> Record:
    if entry.kind is Kind.REPLY:
        role, sort = "assistant", "output_text"
    else:
        role, sort = "developer" if entry.role in ("system", "developer") else "user", "input_text"
    return {"type": "message", "role": role, "content": [{"type": sort, "text": entry.text}]}


def _encrypted_summary(entry: Entry) -> Record:
    payload = fields.mapping(fields.mapping(entry.record()).get("payload"))
    for item in (payload, *fields.mappings(payload.get("replacement_history"))):
        if fields.text(item.get("type")).startswith("compaction") and item.get("encrypted_content"):
            return {"type": "compaction", "encrypted_content": item["encrypted_content"]}
    cause = "the encrypted summary is no longer in the log, so Codex cannot be given this history"
    raise LapseError(cause, entry.file or None, entry.line or None)


def _resume_command(file: str, text: str) -> str:
    """Codex takes no path. It finds a session in its own folder, by the id in the file's name."""
    session = re.findall(fields.UUID, text)[0]
    return (
        'day="${CODEX_HOME:-$HOME/.codex}/sessions/2026/01/01" && mkdir -p "$day" && '
        f'cp {file} "$day/rollout-2026-01-01T00-00-00-{session}.jsonl" && '
        f"codex exec --skip-git-repo-check -s workspace-write resume {session} -"
    )


WRITER = SessionWriter(session_text, _resume_command)
