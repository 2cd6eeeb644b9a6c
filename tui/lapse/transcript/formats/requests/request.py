"""One line of a request log, whichever API it is for: its preamble, its messages and its answer."""

import re
from functools import cached_property
from typing import Any

from lapse.transcript import fields
from lapse.transcript.dialect import thread_named_in
from lapse.transcript.entry import Place
from lapse.transcript.formats.requests.provider import from_last_compaction
from lapse.transcript.formats.requests.recorded import MARK
from lapse.transcript.jsonl import Record, decode_object
from lapse.transcript.usage import Usage
from lapse.transcript.wire.completions import input_tokens
from lapse.transcript.wire.usage import usage_in

_HISTORY_KEYS = ("messages", "contents", "input")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_BODY_KEYS = ("body", "request")
_MOST_WRAPPERS = 3
_SESSION = re.compile(rf"(?:^|session\D{{0,8}}?)({fields.UUID})")
# Other logs have a list of messages too, but theirs carry no role, or come with these keys.
_FOREIGN_KEYS = ("sessionId", "info")


class Request:
    """The preamble and the answer are given as messages too, so that one function reads all three."""

    def __init__(self, record: Record, answered_at: Place | None = None) -> None:
        self.answered_at = answered_at
        """Where the answer stands, if that is not on the request's own line."""
        self.body = _body_of(record)
        self.wrapper = {} if self.body is record and MARK not in record else record
        self.response = _object(self.wrapper.get("response"))
        self.response = _object(self.response.get("body")) or self.response

        sent = next((self.body[key] for key in _HISTORY_KEYS if self.body.get(key)), None)
        messages = [{"role": "user", "content": sent}] if isinstance(sent, str) else fields.mappings(sent)
        opening = next((n for n, message in enumerate(messages) if not _instructs(message)), len(messages))
        self.messages = from_last_compaction(messages[opening:]) or messages[opening:]
        self.first_index = len(messages) - len(self.messages)
        self.system = [_system_message(self.body[key]) for key in _SYSTEM_KEYS if self.body.get(key)]
        self.system += [_system_message(m.get("content")) for m in messages[:opening] if "tools" not in m]
        offers = [self.body.get("tools"), self.body.get("functions")]
        offers += [message.get("tools") for message in messages[:opening]]
        self.tools = [
            tool
            for offer in offers
            for tool in fields.mappings(offer)
            if any(tool.values()) or _is_built_in(tool)
        ]

    @property
    def is_api_request(self) -> bool:
        """Or any line of the recorder's, whose log must open before it holds a request."""
        if MARK in self.wrapper:
            return True
        has_roles = any("role" in message or "parts" in message for message in self.messages)
        return (has_roles or bool(self.continues)) and not any(key in self.body for key in _FOREIGN_KEYS)

    @cached_property
    def preamble(self) -> list[Record]:
        if not self.tools:
            return list(self.system)
        return [*self.system, {"type": "additional_tools", "tools": self.tools}]

    @cached_property
    def answer(self) -> list[Record]:
        """Empty where the log holds only requests."""
        answer = _native_answer(self.response) or _outlined_answer(self.wrapper.get("reply"))
        return from_last_compaction(answer) or answer

    @cached_property
    def pieces(self) -> list[Record]:
        return [*self.preamble, *self.messages, *self.answer]

    @property
    def label(self) -> str:
        """What the logger says this request is for."""
        return fields.text(self.wrapper.get("kind"))

    @property
    def thread(self) -> str:
        headers = fields.mapping(self.wrapper.get("headers"))
        return fields.text(self.wrapper.get("thread")) or thread_named_in(headers)

    @cached_property
    def session(self) -> str:
        """The agent's own id for its session, where it sends one. A fork gets a new one."""
        sent = self.body.get("prompt_cache_key") or fields.mapping(self.body.get("metadata")).get("user_id")
        found = _SESSION.search(fields.text(sent))
        return found[1] if found else ""

    @property
    def path(self) -> str:
        return fields.first_text(self.wrapper, ("path", "url")).partition("?")[0]

    @property
    def status(self) -> int:
        return fields.count(self.wrapper.get("status")) or fields.count(self.wrapper.get("status_code"))

    @property
    def failed(self) -> bool:
        """A stream that broke after the model began to speak is still an answer."""
        broke = self.wrapper.get("error") or self.wrapper.get("aborted") or self.response.get("error")
        return self.status >= 400 or (bool(broke) and not self.answer)

    @property
    def error(self) -> str:
        """The provider's words on a request that failed."""
        error = self.response.get("error") or self.wrapper.get("error") or self.wrapper.get("response")
        return fields.text(error) or fields.text(fields.mapping(error).get("message"))

    @property
    def surely_answered(self) -> bool:
        return bool(self.answer or self.tokens)

    @property
    def continues(self) -> str:
        """The id of the response or conversation whose context the provider puts before these messages."""
        return fields.text(self.body.get("previous_response_id")) or self.conversation

    @property
    def conversation(self) -> str:
        """The id of a conversation that the provider stores."""
        named = self.body.get("conversation")
        return fields.text(named.get("id") if isinstance(named, dict) else named)

    @property
    def response_id(self) -> str:
        return fields.text(self.wrapper.get("response_id") or self.response.get("id"))

    @property
    def time(self) -> str:
        return fields.time(self.wrapper.get("t") or self.wrapper.get("timestamp"))

    @property
    def model(self) -> str:
        return fields.text(self.body.get("model")) or self.path.partition("/models/")[2].partition(":")[0]

    @property
    def _counts(self) -> Record:
        return fields.mapping(
            self.wrapper.get("usage") or self.response.get("usage") or self.response.get("usageMetadata")
        )

    @property
    def usage(self) -> Usage:
        return usage_in(self._counts)

    @property
    def tier(self) -> str:
        return fields.text(self._counts.get("speed") or self.response.get("service_tier"))

    @property
    def tokens(self) -> int:
        usage = self._counts
        return input_tokens(usage) or fields.count(usage.get("promptTokenCount", usage.get("prompt")))

    @property
    def stop(self) -> str:
        if self.wrapper.get("aborted"):
            return "aborted"
        keys = ("stop_reason", "finish_reason", "finishReason")
        return fields.first_text(_first_choice(self.response) or self.response, keys)


def _body_of(record: Record) -> Record:
    body = record
    for _ in range(_MOST_WRAPPERS):
        inner = next((found for key in _BODY_KEYS if (found := _object(body.get(key)))), None)
        if inner is None:
            break
        body = inner
    return body


def _object(value: object) -> Record:
    """Proxies often log a body as a string of JSON."""
    return fields.mapping(decode_object(value) if isinstance(value, str) else value)


def _instructs(message: Record) -> bool:
    return message.get("role") in ("system", "developer") or message.get("type") == "additional_tools"


def _is_built_in(tool: Record) -> bool:
    """Google's API names a tool of its own by a key with an empty object. An empty list declares none."""
    return {} in tool.values()


def _system_message(content: object) -> Record:
    parts = content.get("parts", content) if isinstance(content, dict) else content
    return {"role": "system", "content": parts}


def _first_choice(response: Record) -> Record:
    return next(iter(fields.mappings(response.get("choices") or response.get("candidates"))), {})


def _native_answer(response: Record) -> list[Record]:
    choice = _first_choice(response)
    if message := fields.mapping(choice.get("message")):
        return [message | {"role": "assistant"}]
    if content := fields.mapping(choice.get("content")):
        return [content | {"role": "model"}]
    if response.get("content"):
        return [{"role": "assistant", "content": response["content"]}]
    return fields.mappings(response.get("output"))


def _outlined_answer(reply: object) -> list[Record]:
    """A logger that keeps no response may still note its text and calls."""
    if isinstance(reply, list):
        blocks = [block for step in reply if (block := _outlined_block(step))]
    else:
        outline = {"text": reply} if isinstance(reply, str) else fields.mapping(reply)
        blocks = [{"type": "text", "text": outline["text"]}] if outline.get("text") else []
        blocks += [
            {"type": "tool_use", **dict(zip(("id", "name", "input"), fields.items(call), strict=False))}
            for call in fields.items(outline.get("calls"))
        ]
    return [{"role": "assistant", "content": blocks}] if blocks else []


def _outlined_block(step: Any) -> Record:
    match step:
        case ["think", text]:
            return {"type": "thinking", "thinking": text, "signature": "(not logged)"}
        case ["text", text]:
            return {"type": "text", "text": text}
        case ["tool" | "custom", name, arguments, *_]:
            return {"type": "tool_use", "name": name, "input": arguments}
    return {}
