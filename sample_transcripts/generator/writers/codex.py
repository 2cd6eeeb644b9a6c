"""Records a script as a Codex rollout: the model's items, and the events that mirror them."""

import json
from collections import Counter
from collections.abc import Iterator

from ..script import Call, Edit, Instruction, Prompt, Read, Script, Shell, Summary, Tool, Turn, Write
from .recording import MODEL, Record, Recording

_WINDOW = 258_400


def records(script: Script) -> Iterator[Record]:
    rollout = _Rollout(script)
    yield rollout.header()
    for event in script.events:
        match event:
            case Instruction(text):
                yield rollout.tell("developer", text)
            case Prompt(text):
                yield from rollout.prompt(text)
            case Turn(aborted=False):
                yield from rollout.turn(event)
            case Turn() | Summary():
                raise ValueError("the Codex writer records neither compactions nor aborted streams")


class _Rollout:
    def __init__(self, script: Script) -> None:
        self._root = script.root
        self._recording = Recording(script, overhead=7_400)
        self._spent: Counter[str] = Counter()

    def header(self) -> Record:
        return self._line("session_meta", id=self._recording.uuid(), cwd=self._root, cli_version="0.104.0")

    def tell(self, role: str, text: str) -> Record:
        self._recording.tell(text)
        return self._message(role, "input_text", text)

    def prompt(self, text: str) -> Iterator[Record]:
        yield self._line("event_msg", type="task_started", model_context_window=_WINDOW)
        yield self.tell("user", text)
        yield self._line("event_msg", type="user_message", message=text)
        yield self._line("turn_context", cwd=self._root, model=MODEL)

    def turn(self, turn: Turn) -> Iterator[Record]:
        tools = [(self._recording.id("call"), *_tool(call)) for call in turn.calls]
        arguments = (item.get("arguments") or item["input"] for _, item, _ in tools)
        sent, cached, written = self._recording.answer(turn.text, *arguments)
        if turn.text:
            yield self._line("event_msg", type="agent_message", message=turn.text)
            yield self._message("assistant", "output_text", turn.text)
        for call_id, item, _ in tools:
            yield self._line("response_item", **item, call_id=call_id)
        usage = {
            "input_tokens": sent,
            "cached_input_tokens": cached,
            "output_tokens": written,
            "total_tokens": sent + written,
        }
        self._spent.update(usage)
        info = {"total_token_usage": dict(self._spent), "last_token_usage": usage}
        yield self._line("event_msg", type="token_count", info={**info, "model_context_window": _WINDOW})
        for call, (call_id, item, output) in zip(turn.calls, tools, strict=True):
            self._recording.run(call, output)
            yield self._line("response_item", type=f"{item['type']}_output", call_id=call_id, output=output)
        if not tools:
            yield self._line("event_msg", type="task_complete", last_agent_message=turn.text)

    def _message(self, role: str, part: str, text: str) -> Record:
        return self._line("response_item", type="message", role=role, content=[{"type": part, "text": text}])

    def _line(self, kind: str, **payload: object) -> Record:
        return {"timestamp": self._recording.timestamp, "type": kind, "payload": payload}


def _tool(call: Call) -> tuple[Record, str]:
    """The item that makes the call, and its output."""
    match call:
        case Read(path, content):
            return _tool(Shell(f"cat {path}", content))
        case Write(path, content):
            return _patch(f"Add File: {path}", [f"+{line}" for line in content.splitlines()], f"A {path}")
        case Edit(path, hunk):
            return _patch(f"Update File: {path}", ["@@", *hunk], f"M {path}")
        case Shell(command, output, status, seconds):
            header = f"Wall time: {seconds:.4f} seconds\nProcess exited with code {status}\nOutput:\n"
            return _tool(Tool("exec_command", {"cmd": command}, header + output))
        case Tool(name, arguments, output):
            return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}, output


def _patch(header: str, body: list[str], outcome: str) -> tuple[Record, str]:
    patch = "\n".join(["*** Begin Patch", f"*** {header}", *body, "*** End Patch\n"])
    output = {"output": f"Success. Updated the following files:\n{outcome}\n", "metadata": {"exit_code": 0}}
    return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}, json.dumps(output)
