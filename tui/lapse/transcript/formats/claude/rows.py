"""What the model received from one Claude Code row, and who wrote it."""

import re
from typing import Any, TypedDict

from lapse.transcript.entry import INTERRUPT, Entry, Kind
from lapse.transcript.formats import fields
from lapse.transcript.formats.anthropic import entries_in_content, reply_entry
from lapse.transcript.jsonl import Record


class Row(TypedDict, total=False):
    """The keys that matter. Most of a file's bytes are under others, which the model never saw."""

    type: Any
    subtype: Any
    uuid: Any
    parentUuid: Any
    isSidechain: Any
    agentId: Any
    timestamp: Any
    message: Any
    isMeta: Any
    isCompactSummary: Any
    isApiErrorMessage: Any
    origin: Any
    content: Any
    operation: Any
    attachment: Any
    rendered: Any
    compactMetadata: Any
    microcompactMetadata: Any
    summary: Any
    customTitle: Any
    aiTitle: Any


# How the types of rows start that are known to hold nothing for the model.
BOOKKEEPING = (
    "agent-", "api-request", "atis-", "call-", "cost-state", "file-history", "last-prompt", "mode",
    "permission-mode", "pr-link", "tag", "tools-used",
)  # fmt: skip
SLASH_COMMAND = "slash command"

_HARNESS_TAG = re.compile(
    r"\s*<(system-reminder|local-command-[a-z]+|task-notification|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|user-prompt-submit-hook|teammate-message)[\s>]"
)
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
_ANSWERS = ("User has answered your question", "Your questions have been answered")
_ANSWER = re.compile(r'"="(.*?)"(?=, "|\.? |\.?$)', re.DOTALL)


def entries_in(row: Record) -> list[Entry]:
    match row.get("type"):
        case "assistant":
            return entries_in_content(fields.mapping(row.get("message")).get("content"), reply_entry)
        case "user":
            return _user_entries(row)
        case "attachment":
            return _attachment_entries(fields.mapping(row.get("attachment")), row.get("rendered"))
        case "queue-operation":
            return [_typed_mid_turn(fields.content_text(row.get("content")))]
        case "system" if row.get("subtype") == "local_command":
            return [user_text_entry(fields.text(row.get("content")))]
    return []


def user_text_entry(text: str) -> Entry:
    """The user role carries the harness's notes as well as the human's prompts."""
    if tag := _HARNESS_TAG.match(text):
        return Entry(Kind.INJECTED, text, name=tag[1])
    if text.startswith("[Request interrupted by user"):
        return Entry(Kind.INJECTED, text, name=INTERRUPT)
    if text.startswith(("<command-name>", "<command-message>")):
        arguments = _COMMAND_ARGUMENTS.search(text)
        said = arguments[1].strip() if arguments else ""
        return Entry(Kind.PROMPT if said else Kind.INJECTED, text, name=SLASH_COMMAND, said=said)
    return Entry(Kind.PROMPT, text)


def _user_entries(row: Record) -> list[Entry]:
    content = fields.mapping(row.get("message")).get("content")
    if row.get("isCompactSummary"):
        return [Entry(Kind.SUMMARY, fields.content_text(content))]
    from_harness = row.get("isMeta") or fields.mapping(row.get("origin")).get("kind") not in (None, "human")
    entries = entries_in_content(content, _note if from_harness else user_text_entry)
    for entry in entries:
        if entry.kind is Kind.RESULT and entry.text.startswith(_ANSWERS):
            entry.said = "\n".join(_ANSWER.findall(entry.text))
    return entries


def _note(text: str) -> Entry:
    return Entry(Kind.INJECTED, text, name="note")


def _typed_mid_turn(text: str) -> Entry:
    entry = user_text_entry(text)
    if text.startswith('{"task_id"'):
        entry.kind = Kind.INJECTED
    entry.mid_turn = True
    return entry


def _attachment_entries(attachment: Record, rendered: object) -> list[Entry]:
    sort = fields.text(attachment.get("type"))
    shown = "\n".join(fields.content_text(part.get("content")) for part in fields.mappings(rendered))
    if sort == "prompt_snapshot":
        prompt = "\n\n".join(fields.texts(attachment.get("systemPrompt")))
        return [Entry(Kind.SYSTEM, prompt)] if prompt else []
    if sort == "queued_command":
        entry = _typed_mid_turn(fields.content_text(attachment.get("prompt")))
        if shown:
            entry.said = entry.words
        return [entry.with_text(shown) if shown else entry]
    if sort in ("instructions", "nested_memory"):
        files = fields.mappings(attachment.get("files")) or [fields.mapping(attachment.get("content"))]
        text = shown or "\n\n".join(fields.text(file.get("content")) for file in files)
        paths = [fields.text(file.get("path") or attachment.get("path")) for file in files]
        return [Entry(Kind.STEERING, text, name="\n".join(paths))]
    text = shown or _unrendered_text(sort, attachment.get("content"))
    return [Entry(Kind.INJECTED, text, name=sort)] if text else []


def _unrendered_text(sort: str, content: object) -> str:
    """Versions before 2.1.358 log an attachment's data, but not the words that wrapped it."""
    if sort == "file":
        return fields.text(fields.mapping(fields.mapping(content).get("file")).get("content"))
    if sort in ("hook_additional_context", "skill_listing"):
        return fields.content_text(content)
    return ""
