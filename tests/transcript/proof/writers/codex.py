import json

from tests.transcript.proof.model import FEATURES, Answer, Prompt, Rewind, Summary, Writer
from tests.transcript.proof.writers import save_lines


def write(steps, folder):
    lines = [("session_meta", {"id": "t", "cwd": "/srv/shop"})]
    for step in steps:
        match step:
            case Prompt():
                lines += [("event_msg", {"type": "task_started"}), ("response_item", *_items(step))]
            case Answer():
                items = [("response_item", item) for item in _items(step)]
                usage = ("token_usage_record", {"usage": {"input_tokens": step.tokens}})
                lines += [*items[: 1 + len(step.calls)], usage, *items[1 + len(step.calls) :]]
            case Summary():
                recap = _message("user", step.text)
                recap["internal_chat_message_metadata_passthrough"] = {
                    "content_item_kinds": ["compaction.summary"]
                }
                history = [recap, *(item for kept in step.kept for item in _items(kept))]
                lines += [
                    ("response_item", _message("assistant", step.text)),
                    ("token_usage_record", {"usage": {"input_tokens": 77}}),
                    ("compacted", {"message": step.text, "replacement_history": history}),
                ]
            case Rewind():
                exchanges = sum(isinstance(undone, Prompt) for undone in step.undone)
                lines.append(("event_msg", {"type": "thread_rolled_back", "num_turns": exchanges}))
    return save_lines(
        ({"type": sort, "payload": payload} for sort, payload in lines), folder / "rollout.jsonl"
    )


def _message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def _items(step):
    if isinstance(step, Prompt):
        return [_message("user", step.text)]
    calls = [
        {
            "type": "function_call",
            "name": "exec_command",
            "call_id": c.id,
            "arguments": json.dumps({"cmd": c.command}),
        }
        for c in step.calls
    ]
    results = [{"type": "function_call_output", "call_id": c.id, "output": c.result} for c in step.calls]
    return [_message("assistant", step.text), *calls, *results]


WRITERS = [Writer("codex", "codex", write, FEATURES - {"clear"})]
