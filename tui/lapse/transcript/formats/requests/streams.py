"""Rebuilds from a streamed reply the response that its API would have sent whole."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lapse.transcript import fields
from lapse.transcript.jsonl import Record, decode

_DATA = re.compile(r"^data: ?(.*)", re.MULTILINE)
_LAST_RESPONSE_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_GROWING_FIELDS = ("content", "refusal", "reasoning", "reasoning_content", "arguments")
# The last two are a compaction's. Their null says that it failed, and so must stay.
_GROWING_BLOCK_FIELDS = ("text", "thinking", "signature", "partial_json", "content", "encrypted_content")


class Rebuilt(NamedTuple):
    response: Record
    finished: bool
    """The model said that it was done. A connection that ends cleanly does not show that."""


def rebuild(reply: str) -> Rebuilt | None:
    """From server-sent events, a JSON array of chunks, or one JSON object. None for anything else."""
    try:
        whole = decode(reply)
    except ValueError:
        whole = list(_events(reply))
    if isinstance(whole, dict):
        return Rebuilt(whole, True)
    events = fields.mappings(whole)
    events = [fields.mapping(e["response"]) if _is_code_assist(e) else e for e in events]
    errors = [event.get("error") or event for event in events if _is_error(event)]
    rebuilt = next(filter(None, (_by_its_api(event, events) for event in events)), None)
    if errors:
        so_far = rebuilt.response if rebuilt else {}
        return Rebuilt(so_far | {"error": errors[-1]}, False)
    return rebuilt


def _events(reply: str) -> Iterator[object]:
    for frame in reply.replace("\r\n", "\n").split("\n\n"):
        with suppress(ValueError):  # A comment, `[DONE]`, or the frame in which the stream broke.
            yield decode("\n".join(_DATA.findall(frame)))


def _is_code_assist(event: Record) -> bool:
    """Google wraps each chunk once more for a user who signed in with an account."""
    return "response" in event and "type" not in event


def _is_error(event: Record) -> bool:
    return event.get("type") == "error" or bool(event.get("error"))


def _by_its_api(event: Record, events: list[Record]) -> Rebuilt | None:
    if event.get("type") == "message_start":
        return _message(events)
    if fields.text(event.get("type")).startswith("response."):
        return _response(events)
    if "choices" in event:
        return _completion(events)
    return _generated_content(events) if "candidates" in event else None


def _message(events: list[Record]) -> Rebuilt:
    message: Record = {}
    blocks: defaultdict[int, Record] = defaultdict(dict)
    for event in events:
        delta, index = fields.mapping(event.get("delta")), fields.count(event.get("index"))
        match event.get("type"):
            case "message_start":
                message |= fields.mapping(event.get("message"))
            case "content_block_start":
                blocks[index] |= fields.mapping(event.get("content_block"))
            case "content_block_delta":
                for key in _GROWING_BLOCK_FIELDS:
                    if isinstance(delta.get(key), str):
                        _extend(blocks[index], key, delta[key])
            case "message_delta":
                counts = {key: n for key, n in fields.mapping(event.get("usage")).items() if n}
                message |= delta | {"usage": fields.mapping(message.get("usage")) | counts}
    for block in blocks.values():
        if arguments := block.pop("partial_json", ""):
            try:
                block["input"] = decode(arguments)
            except ValueError:
                block["input"] = {"partial_json": arguments}
    finished = bool(message.get("stop_reason"))
    content = [block for block in blocks.values() if finished or block.get("text") != ""]
    return Rebuilt(message | {"content": content}, finished)


def _response(events: list[Record]) -> Rebuilt:
    response: Record = {}
    items: defaultdict[int, Record] = defaultdict(dict)
    done = 0  # The index, for a server that gives none.
    for event in events:
        response |= fields.mapping(event.get("response"))
        index, delta = fields.count(event.get("output_index", done)), event.get("delta")
        done += event.get("type") == "response.output_item.done"
        match event.get("type"):
            case "response.output_item.added" | "response.output_item.done":
                items[index] = fields.mapping(event.get("item"))
            case "response.output_text.delta":
                parts = fields.mappings(items[index].get("content")) or [{"type": "output_text"}]
                _extend(parts[-1], "text", delta)
                items[index] = {"type": "message", "role": "assistant", **items[index], "content": parts}
            case "response.function_call_arguments.delta":
                _extend(items[index], "arguments", delta)
            case "response.custom_tool_call_input.delta":
                _extend(items[index], "input", delta)
    finished = any(event.get("type") in _LAST_RESPONSE_EVENTS for event in events)
    begun = [
        item for item in items.values() if item.get("type") not in (None, "message") or item.get("content")
    ]
    return Rebuilt(response | {"output": response.get("output") or begun}, finished)


def _completion(events: list[Record]) -> Rebuilt:
    about: Record = {}
    message: Record = {}
    calls: defaultdict[int, Record] = defaultdict(lambda: {"function": {}})
    reason = None
    for event in events:
        about |= {key: event[key] for key in ("id", "model", "usage") if event.get(key)}
        choice = _first(event.get("choices"))
        reason, delta = choice.get("finish_reason") or reason, fields.mapping(choice.get("delta"))
        _merge(message, delta)
        for position, piece in enumerate(fields.mappings(delta.get("tool_calls"))):
            call = calls[fields.count(piece.get("index", position))]
            _merge(call, piece)
            _merge(call["function"], fields.mapping(piece.get("function")))
    if calls:
        message["tool_calls"] = list(calls.values())
    spoke = message.keys() - {"role"}
    choice = {"message": message if spoke else {}, "finish_reason": reason}
    return Rebuilt(about | {"choices": [choice]}, bool(reason))


def _generated_content(events: list[Record]) -> Rebuilt:
    about: Record = {}
    candidate: Record = {}
    parts: list[Record] = []
    for event in events:
        about |= event
        chunk = _first(event.get("candidates"))
        candidate |= chunk
        for part in fields.mappings(fields.mapping(chunk.get("content")).get("parts")):
            last = parts[-1] if parts else {}
            if "text" in part and "text" in last and part.get("thought") == last.get("thought"):
                _extend(last, "text", part.pop("text"))
                last |= part
            else:
                parts.append(part)
    candidate["content"] = {"role": "model", "parts": parts} if parts else {}
    return Rebuilt(about | {"candidates": [candidate]}, bool(candidate.get("finishReason")))


def _first(alternatives: object) -> Record:
    return next((one for one in fields.mappings(alternatives) if not one.get("index")), {})


def _merge(whole: Record, delta: Record) -> None:
    for key, value in delta.items():
        if value and isinstance(value, str):
            whole[key] = fields.text(whole.get(key)) + value if key in _GROWING_FIELDS else value


def _extend(record: Record, key: str, more: object) -> None:
    record[key] = fields.text(record.get(key)) + fields.text(more)
