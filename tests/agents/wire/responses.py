"""OpenAI's Responses API."""

import json

from tests.agents.events import error, stream


def serves(path):
    return path.endswith("/responses")


def texts(body):
    return [text for item in body["input"] for text in _texts(item)]


def tools(body):
    """Some models are given their tools as an item of the input. A namespace's are named `namespace.tool`."""
    added = [
        tool for item in body["input"] if item.get("type") == "additional_tools" for tool in item["tools"]
    ]
    return [name for tool in [*(body.get("tools") or []), *added] for name in _names(tool)]


def answer(request, reply):
    if reply.status != 200:
        return error(reply)
    items = [_call(f"scripted_{request.number}_{n}", *call) for n, call in enumerate(reply.calls)]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text}]
        items.insert(0, {"type": "message", "role": "assistant", "content": content})
    response = {"id": f"resp_{request.number}"}
    events = [("response.created", {"response": response})]
    for index, item in enumerate(items):
        placed = {"output_index": index, "item": item | {"id": f"item_{request.number}_{index}"}}
        events += [("response.output_item.added", placed), ("response.output_item.done", placed)]
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1, "total_tokens": reply.input_tokens + 1}
    return stream([*events, ("response.completed", {"response": response | {"usage": usage}})])


def _call(call_id, tool, arguments):
    namespace, _, name = tool.rpartition(".")
    call = {"call_id": call_id, "name": name} | ({"namespace": namespace} if namespace else {})
    if isinstance(arguments, str):
        return call | {"type": "custom_tool_call", "input": arguments, "status": "completed"}
    return call | {"type": "function_call", "arguments": json.dumps(arguments)}


def _names(tool):
    if tool["type"] == "namespace":
        return [f"{tool['name']}.{inner['name']}" for inner in tool["tools"]]
    return [tool.get("name", tool["type"])]


def _texts(item):
    if item.get("type") in ("function_call", "custom_tool_call"):
        return [f"{item['name']} {item.get('arguments', item.get('input'))}"]
    content = item.get("content") or item.get("output") or item.get("encrypted_content") or []
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]
