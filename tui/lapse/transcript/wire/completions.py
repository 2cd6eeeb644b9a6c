"""The entries in one chat message, OpenAI- or Anthropic-style."""

from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry, reads_as_failure, result_entry
from lapse.transcript.wire import anthropic

VERSION = 1
"""Of the keys that Lapse adds to plain messages."""
KINDS = {"injected": Kind.INJECTED, "steering": Kind.STEERING, "summary": Kind.SUMMARY, "system": Kind.SYSTEM}
FLAGS = ("mid_turn", "opaque", "refused", "cleared")
ROLES = {
    "system": "system", "developer": "developer", "user": "user", "human": "user",
    "assistant": "assistant", "ai": "assistant", "model": "assistant", "tool": "tool", "function": "tool",
}  # fmt: skip


def role_of(message: Record) -> str:
    return ROLES.get(fields.text(message.get("role")).lower(), "")


def entries_in(message: Record) -> list[Entry]:
    role, content = role_of(message), message.get("content")
    kind = Kind.SUMMARY if message.get("summary") is True else KINDS.get(fields.text(message.get("kind")))
    if not role:
        return []
    if kind or role in ("system", "developer"):
        name = fields.text(message.get("label"))
        entries = [Entry(kind or Kind.SYSTEM, fields.content_text(content), role=role, name=name)]
    elif role == "assistant":
        return _answer(message)
    elif role == "tool":
        entries = [_result(message)]
    else:
        entries = anthropic.entries_in_content(content, lambda text: Entry(Kind.PROMPT, text))
    for entry in entries:
        entry.said = fields.text(message.get("said")) or entry.said
        for flag in FLAGS:
            if message.get(flag) is True:
                setattr(entry, flag, True)
    return entries


def input_tokens(usage: Record) -> int:
    """OpenAI's count includes cached tokens. Anthropic's are added to its count."""
    return fields.count(usage.get("prompt_tokens")) or anthropic.input_tokens(usage)


def _answer(message: Record) -> list[Entry]:
    thought = fields.first_text(message, ("reasoning_content", "reasoning"))
    entries = [Entry(Kind.REASONING, thought)] if thought else []
    calls = fields.mappings(message.get("tool_calls")) or fields.mappings([message.get("function_call")])
    if (content := message.get("content") or message.get("refusal")) or not (calls or entries):
        entries += anthropic.entries_in_content(content, anthropic.reply_entry)
    for call in calls:
        function = fields.mapping(call.get("function") or call.get("custom")) or call
        name = fields.text(function.get("name"))
        arguments = function.get("arguments", function.get("input", function.get("args")))
        entries.append(call_entry(name, fields.text(call.get("id", name)), arguments))
    return entries


def _result(message: Record) -> Entry:
    output, flagged = fields.content_text(message.get("content")), message.get("is_error")
    failed = flagged if isinstance(flagged, bool) else reads_as_failure(output)
    return result_entry(fields.first_text(message, ("tool_call_id", "name")), output, failed=failed)
