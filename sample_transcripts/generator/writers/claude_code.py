"""Records a script as Claude Code 2.1 does: linked rows, one for each content block."""

import json
from collections.abc import Iterator

from ..script import Call, Edit, Instruction, Prompt, Read, Script, Shell, Summary, Tool, Turn, Write
from .recording import MODEL, Record, Recording


def records(script: Script) -> Iterator[Record]:
    session = _Session(script)
    for event in script.events:
        match event:
            case Instruction(text):
                yield session.prompt(text, isMeta=True)
            case Prompt(text):
                yield session.prompt(text)
            case Turn():
                yield from session.turn(event)
            case Summary(text):
                yield from session.compaction(text)


class _Session:
    def __init__(self, script: Script) -> None:
        self._root = script.root
        self._recording = Recording(script, overhead=11_800)
        self._id = self._recording.uuid()
        self._leaf: str | None = None

    def prompt(self, text: str, **fields: object) -> Record:
        self._recording.tell(text)
        return self._row("user", message={"role": "user", "content": text}, **fields)

    def turn(self, turn: Turn) -> Iterator[Record]:
        tools = [_tool(call, self._root) for call in turn.calls]
        uses = [
            {"type": "tool_use", "id": self._recording.id("toolu"), "name": name, "input": arguments}
            for name, arguments, _ in tools
        ]
        sent, cached, written = self._recording.answer(turn.text, *(json.dumps(use["input"]) for use in uses))
        message = {
            "id": self._recording.id("msg"),
            "role": "assistant",
            "model": MODEL,
            "stop_reason": None if turn.aborted else "tool_use" if uses else "end_turn",
            "usage": {
                "input_tokens": 0 if sent == cached else 1,
                "cache_creation_input_tokens": max(sent - cached - 1, 0),
                "cache_read_input_tokens": cached,
                "output_tokens": written,
            },
        }
        if turn.text or not uses:
            yield self._row(
                "assistant", message={**message, "content": [{"type": "text", "text": turn.text}]}
            )
        rows = [self._row("assistant", message={**message, "content": [use]}) for use in uses]
        yield from rows
        for call, use, row, (_, _, output) in zip(turn.calls, uses, rows, tools, strict=True):
            self._recording.run(call, output)
            result: Record = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
            if isinstance(call, Shell):
                result["is_error"] = call.status != 0
            # Each result hangs off its own call, so parallel calls fork the chain.
            yield self._row("user", parentUuid=row["uuid"], message={"role": "user", "content": [result]})

    def compaction(self, summary: str) -> Iterator[Record]:
        metadata = {"trigger": "auto", "preTokens": self._recording.context_tokens}
        self._recording.compact(summary)
        yield self._row(
            "system",
            subtype="compact_boundary",
            parentUuid=None,
            logicalParentUuid=self._leaf,
            compactMetadata=metadata,
        )
        yield self._row("user", isCompactSummary=True, message={"role": "user", "content": summary})

    def _row(self, kind: str, **fields: object) -> Record:
        parent, self._leaf = self._leaf, self._recording.uuid()
        return {
            "type": kind,
            "uuid": self._leaf,
            "parentUuid": parent,
            "sessionId": self._id,
            "isSidechain": False,
            "cwd": self._root,
            "version": "2.1.50",
            "timestamp": self._recording.timestamp,
            **fields,
        }


def _tool(call: Call, root: str) -> tuple[str, Record, str]:
    """The tool's name, its arguments and its output."""
    match call:
        case Read(path, content):
            numbered = (f"{number:6}→{line}" for number, line in enumerate(content.splitlines(), 1))
            return "Read", {"file_path": f"{root}/{path}"}, "\n".join(numbered)
        case Write(path, content):
            return "Write", {"file_path": f"{root}/{path}", "content": content}, f"Created {root}/{path}"
        case Edit(path):
            arguments = {"file_path": f"{root}/{path}", "old_string": call.old, "new_string": call.new}
            return "Edit", arguments, f"Updated {root}/{path}"
        case Shell(command, output, status):
            shown = f"Exit code {status}\n{output}".rstrip() if status else output or "(no output)"
            return "Bash", {"command": command}, shown
        case Tool(name, given, output):
            return name, dict(given), output
