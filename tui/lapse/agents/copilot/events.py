"""What the model received from one event of a Copilot CLI log."""

import re
from typing import Any, TypedDict

from lapse.agents.copilot.dialect import note_name
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry, result_entry
from lapse.transcript.usage import Usage

# A file that applies to every path is quoted with no tags, and ends where the next section starts.
_STEERING_FILE = re.compile(
    r"^(<custom_instruction>\n.*?^</custom_instruction>"
    r"|---\r?\n(?:\w[^\n]*\n){0,9}applyTo:.*?"
    r"(?=^<system_notifications>|^Here is a list of instruction files))",
    re.MULTILINE | re.DOTALL,
)
_EXIT_CODE = re.compile(r"^<[^<>\n]*with exit code (-?\d+)>$", re.MULTILINE)
_NO_SUCH_TOOL = re.compile(r"Tool '[^']*' does not exist")
_TYPED_INTO_A_RESULT = re.compile(
    r"(?:User (?:responded|selected):|The user rejected this tool call\. User feedback:"
    r"|Plan not approved\. User feedback:)\s*(.+?)\s*(?:\n\nPlease update the plan|\n\nTool \"|\Z)",
    re.DOTALL,
)
# Of the other hooks, the text is part of a prompt or a result, or is not logged.
_HOOKS_WITH_A_MESSAGE = ("sessionStart", "postToolUseFailure")

# Hooks and tools log their input again, which is most of a file. The decoder skips what is not named here.
_DATA_KEYS = """
    apiCallId arguments attachments chunkIndex compactionTokensUsed content context copilotVersion delivery
    error hookType isAutopilotContinuation isUserRequested kind message model name newModel operation output
    outputTokens parentToolCallId postTruncationMessagesLength prefix reasoningText result role selectedModel
    sessionId shellExecution source success suffix summaryContent title tokenLimit toolCallId toolRequests
    transformedContent trigger usage
"""
_Data = TypedDict("_Data", dict.fromkeys(_DATA_KEYS.split(), Any), total=False)  # type: ignore[misc]


class EventKeys(TypedDict, total=False):
    type: Any
    data: _Data
    agentId: Any
    timestamp: Any


def entries_in(event: Record) -> list[Entry]:
    data = fields.mapping(event.get("data"))
    content = fields.text(data.get("content"))
    match event.get("type"):
        case "tool.execution_complete":
            return _result(data)
        case "assistant.message":
            return _answer(data)
        case "user.message":
            return _user_message(data, to_subagent=bool(event.get("agentId")))
        case "system.message":
            return _system_prompt(content)
        case "system.notification" if (
            fields.mapping(data.get("kind")).get("type") != "instruction_discovered"
        ):
            return _note(content, "notification")
        case "skill.invoked" | "skill.context_delivered":
            return _note(content, "skill")
        case "session.mode_notice_delivered":
            return _note(content, "mode")
        case "hook.end" if data.get("hookType") in _HOOKS_WITH_A_MESSAGE:
            return _note(fields.text(fields.mapping(data.get("output")).get("additionalContext")), "hook")
        case "session.compaction_complete" if data.get("success") is not False:
            return [_summary(data)]
    return []


def _note(text: str, name: str) -> list[Entry]:
    if not text.strip():
        return []
    return [Entry(Kind.INJECTED, text, name=name)]


def _system_prompt(content: str) -> list[Entry]:
    """Sets the steering files apart from the text around them. The prompt does not say their names."""
    entries = []
    for position, text in enumerate(_STEERING_FILE.split(content)):
        if position % 2:
            entries.append(Entry(Kind.STEERING, text, role="system"))
        elif text.strip():
            entries.append(Entry(Kind.SYSTEM, text))
    return entries


def _user_message(data: Record, *, to_subagent: bool) -> list[Entry]:
    """Sets the typed words apart from what the CLI and its hooks put around them.

    The two fare differently: a compaction keeps the words, and drops the rest.
    """
    typed = fields.text(data.get("content"))
    sent = fields.text(data.get("transformedContent")) or typed
    source = fields.text(data.get("source"))
    is_prompt = source in ("", "user") or (to_subagent and source.startswith("agent-"))
    if not is_prompt or data.get("isAutopilotContinuation"):
        return _note(sent, source.partition("-")[0] or "autopilot")
    attached = "\n".join(map(_attachment_text, fields.mappings(data.get("attachments"))))
    if not typed and attached:
        return [Entry(Kind.PROMPT, attached)]
    start = _start_of(typed, sent)
    if start is None:  # A command that the CLI turned into a longer prompt.
        return [Entry(Kind.PROMPT, sent, said=typed), *_note(attached, "attachment")]
    before, after = sent[:start].strip(), sent[start + len(typed) :].strip()
    return [
        *_note(before, note_name(before)),
        Entry(Kind.PROMPT, typed),
        *_note(after, note_name(after)),
        *_note(attached, "attachment"),
    ]


def _start_of(typed: str, sent: str) -> int | None:
    """Finds the typed words where they end a line. A short answer can also occur inside the added text."""
    start = sent.find(typed)
    while start >= 0:
        end = start + len(typed)
        if not sent[max(start - 1, 0) : start].strip() and sent[end : end + 1] in ("", "\n"):
            return start
        start = sent.find(typed, start + 1)
    return None


def _attachment_text(attachment: Record) -> str:
    """The model is given a file's path, and not its content."""
    shown = fields.first_text(attachment, ("taggedFilesEntry", "text", "path", "url"))
    return shown or fields.part_text(attachment)


def _answer(data: Record) -> list[Entry]:
    entries = []
    if reasoning := fields.text(data.get("reasoningText")):
        entries.append(Entry(Kind.REASONING, reasoning))
    if reply := fields.text(data.get("content")):
        entries.append(Entry(Kind.REPLY, reply))
    for call in fields.mappings(data.get("toolRequests")):
        name, call_id = fields.text(call.get("name")), fields.text(call.get("toolCallId"))
        entries.append(call_entry(name, call_id, call.get("arguments")))
    return entries


def _result(data: Record) -> list[Entry]:
    call_id, error = fields.text(data.get("toolCallId")), fields.mapping(data.get("error"))
    output = fields.text(fields.mapping(data.get("result")).get("content"))
    if data.get("isUserRequested"):
        # Versions that log no `shellExecution` keep a command of the user's from the model.
        if "shellExecution" not in data:
            return []
        return _note(output or fields.text(error.get("message")), "user command")
    if data.get("success") is False:
        output = fields.text(error.get("message")) or output
        result = result_entry(call_id, output, failed=True)
        result.refused |= error.get("code") in ("denied", "rejected") or bool(_NO_SUCH_TOOL.match(output))
    else:
        result = result_entry(call_id, output)
        # A command that ran counts as a success in the log, whatever its status.
        status = _EXIT_CODE.search(output, max(output.rfind("\n<"), 0))
        result.failed = status is not None and status[1] != "0"
    if typed := _TYPED_INTO_A_RESULT.match(output):
        result.said = typed[1]
    return [result]


def _summary(data: Record) -> Entry:
    summary = fields.text(data.get("summaryContent"))
    if not summary:
        return Entry(Kind.SUMMARY, "(a summary that the log lacks)", opaque=True)
    return Entry(Kind.SUMMARY, summary)


def usage_in(counts: Record) -> Usage:
    # Its own bill can count as cache writes what the totals leave among the input.
    for detail in fields.mappings(fields.mapping(counts.get("copilotUsage")).get("tokenDetails")):
        if detail.get("tokenType") == "cache_write":
            counts = counts | {"cacheWriteTokens": detail.get("tokenCount")}
    keys = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
    return Usage.from_total(*(fields.count(counts.get(key)) for key in keys))
