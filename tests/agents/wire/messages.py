"""Anthropic's Messages API."""

import json

from tests.agents.events import error, stream


def serves(path):
    return path.endswith("/v1/messages")


def texts(body):
    return [text for message in body["messages"] for text in _texts(message["content"])]


def tools(body):
    return [tool["name"] for tool in body.get("tools", [])]


def answer(request, reply):
    if reply.status != 200:
        return error(reply)
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] * bool(reply.text)
    for position, (name, arguments) in enumerate(reply.calls):
        call = {"type": "tool_use", "id": f"scripted_{request.number}_{position}", "name": name, "input": {}}
        blocks.append((call, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    about = {"id": f"msg_scripted_{request.number}", "type": "message", "model": request.body["model"]}
    events = [("message_start", {"message": about | {"role": "assistant", "content": [], "usage": usage}})]
    for index, (block, delta) in enumerate(blocks):
        events += [
            ("content_block_start", {"index": index, "content_block": block}),
            ("content_block_delta", {"index": index, "delta": delta}),
            ("content_block_stop", {"index": index}),
        ]
    ending = {"delta": {"stop_reason": "tool_use" if reply.calls else "end_turn"}, "usage": usage}
    return stream([*events, ("message_delta", ending), ("message_stop", {})])


def _texts(content):
    if isinstance(content, str):
        return [content]
    if isinstance(content, list):
        return [text for block in content for text in _texts(block)]
    if content["type"] == "tool_use":
        return [f"{content['name']} {json.dumps(content['input'])}"]
    return _texts(content.get("text") or content.get("content") or [])
