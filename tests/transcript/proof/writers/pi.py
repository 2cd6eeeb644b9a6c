from functools import partial

from tests.transcript.proof.model import FEATURES, Answer, Clear, Prompt, Rewind, Summary, Writer
from tests.transcript.proof.writers import save_lines


def write(steps, folder, version):
    records = [{"type": "session", "id": "s", "cwd": "/srv/shop", "version": version}]
    first, last, leaf = {}, {}, None

    def add(owner, sort, **record):
        nonlocal leaf
        first.setdefault(owner, len(records))
        links = {"id": f"e{len(records)}", "parentId": leaf} if version > 1 else {}
        leaf = last[owner] = links.get("id")
        records.append({"type": sort, "timestamp": "2026-05-04T10:00:00Z"} | links | record)

    for step in steps:
        match step:
            case Prompt():
                add(step, "message", message={"role": "user", "content": step.text})
            case Answer():
                add(step, "message", message=_answer(step))
                for call in step.calls:
                    result = {"role": "toolResult", "toolCallId": call.id, "content": _text(call.result)}
                    add(call, "message", message=result)
            case Summary():
                if not step.kept:
                    add(step, "thinking_level_change")
                index = first[step.kept[0] if step.kept else step]
                cut = {"firstKeptEntryId": f"e{index}"} if version > 1 else {"firstKeptEntryIndex": index}
                add(step, "compaction", summary=step.text, **cut)
            case Rewind():
                leaf = last[step.to]
            case Clear():
                for call in step.calls:
                    add(step, "context_edit", targetId=last[call], replacement={"content": _text("(gone)")})
    return save_lines(records, folder / "session.jsonl")


def _text(text):
    return [{"type": "text", "text": text}]


def _answer(step):
    calls = [
        {"type": "toolCall", "id": call.id, "name": "bash", "arguments": {"command": call.command}}
        for call in step.calls
    ]
    usage = {"input": step.tokens - 300, "cacheRead": 200, "cacheWrite": 100, "output": 9}
    return {"role": "assistant", "content": _text(step.text) + calls, "usage": usage}


WRITERS = [
    Writer("pi-1", "pi", partial(write, version=1), FEATURES - {"rewind", "clear"}),
    Writer("pi-3", "pi", partial(write, version=3)),
]
