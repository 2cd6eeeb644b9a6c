"""OpenAI's chat completions."""

import json

from tests.agents.events import error


def serves(path):
    return path.endswith("/chat/completions")


def texts(body):
    return [text for message in body["messages"] for text in _texts(message)]


def tools(body):
    return [tool[tool["type"]]["name"] for tool in body.get("tools") or []]


def answer(request, reply):
    if reply.status != 200:
        return error(reply)
    calls = [
        {
            "index": index,
            "id": f"scripted_{request.number}_{index}",
            "type": "function",
            "function": {"name": tool, "arguments": _as_text(arguments)},
        }
        for index, (tool, arguments) in enumerate(reply.calls)
    ]
    delta = {"role": "assistant", "content": reply.text, "tool_calls": calls}
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": 1}
    chunks = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]},
        {"choices": [], "usage": usage},
    ]
    about = {
        "id": f"chat_{request.number}",
        "object": "chat.completion.chunk",
        "model": request.body["model"],
    }
    lines = [*(json.dumps(about | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _texts(message):
    content = message.get("content") or []
    said = [content] if isinstance(content, str) else [part["text"] for part in content]
    calls = (call[call["type"]] for call in message.get("tool_calls") or [])
    return [*said, *(f"{call['name']} {call.get('arguments', call.get('input'))}" for call in calls)]
