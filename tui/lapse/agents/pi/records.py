"""What the model received from one record of a pi session."""

import re
from collections.abc import Iterator
from typing import Any

from lapse.transcript import fields
from lapse.transcript.entry import TOOL_DEFINITIONS, Entry, Kind
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.tools import call_entry, result_entry
from lapse.transcript.usage import Usage

_STEERING_PATH = re.compile(r'<project_instructions path="([^"\n]*)"')


def entries_in(record: Record) -> list[Entry]:
    match record.get("type"):
        case "message":
            return entries_in_message(fields.mapping(record.get("message")))
        case "compaction":
            return [_summary(record), *_system_entries(fields.mapping(record.get("systemMessage")))]
        case "branch_summary" if record.get("summary"):
            return [_summary(record)]
        case "custom_message":
            return [_custom(record)]
    return []


def entries_in_message(message: Record) -> list[Entry]:
    content = message.get("content")
    match message.get("role"):
        case "toolResult":
            call_id, failed = fields.text(message.get("toolCallId")), message.get("isError") is True
            result = result_entry(call_id, fields.content_text(content), failed=failed)
            result.name = fields.text(message.get("toolName"))
            return [result]
        case "assistant":
            return list(_answer(content))
        case "user":
            return [Entry(Kind.PROMPT, fields.content_text(content))]
        case "bashExecution" if not message.get("excludeFromContext"):
            return [Entry(Kind.INJECTED, _command_run(message), name="user command")]
        case "custom" | "hookMessage":  # Version 2 had the second name.
            return [_custom(message)]
        case "system":
            return _system_entries(message)
    return []


def system_sections(message: Record) -> dict[str, str]:
    """The texts of a system message by name. An empty one takes that section away."""
    sections = {name: fields.text(text) for name, text in fields.mapping(message.get("sections")).items()}
    if text := fields.content_text(message.get("content")):
        sections = {f"text {hash(text)}": text} | sections
    for tool in fields.mappings(message.get("toolsRemoved")):
        sections[f"tool {fields.text(tool.get('name'))}"] = ""
    for tool in fields.mappings(message.get("toolsAdded")):
        sections[f"tool {fields.text(tool.get('name'))}"] = encode(tool)
    return sections


def usage_in(message: Record) -> Usage:
    usage = fields.mapping(message.get("usage"))
    return Usage(*(fields.count(usage.get(key)) for key in ("input", "cacheRead", "cacheWrite", "output")))


def _system_entries(message: Record) -> list[Entry]:
    """One entry for each of `system_sections`, in its order."""
    return [_section_entry(name, text) for name, text in system_sections(message).items()]


def _section_entry(name: str, text: str) -> Entry:
    if name == "project_context":
        return Entry(Kind.STEERING, text, role="system", name="\n".join(_STEERING_PATH.findall(text)))
    if name.startswith("tool "):
        return Entry(Kind.SYSTEM, text, name=TOOL_DEFINITIONS)
    return Entry(Kind.SYSTEM, text)


def _answer(content: object) -> Iterator[Entry]:
    blocks: list[Any] = content if isinstance(content, list) else [content]
    for block in blocks:
        sort = fields.mapping(block).get("type")
        if sort == "toolCall":
            name, call_id = fields.text(block.get("name")), fields.text(block.get("id"))
            yield call_entry(name, call_id, block.get("arguments"))
        elif sort == "thinking":
            yield Entry(Kind.REASONING, fields.text(block.get("thinking")))
        elif text := fields.part_text(block):
            yield Entry(Kind.REPLY, text)


def _summary(record: Record) -> Entry:
    summary = record.get("summary")
    if not isinstance(summary, str):
        return Entry(Kind.SUMMARY, "(a summary that the log lacks)", opaque=True)
    return Entry(Kind.SUMMARY, f"<summary>\n{summary}\n</summary>")


def _custom(message: Record) -> Entry:
    text = fields.content_text(message.get("content"))
    return Entry(Kind.INJECTED, text, name=fields.text(message.get("customType")) or "extension")


def _command_run(message: Record) -> str:
    """A command that the user ran, laid out as pi sends it."""
    output = fields.text(message.get("output"))
    text = f"Ran `{fields.text(message.get('command'))}`\n"
    text += f"```\n{output}\n```" if output else "(no output)"
    if message.get("cancelled"):
        text += "\n\n(command cancelled)"
    elif code := fields.count(message.get("exitCode")):
        text += f"\n\nCommand exited with code {code}"
    return text
