"""What the model received from one Claude Code row, and who wrote it."""

import re
from typing import Any, TypedDict

from lapse.agents.claude.dialect import user_text_entry
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.wire.anthropic import entries_in_content, reply_entry


class RowKeys(TypedDict, total=False):
    """The keys that matter. Most of a file's bytes are under others, which the model never saw."""

    type: Any
    subtype: Any
    uuid: Any
    parentUuid: Any
    logicalParentUuid: Any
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
    "agent-", "api-request", "atis-", "bridge-session", "call-", "cost-state", "file-history", "last-prompt",
    "mode", "permission-mode", "pr-link", "tag", "tools-used", "worktree-state",
)  # fmt: skip
# The keys that lead to the text of each sort of attachment. A list on the way stands for all its items.
_TEXT_IN_ATTACHMENT = {
    "file": ("content", "file", "content"),
    "edited_text_file": ("snippet",),
    "selected_lines_in_ide": ("content",),
    "plan_file_reference": ("planContent",),
    "relevant_memories": ("memories", "content"),
    "skill_listing": ("content",),
    "invoked_skills": ("skills", "content"),
    "agent_listing_delta": ("addedLines",),
    "mcp_instructions_delta": ("addedBlocks",),
    "hook_success": ("content",),
    "hook_additional_context": ("content",),
    "hook_blocking_error": ("blockingError", "blockingError"),
}
OPENING_HOOKS = ("SessionStart", "UserPromptSubmit")
"""Only these hooks' plain output goes to the model."""
_TRIGGERS = {"auto": "automatic", "manual": "manual"}
_ANSWERS = ("User has answered your question", "Your questions have been answered")
_ANSWER = re.compile(r'"="(.*?)"(?=, "|\.? |\.?$)', re.DOTALL)
# The harness words this refusal of a question itself. Only the answers in it are the user's.
_WISH_TO_CLARIFY = "The user wants to clarify"
_ANSWER_SO_FAR = re.compile(r"^ +Answer: (.+)", re.MULTILINE)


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


def trigger_in(compaction: Record) -> str:
    return _TRIGGERS.get(fields.text(compaction.get("trigger")), "")


def _user_entries(row: Record) -> list[Entry]:
    content = fields.mapping(row.get("message")).get("content")
    if row.get("isCompactSummary"):
        return [Entry(Kind.SUMMARY, fields.content_text(content))]
    from_harness = row.get("isMeta") or fields.mapping(row.get("origin")).get("kind") not in (None, "human")
    entries = entries_in_content(content, _note if from_harness else user_text_entry)
    for entry in entries:
        if entry.kind is Kind.RESULT and entry.text.startswith(_ANSWERS):
            entry.said = "\n".join(_ANSWER.findall(entry.text))
        elif entry.said.startswith(_WISH_TO_CLARIFY):
            entry.said = "\n".join(_ANSWER_SO_FAR.findall(entry.said))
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
    text = shown or _unrendered_text(sort, attachment)
    return [Entry(Kind.INJECTED, text, name=sort)] if text else []


def _unrendered_text(sort: str, attachment: Record) -> str:
    """Versions before 2.1.358 log an attachment's data, but not the words that wrapped it."""
    if sort not in _TEXT_IN_ATTACHMENT:
        return ""
    if sort == "hook_success" and attachment.get("hookEvent") not in OPENING_HOOKS:
        return ""
    values: list[object] = [attachment]
    for key in _TEXT_IN_ATTACHMENT[sort]:
        found = [fields.mapping(value).get(key) for value in values]
        values = [item for each in found for item in (each if isinstance(each, list) else [each])]
    return "\n".join(filter(None, map(fields.part_text, values)))
