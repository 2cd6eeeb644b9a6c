"""The framing that Anthropic's and OpenAI's streams share."""

import json

ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


def stream(events):
    frames = (f"event: {sort}\ndata: {json.dumps({'type': sort} | data)}\n\n" for sort, data in events)
    return "text/event-stream", "".join(frames)


def error(reply):
    detail = {"type": ERROR_TYPES.get(reply.status, "api_error"), "message": reply.text or "Scripted error."}
    return "application/json", json.dumps({"type": "error", "error": detail})
