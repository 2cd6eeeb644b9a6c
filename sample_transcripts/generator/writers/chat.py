"""Records a script as chat JSONL: one OpenAI-style message a line."""

import json
from collections.abc import Iterator

from ..script import Call, Edit, Instruction, Prompt, Read, Script, Shell, Summary, Tool, Turn, Write
from .recording import MODEL, Record, Recording

_WINDOW = 18_000


def records(script: Script) -> Iterator[Record]:
    recording = Recording(script, overhead=1_900)
    instructions = []
    yield {"lapse": 1, "project": script.root, "title": script.title, "window": _WINDOW}
    for event in script.events:
        match event:
            case Instruction(text):
                instructions.append(text)
                recording.tell(text)
                yield _message(recording, "system", text)
            case Prompt(text):
                recording.tell(text)
                yield _message(recording, "user", text)
            case Turn():
                yield from _turn(recording, event)
            case Summary(text):
                recording.compact(*instructions, text)
                yield _message(recording, "user", text, summary=True)


def _turn(recording: Recording, turn: Turn) -> Iterator[Record]:
    tools = [(recording.id("call"), *_tool(call)) for call in turn.calls]
    sent, _, written = recording.answer(turn.text, *(json.dumps(arguments) for _, _, arguments, _ in tools))
    usage = {"prompt_tokens": sent, "completion_tokens": written}
    reply = _message(recording, "assistant", turn.text or None, model=MODEL, usage=usage)
    if tools:
        reply["tool_calls"] = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for call_id, name, arguments, _ in tools
        ]
    yield reply
    for call, (call_id, _, _, output) in zip(turn.calls, tools, strict=True):
        recording.run(call, output)
        failed = isinstance(call, Shell) and call.status != 0
        yield _message(recording, "tool", output, tool_call_id=call_id, is_error=failed)


def _message(recording: Recording, role: str, content: str | None, **fields: object) -> Record:
    return {"role": role, "content": content, **fields, "timestamp": recording.timestamp}


def _tool(call: Call) -> tuple[str, Record, str]:
    """The tool's name, its arguments and its output."""
    match call:
        case Read(path, content):
            return "read_file", {"path": path}, content
        case Write(path, content):
            return "write_file", {"path": path, "content": content}, f"Created {path}"
        case Edit(path):
            return (
                "edit_file",
                {"path": path, "old_string": call.old, "new_string": call.new},
                f"Updated {path}",
            )
        case Shell(command, output):
            return "shell", {"command": command}, output or "(no output)"
        case Tool(name, arguments, output):
            return name, dict(arguments), output
