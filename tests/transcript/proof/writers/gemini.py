import json
from functools import partial

from tests.transcript.proof.model import Answer, Clear, Prompt, Rewind, Summary, Writer
from tests.transcript.proof.writers import save_lines

HEADER = {"sessionId": "s", "projectHash": "h"}
OPENING = {"id": "opening", "type": "user", "content": [{"text": "<session_context>\n</session_context>"}]}


def write_journal(steps, folder, patches):
    """A journal either patches its list of messages or sets all of it anew."""
    lines, messages, cleared = [HEADER, OPENING], {}, set()

    def new(step):
        messages[step] = _messages(step, f"m{len(lines)}-{len(messages)}", cleared)
        return messages[step]

    def edited(**patch):
        listed = [OPENING, *(message for written in messages.values() for message in written)]
        return {"$patch": patch} if patches else {"$set": {"messages": listed}}

    for step in steps:
        match step:
            case Prompt():
                lines += new(step)
            case Answer():
                reply, *results = new(step)
                lines += [
                    _answer(step, reply["id"], 0),
                    _answer(step, reply["id"], len(step.calls)),
                    *results,
                ]
            case Summary():
                old = [message["id"] for written in messages.values() for message in written]
                messages.clear()
                copies = [message for kept in (step, *step.kept) for message in new(kept)]
                lines += [*(copies if patches else ()), edited(removeIds=old)]
            case Rewind():
                lines.append({"$rewindTo": messages[step.undone[0]][0]["id"]})
                for undone in step.undone:
                    del messages[undone]
            case Clear():
                cleared.update(step.calls)
                touched = [s for s in messages if isinstance(s, Answer) and set(s.calls) & set(step.calls)]
                for answer in touched:
                    messages[answer][1] = messages[answer][1] | {"content": _results(answer.calls, cleared)}
                lines.append(edited(updates=[messages[answer][1] for answer in touched]))
    return save_lines(lines, folder / "session.jsonl")


def write_document(steps, folder):
    messages = [
        _answer(step, f"m{number}", len(step.calls))
        if isinstance(step, Answer)
        else {"id": f"m{number}", "type": "user", "content": step.text}
        for number, step in enumerate(steps)
    ]
    path = folder / "session.json"
    path.write_text(json.dumps(HEADER | {"messages": messages}, indent=2))
    return path


def _call(call):
    return {"id": call.id, "name": "run_shell_command", "args": {"command": call.command}}


def _results(calls, cleared=()):
    return [
        {"functionResponse": {"id": c.id, "response": {"output": "(masked)" if c in cleared else c.result}}}
        for c in calls
    ]


def _answer(step, message_id, calls_done):
    calls = [_call(call) | {"result": _results([call])} for call in step.calls[:calls_done]]
    answer = {"id": message_id, "type": "gemini", "content": step.text, "tokens": {"input": step.tokens}}
    return answer | {"toolCalls": calls}


def _messages(step, name, cleared):
    """The step as history: parts, with no tokens."""
    text = [{"text": step.text}]
    if isinstance(step, Prompt):
        said = [("user", text)]
    elif isinstance(step, Summary):
        snapshot = [{"text": f"<state_snapshot>{step.text}</state_snapshot>"}]
        said = [("user", snapshot), ("gemini", [{"text": "Noted."}])]
    else:
        said = [("gemini", text + [{"functionCall": _call(call)} for call in step.calls])]
        said += [("user", _results(step.calls, cleared))] if step.calls else []
    return [{"id": f"{name}-{n}", "type": sort, "content": parts} for n, (sort, parts) in enumerate(said)]


WRITERS = [
    Writer("gemini-patches", "gemini", partial(write_journal, patches=True)),
    Writer("gemini-sets", "gemini", partial(write_journal, patches=False)),
    Writer("gemini-document", "gemini", write_document, frozenset({"parallel"})),
]
