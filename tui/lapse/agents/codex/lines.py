"""What the model received from one line of a rollout."""

from lapse.agents.codex.dialect import user_text_entry
from lapse.transcript import fields, tools
from lapse.transcript.actions import Action, Command, Edit, Hunk
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.patches import edits_in_patch
from lapse.transcript.usage import Usage
from lapse.transcript.wire.responses import encrypted_summary, entries_in_item

# Codex's own measure when it cuts text to a budget of tokens.
BYTES_PER_TOKEN = 4


def entries_in(line: Record) -> list[Entry]:
    if "payload" not in line:  # The earliest versions wrote bare items.
        return entries_in_item(line, user_text_entry) if "type" in line else []
    payload = fields.mapping(line["payload"])
    match line.get("type"):
        case "response_item":
            limit = fields.count(fields.mapping(line.get("metadata")).get("fallback_token_limit_override"))
            return [_as_sent(entry, limit) for entry in entries_in_item(_in_words(payload), user_text_entry)]
        case "compacted":
            return _replacement(payload)
        case "session_meta":
            base = payload.get("base_instructions")
            text = fields.text(base.get("text") if isinstance(base, dict) else base)
            # 0.177, which notes where the text is from, sends it as an item. 0.104 sends it apart.
            role = "developer" if "provenance" in fields.mapping(base) else "system"
            return [Entry(Kind.SYSTEM, text, role=role)] if text else []
    return []


def usage_in(usage: Record) -> Usage:
    return Usage.from_total(
        fields.count(usage.get("input_tokens")),
        fields.count(usage.get("cached_input_tokens")),
        fields.count(usage.get("cache_write_input_tokens")),
        fields.count(usage.get("output_tokens")),
    )


def without_middle(text: str, tokens: int) -> str:
    """Text cut to a budget as Codex cuts it: both ends stay."""
    data, half = text.encode("utf-8", "replace"), tokens * BYTES_PER_TOKEN // 2
    removed = -(-(len(data) - 2 * half) // BYTES_PER_TOKEN)
    if removed <= 0:
        return text
    head, tail = data[:half], data[len(data) - half :]
    return f"{head.decode(errors='ignore')}…{removed} tokens truncated…{tail.decode(errors='ignore')}"


def observed_actions(event: Record) -> list[Action]:
    """What an event says was done. In code mode, nothing else tells of a call with computed arguments."""
    if event.get("type") in ("CommandExecution", "exec_command_end"):
        return list(tools.actions_of("shell", {"command": event.get("command")}))
    actions: list[Action] = []
    for path, value in fields.mapping(event.get("changes")).items():
        change = fields.mapping(value)
        if change.get("type") == "add":
            actions.append(Edit(path, "write", (Hunk("", fields.text(change.get("content"))),)))
        elif change.get("type") == "delete":
            actions.append(Edit(path, "delete"))
        else:
            edits = edits_in_patch(f"--- a/file\n+++ b/file\n{fields.text(change.get('unified_diff'))}")
            hunks, target = (
                tuple(hunk for edit in edits for hunk in edit.hunks),
                fields.text(change.get("move_path")),
            )
            actions.append(Edit(path, "move" if target else "modify", hunks, target))
    return actions


def is_among(action: Action, known: tuple[Action, ...]) -> bool:
    """Events give absolute paths where the call gave relative ones."""
    if isinstance(action, Command):
        return any(isinstance(other, Command) and other.text == action.text for other in known)
    return any(isinstance(other, Edit) and _tail(action.path).endswith(_tail(other.path)) for other in known)


def _tail(path: str) -> str:
    """How an absolute path to the same file ends."""
    return "".join(f"/{name}" for name in path.replace("\\", "/").split("/") if name.strip("."))


def _in_words(item: Record) -> Record:
    """0.104 logs a patch's outcome as JSON, and sends it as lines of text."""
    if item.get("type") != "custom_tool_call_output":
        return item
    match tools.arguments_of(item.get("output")):
        case {
            "output": str(output),
            "metadata": {"exit_code": int(code), "duration_seconds": float(seconds)},
        }:
            return item | {"output": f"Exit code: {code}\nWall time: {seconds:g} seconds\nOutput:\n{output}"}
    return item


def _as_sent(entry: Entry, limit: int) -> Entry:
    """A long output is logged whole, and cut once more on its way to the model."""
    if limit and entry.kind is Kind.RESULT and entry.size > limit * BYTES_PER_TOKEN:
        return entry.with_text(without_middle(entry.text, limit))
    return entry


def _replacement(payload: Record) -> list[Entry]:
    entries = [
        entry
        for item in fields.mappings(payload.get("replacement_history"))
        for entry in entries_in_item(item, user_text_entry)
    ]
    if any(entry.kind is Kind.SUMMARY for entry in entries):
        return entries
    if not (summary := fields.text(payload.get("message"))):
        return [*entries, encrypted_summary()]  # Redactors remove the encrypted item, but the model had it.
    if entries and entries[-1].text == summary:
        entries.pop()
    return [*entries, Entry(Kind.SUMMARY, summary)]
