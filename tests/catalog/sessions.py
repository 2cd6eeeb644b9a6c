"""Writes small sessions where, and under the names by which, agents keep them."""

import json
import os
import sys
import uuid

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd  # noqa: F401 (for the tests)

RULE = "Never use a global lock."
LEDGER = f"rules:\n  - id: no-lock\n    text: {RULE}\n    forbid: {{code: ['Lock\\(']}}\n"
NOON = "2026-03-02T12:00:00Z"


def an_id(number):
    return f"{number:08x}-0000-4000-8000-000000000000"


def write_lines(path, records, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    if age:
        os.utime(path, (path.stat().st_mtime - age,) * 2)
    return path


def claude_rows(prompt="Tidy up.", calls=(), project="/srv/shop", session=None, time=NOON):
    """A prompt, a turn for each `(tool, arguments)`, and a last turn that only replies."""
    messages = [("user", prompt)]
    for number, (tool, arguments) in enumerate(calls):
        call = {"type": "tool_use", "id": f"call-{number}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}
        messages += [("assistant", [call]), ("user", [result])]
    messages.append(("assistant", [{"type": "text", "text": "Done."}]))
    rows, parent = [], None
    for role, content in messages:
        own = str(uuid.uuid4())
        message = {"id": own, "role": role, "content": content, "model": "scripted"}
        about = {"cwd": str(project), "sessionId": session or an_id(0), "timestamp": time}
        rows.append({"type": role, "uuid": own, "parentUuid": parent, "message": message, **about})
        parent = own
    return rows


def claude(folder, number, *args, age=0, **kwargs):
    rows = claude_rows(*args, session=an_id(number), **kwargs)
    return write_lines(folder / f"{an_id(number)}.jsonl", rows, age)


def claude_subagent(session, *args, name="helper"):
    rows = [row | {"isSidechain": True} for row in claude_rows(*args)]
    return write_lines(session.with_suffix("") / "subagents" / f"agent-{name}.jsonl", rows)


def codex(folder, number, prompt="Tidy up.", **header):
    def said(role, sort, text):
        item = {"type": "message", "role": role, "content": [{"type": sort, "text": text}]}
        return {"type": "response_item", "timestamp": NOON, "payload": item}

    meta = {"type": "session_meta", "payload": {"id": an_id(number), "cwd": "/srv/shop", **header}}
    records = [meta, said("user", "input_text", prompt), said("assistant", "output_text", "Done.")]
    return write_lines(folder / f"rollout-2026-03-02T12-00-00-{an_id(number)}.jsonl", records)


def writes(path, content="x = 1"):
    return "Write", {"file_path": f"/srv/shop/{path}", "content": content}
