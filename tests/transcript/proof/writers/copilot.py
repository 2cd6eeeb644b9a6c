from tests.transcript.proof.model import Answer, Prompt, Writer
from tests.transcript.proof.writers import save_lines


def write(steps, folder):
    events = []

    def add(event_type, **data):
        events.append({"type": event_type, "data": data, "id": f"e{len(events)}", "timestamp": "2026-05-04"})

    add("session.start", sessionId="s", context={"cwd": "/srv/shop"})
    for step in steps:
        match step:
            case Prompt():
                add("user.message", content=step.text, transformedContent=f"<time>Noon</time>\n\n{step.text}")
            case Answer():
                add("session.usage_record", usage={"inputTokens": step.tokens})
                calls = [
                    {"toolCallId": call.id, "name": "bash", "arguments": {"command": call.command}}
                    for call in step.calls
                ]
                add("assistant.message", content=step.text, toolRequests=calls, model="usual")
                for call in step.calls:
                    add("tool.execution_complete", toolCallId=call.id, result={"content": call.result})
    return save_lines(events, folder / "events.jsonl")


# Its summary keeps every prompt, which the reference model does not know of.
WRITERS = [Writer("copilot", "copilot", write, frozenset({"parallel"}))]
