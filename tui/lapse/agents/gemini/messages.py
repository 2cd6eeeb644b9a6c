"""What the model received from one message of a Gemini CLI session."""

import re

from lapse.transcript import fields
from lapse.transcript.entry import GUARD_RESTORED, Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry
from lapse.transcript.wire.generate_content import call_id, entries_in_parts

SESSION_CONTEXT = "session_context"
HOOK_CONTEXT = "hook_context"

_STEERING_START = re.compile(r"^--- Context from: (.+) ---$", re.M)
_PROJECT = re.compile(r"(?:Workspace Directories:\*\*\s+- |working in the directory: )([^\r\n]+)")
_ATTACHED_FILES = "--- Content from referenced files ---"
# The shell tool reports success whatever the command did, and ends its output with a code that is not 0.
_FAILED_COMMAND = re.compile(r"^Exit Code: -?[1-9]", re.M)
_RESULT_TAIL = 200


def entries_in(message: Record) -> list[Entry]:
    """Those of a model message end with the results that it notes beside its calls."""
    match message.get("type"):
        case "user":
            return _user_entries(message.get("content"))
        case "gemini":
            return _model_entries(message)
    return []


def is_answer(message: Record) -> bool:
    """Tells a turn from history that was written out again, which has parts but no tokens or model."""
    return message.get("type") == "gemini" and bool(
        message.get("tokens") or message.get("model") or not isinstance(message.get("content"), list)
    )


def project_in(session_context: str) -> str:
    found = _PROJECT.search(session_context)
    return found[1] if found else ""


def noted_results(calls: object) -> list[Entry]:
    """Each call may note the results of all its parallel calls, so each result is taken once."""
    results: dict[str, Entry] = {}
    for position, call in enumerate(fields.mappings(calls)):
        for entry in entries_in_parts(call.get("result"), "user"):
            if entry.kind is not Kind.RESULT:
                continue
            if entry.call_id == call_id(call):
                status = call.get("status")
                entry.failed |= status in ("error", "cancelled")
                entry.refused |= status == "cancelled"
                results[entry.call_id if call.get("id") else str(position)] = _as_read(entry)
    return list(results.values())


def _model_entries(message: Record) -> list[Entry]:
    entries: list[Entry] = []
    for entry in entries_in_parts(message.get("content"), "model"):
        if entry.kind is Kind.REPLY and entries and entries[-1].kind is Kind.REPLY:
            entries[-1] = Entry(Kind.REPLY, entries[-1].text + entry.text)  # Chunks of one stream.
        elif entry.kind is not Kind.REASONING:  # Thoughts are not sent back.
            entries.append(entry)
    if calls := fields.mappings(message.get("toolCalls")):
        if not any(entry.kind is Kind.CALL for entry in entries):
            entries += [call_entry(fields.text(c.get("name")), call_id(c), c.get("args")) for c in calls]
        entries += noted_results(calls)
    return entries


def _user_entries(content: object) -> list[Entry]:
    entries: list[Entry] = []
    attached = False
    for entry in entries_in_parts(content, "user"):
        if entry.kind is not Kind.PROMPT:
            entries.append(_as_read(entry))
            continue
        text = entry.text
        attached = attached or text.lstrip().startswith(_ATTACHED_FILES)
        if text.startswith(f"<{SESSION_CONTEXT}>"):
            entries += _session_context(text)
        elif "<state_snapshot>" in text and text.rstrip("` \n").endswith("</state_snapshot>"):
            entries.append(Entry(Kind.SUMMARY, text))
        elif text.startswith(f"<{HOOK_CONTEXT}>"):
            entries.append(Entry(Kind.INJECTED, _unescaped(text), name=HOOK_CONTEXT))
        elif attached:
            entries.append(Entry(Kind.INJECTED, text, name="file"))
        elif (end := text.find(f"\n\n{GUARD_RESTORED}")) > 0:  # The guard adds to a subagent's prompt.
            entries += [Entry(Kind.PROMPT, text[:end]), Entry(Kind.INJECTED, text[end:], name=HOOK_CONTEXT)]
        else:
            entry.mid_turn = bool(entries) and entries[0].kind is Kind.RESULT
            entries.append(entry)
    return entries


def _session_context(text: str) -> list[Entry]:
    """The text in pieces, with each steering file as an entry of its own."""
    entries, position = [], 0
    while start := _STEERING_START.search(text, position):
        closing = f"--- End of Context from: {start[1]} ---"
        if (end := text.find(closing, start.end())) < 0:
            break
        end += len(closing)
        entries.append(Entry(Kind.INJECTED, text[position : start.start()], name=SESSION_CONTEXT))
        entries.append(Entry(Kind.STEERING, text[start.start() : end], name=start[1]))
        position = end
    return [*entries, Entry(Kind.INJECTED, text[position:], name=SESSION_CONTEXT)]


def _as_read(result: Entry) -> Entry:
    """Returns a result with its exit code noted. A hook may have added to it."""
    output, tag, added = result.text.partition(f"\n\n<{HOOK_CONTEXT}>")
    if result.name == "run_shell_command" and _FAILED_COMMAND.search(output[-_RESULT_TAIL:]):
        result.failed = True
    return result.with_text(output + tag + _unescaped(added)) if tag else result


def _unescaped(text: str) -> str:
    """The CLI escapes what a hook adds, and a rule with an angle bracket would then not be found."""
    return text.replace("&lt;", "<").replace("&gt;", ">")
