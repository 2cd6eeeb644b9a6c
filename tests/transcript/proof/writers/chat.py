import json

from lapse.transcript.formats.chat.writer import ChatWriter
from lapse.transcript.loading import load
from tests.transcript.proof.model import FEATURES, Answer, Prompt, Writer
from tests.transcript.proof.writers import claude, save_lines


def messages(steps):
    for step in steps:
        if isinstance(step, Prompt):
            yield {"role": "user", "content": step.text}
        elif isinstance(step, Answer):
            calls = [
                {
                    "id": call.id,
                    "function": {"name": "bash", "arguments": json.dumps({"command": call.command})},
                }
                for call in step.calls
            ]
            usage = {"prompt_tokens": step.tokens}
            yield {"role": "assistant", "content": step.text, "tool_calls": calls, "usage": usage}
            yield from (
                {"role": "tool", "tool_call_id": call.id, "content": call.result} for call in step.calls
            )
        else:
            yield {
                "role": "user",
                "content": step.text,
                "summary": True,
                "keep": len(list(messages(step.kept))),
            }


def write(steps, folder):
    return save_lines(messages(steps), folder / "chat.jsonl")


def write_array(steps, folder):
    (folder / "chat.json").write_text(json.dumps(list(messages(steps)), indent=2))
    return folder / "chat.json"


def write_export(steps, folder):
    thread, writer = load(claude.write(steps, folder)).main, ChatWriter()
    for turn in thread.turns:
        writer.turn(
            turn.context, turn.entries, turn, [c for c in thread.compactions if c.turn == turn.number]
        )
    return save_lines(writer.records, folder / "export.jsonl")


WRITERS = [
    Writer("chat", "chat", write, FEATURES - {"rewind", "clear"}),
    Writer("chat-array", "chat", write_array, FEATURES - {"rewind", "clear"}),
    Writer("export", "chat", write_export),
]
