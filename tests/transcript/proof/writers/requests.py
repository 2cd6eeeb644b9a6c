import json
from functools import partial

from tests.transcript.proof.model import Answer, Reference, Summary, Writer
from tests.transcript.proof.writers import save_lines

SYSTEM = "You fix bugs."
TOOLS = [{"name": "bash"}]


class Anthropic:
    def body(self, messages):
        return {"system": SYSTEM, "tools": TOOLS, "messages": messages}

    def user(self, text):
        return {"role": "user", "content": text}

    def answer(self, step):
        calls = [
            {"type": "tool_use", "id": c.id, "name": "bash", "input": {"command": c.command}}
            for c in step.calls
        ]
        return [{"role": "assistant", "content": [{"type": "text", "text": step.text}, *calls]}]

    def results(self, outputs):
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in outputs]
        return [{"role": "user", "content": blocks}]

    def response(self, step):
        return self.answer(step)[0] | {
            "usage": {"input_tokens": 7, "cache_read_input_tokens": step.tokens - 7}
        }


class Chat(Anthropic):
    def body(self, messages):
        return {"tools": TOOLS, "messages": [{"role": "system", "content": SYSTEM}, *messages]}

    def answer(self, step):
        calls = [{"id": call.id, "function": function(call)} for call in step.calls]
        return [{"role": "assistant", "content": step.text, "tool_calls": calls}]

    def results(self, outputs):
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in outputs]

    def response(self, step):
        return {"choices": [{"message": self.answer(step)[0]}], "usage": {"prompt_tokens": step.tokens}}


class Responses(Anthropic):
    def body(self, messages):
        return {"instructions": SYSTEM, "tools": TOOLS, "input": messages}

    def answer(self, step):
        reply = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": step.text}],
        }
        return [
            reply,
            *({"type": "function_call", "call_id": call.id, **function(call)} for call in step.calls),
        ]

    def results(self, outputs):
        return [
            {"type": "function_call_output", "call_id": call.id, "output": text} for call, text in outputs
        ]

    def response(self, step):
        return {"output": self.answer(step), "usage": {"input_tokens": step.tokens}}


class Gemini:
    def body(self, messages):
        system = {"parts": [{"text": SYSTEM}]}
        return {"systemInstruction": system, "tools": [{"functionDeclarations": TOOLS}], "contents": messages}

    def user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def answer(self, step):
        calls = [{"functionCall": {"name": "bash", "args": {"command": call.command}}} for call in step.calls]
        return [{"role": "model", "parts": [{"text": step.text}, *calls]}]

    def results(self, outputs):
        parts = [{"functionResponse": {"name": "bash", "response": {"output": text}}} for _, text in outputs]
        return [{"role": "user", "parts": parts}]

    def response(self, step):
        return {
            "candidates": [{"content": self.answer(step)[0]}],
            "usageMetadata": {"promptTokenCount": step.tokens},
        }


def function(call):
    return {"name": "bash", "arguments": json.dumps({"command": call.command})}


def messages(api, reference):
    for step in reference.context:
        if not isinstance(step, Answer):
            yield api.user(f"Summary: {step.text}" if isinstance(step, Summary) else step.text)
            continue
        yield from api.answer(step)
        if step.calls:
            yield from api.results(
                [(c, "[gone]" if c in reference.cleared else c.result) for c in step.calls]
            )


def write(api, with_responses, steps, folder):
    reference, records = Reference(), []
    for step in steps:
        if isinstance(step, Answer):
            outcome = (
                {"response": api.response(step)} if with_responses else {"usage": {"prompt": step.tokens}}
            )
            records.append({"body": api.body(list(messages(api, reference)))} | outcome)
        reference.apply(step)
    return save_lines(records, folder / "requests.jsonl")


def write_recording(steps, folder):
    """As `lapse record` does: a heading, and two lines for each request."""
    path, lines = write(Anthropic(), True, steps, folder), [{}]
    for number, record in enumerate(map(json.loads, path.read_text().splitlines())):
        lines.append({"sent": f"r{number}", "method": "POST", "path": "/v1/messages", "body": record["body"]})
        lines.append({"ended": f"r{number}", "status": 200, "response": record["response"]})
    return save_lines([{"lapse_record": 1} | line for line in lines], path)


WRITERS = [
    Writer(f"requests-{api.__name__.lower()}{suffix}", "requests", partial(write, api(), not suffix))
    for api in (Anthropic, Chat, Responses, Gemini)
    for suffix in ("", "-without-responses")
] + [Writer("requests-recorded", "requests", write_recording)]
