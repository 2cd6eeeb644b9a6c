"""Google's Gemini API."""

import json


def serves(path):
    return path.endswith((":generateContent", ":streamGenerateContent"))


def texts(body):
    return [_text(part) for content in body["contents"] for part in content["parts"]]


def tools(body):
    return [
        found["name"] for tool in body.get("tools") or [] for found in tool.get("functionDeclarations", [])
    ]


def answer(request, reply):
    if reply.status != 200:
        error = {"code": reply.status, "message": reply.text or "Scripted error."}
        return "application/json", json.dumps({"error": error})
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": tool, "args": arguments}} for tool, arguments in reply.calls]
    response = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": reply.input_tokens, "totalTokenCount": reply.input_tokens},
        "responseId": f"response_{request.number}",
    }
    if request.path.endswith(":generateContent"):
        return "application/json", json.dumps(response)
    return "text/event-stream", f"data: {json.dumps(response)}\r\n\r\n"


def _text(part):
    if call := part.get("functionCall"):
        return f"{call['name']} {json.dumps(call['args'])}"
    if result := part.get("functionResponse"):
        return "\n".join(map(str, result["response"].values()))
    return part.get("text", "")
