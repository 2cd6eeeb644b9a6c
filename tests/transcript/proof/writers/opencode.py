import json
import sqlite3
from contextlib import closing

from tests.transcript.proof.model import FEATURES, Answer, Clear, Prompt, Writer

SCHEMA = """
    CREATE TABLE session (id, parent_id, title, directory, version, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, data);
"""


def message(role, *parts, **info):
    listed = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"info": {"role": role, **info}, "parts": listed}


def tool(call_id, command="ls", **state):
    state = {"status": "completed", "input": {"command": command}, "time": {}} | state
    return {"type": "tool", "tool": "bash", "callID": call_id, "state": state}


def messages(steps):
    ids, parts = {}, {}
    for now, step in enumerate(steps, 1):
        about = {"id": ids.setdefault(step, f"msg_{now}"), "time": {"created": now}}
        if isinstance(step, Prompt):
            yield message("user", step.text, **about)
        elif isinstance(step, Answer):
            parts |= {call: tool(call.id, call.command, output=call.result) for call in step.calls}
            tokens = {"input": step.tokens - 300, "cache": {"read": 200, "write": 100}}
            yield message("assistant", step.text, *map(parts.get, step.calls), tokens=tokens, **about)
        elif isinstance(step, Clear):
            for call in step.calls:
                parts[call]["state"]["time"]["compacted"] = now
        else:
            tail = {"tail_start_id": ids[step.kept[0]]} if step.kept else {}
            yield message("user", {"type": "compaction", "auto": True} | tail, **about)
            yield message(
                "assistant", step.text, id=f"sum_{now}", parentID=ids[step], summary=True, finish="stop"
            )


def save_export(listed, folder):
    info = {"id": "ses_1", "title": "Work", "directory": "/project"}
    (folder / "export.json").write_text(json.dumps({"info": info, "messages": list(listed)}, indent=2))
    return folder / "export.json"


def add_session(connection, session, listed, parent=None, updated=1):
    connection.execute(
        "INSERT INTO session VALUES (?, ?, 'Work', '/project', '1', ?)", (session, parent, updated)
    )
    for number, stored in enumerate(list(listed)):
        key = stored["info"].get("id", f"{session}_{number}")
        connection.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?)", (key, session, number, json.dumps(stored["info"]))
        )
        rows = [(f"{key}_{n:03}", key, json.dumps(part)) for n, part in enumerate(stored["parts"])]
        connection.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
    connection.commit()


def create_database(path, journal="OFF"):
    connection = sqlite3.connect(path)
    connection.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF; {SCHEMA}")
    return closing(connection)


def write_export(steps, folder):
    return save_export(messages(steps), folder)


def write_database(steps, folder):
    with create_database(folder / "opencode.db") as connection:
        add_session(connection, "ses_1", messages(steps))
    return folder / "opencode.db"


# A tail is a range of stored messages, so unlike the model's it cannot leave out an older summary.
WRITERS = [
    Writer("opencode-export", "opencode", write_export, FEATURES - {"rewind", "tail"}),
    Writer("opencode-database", "opencode", write_database, FEATURES - {"rewind", "tail"}),
]
