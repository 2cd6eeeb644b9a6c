"""Hooks that stand in a JSON settings file in Claude Code's shape, which other agents have taken over."""

import json
import re
import shlex
from pathlib import Path
from typing import Any, ClassVar

from lapse.errors import LapseError
from lapse.guard.protocol import COULD_NOT_RUN, MODULE, TIMEOUT_SECONDS, Answer, Event, Hooks
from lapse.transcript import fields
from lapse.transcript.jsonl import Record, without_comments

_NEXT_KEY = re.compile(r'\s*[{,]\s*("(?:\\.|[^"\\])*")\s*:\s*')


class SettingsHooks(Hooks):
    call_event: ClassVar[str] = "PreToolUse"
    restore_events: ClassVar[tuple[str, ...]] = ("SessionStart", "SubagentStart")

    def handler(self, event: str, command: list[str]) -> Record:
        return {"type": "command", "command": shell_line(command), "timeout": TIMEOUT_SECONDS}

    def with_guard(self, text: str, command: list[str]) -> str:
        before = _hooks_in(text)
        hooks = dict(before)
        for event in (*self.restore_events, self.call_event):
            group = {"hooks": [self.handler(event, command)]}
            # One that is there stays in its place, since an agent may know an approved hook by that.
            if group not in hooks.get(event, []):
                hooks[event] = [*_without_ours(hooks.get(event, [])), group]
        return text if hooks == before else _with_hooks(text, hooks)

    def without_guard(self, text: str) -> str:
        before = _hooks_in(text)
        rest = {event: _without_ours(groups) for event, groups in before.items()}
        text = _with_hooks(
            text, {event: groups for event, groups in rest.items() if groups or not before[event]}
        )
        return "" if "".join(text.split()) == "{}" else text

    def event(self, payload: Record, name: str) -> Event:
        name, cwd = fields.text(payload.get("hook_event_name")), fields.text(payload.get("cwd"))
        if name in self.restore_events:
            return Event(kind="restore", name=name, cwd=cwd)
        if name != self.call_event:
            raise LapseError(f"it does not know the event {name!r}")
        transcript = fields.text(payload.get("transcript_path"))
        return Event(
            kind="call",
            name=name,
            cwd=cwd,
            tool=fields.text(payload.get("tool_name")),
            arguments=payload.get("tool_input"),
            call_id=fields.text(payload.get("tool_use_id")),
            transcripts=(Path(transcript),) if transcript else (),
        )

    def output(self, event: Event, answer: Answer) -> Record:
        output: Record = {"systemMessage": answer.warning} if answer.warning else {}
        specific: Record = {"additionalContext": answer.rules} if answer.rules else {}
        if answer.decision:
            specific = {"permissionDecision": answer.decision, "permissionDecisionReason": answer.reason}
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
        return output


def shell_line(command: list[str]) -> str:
    """Returns a line that ends with status 0, and tells the user, even once Lapse has been removed."""
    notice = json.dumps({"systemMessage": COULD_NOT_RUN})
    return f"{shlex.join(command)} || echo {shlex.quote(notice)}"


def _without_ours(groups: Any) -> Any:
    if not isinstance(groups, list):  # Some agents keep a setting or two among the events.
        return groups
    kept = []
    for group in groups:
        handlers = fields.mappings(fields.mapping(group).get("hooks"))
        others = [handler for handler in handlers if MODULE not in fields.text(handler.get("command"))]
        if others == handlers:
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept


def _hooks_in(text: str) -> Record:
    try:
        settings = json.loads(without_comments(text).rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise LapseError(f"is not valid JSON ({error.msg}); mend it first", line=error.lineno) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise LapseError("its settings and their hooks must be JSON objects; mend it first")
    return hooks


def _with_hooks(text: str, hooks: Record) -> str:
    """Rewrites the one member, and leaves the rest of the text as it is: its layout and its comments."""
    if not without_comments(text).strip():
        text += "{}\n"
    plain = without_comments(text)
    members = _members(plain)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    indent = indented[0] if indented else "  "
    value = json.dumps(hooks, indent=indent, ensure_ascii=False).replace("\n", newline + indent)
    opening = plain.index("{") + 1
    if "hooks" not in members:
        # It goes first, where no comma has to be put after a comment.
        ending = "," if members else newline
        return f'{text[:opening]}{newline}{indent}"hooks": {value}{ending}{text[opening:]}'
    start, value_start, end = members["hooks"]
    if hooks:
        return text[:value_start] + value + text[end:]
    comma_after = re.compile(r"\s*,").match(plain, end)
    if comma_after:
        return text[:start].rstrip() + text[comma_after.end() :]
    return text[: max(opening, plain.rfind(",", 0, start))] + text[end:]


def _members(plain: str) -> dict[str, tuple[int, int, int]]:
    """Returns where each top-level key starts, and where its value starts and ends."""
    members, position = {}, 0
    while key := _NEXT_KEY.match(plain, position):
        _, position = json.JSONDecoder().raw_decode(plain, key.end())
        members[json.loads(key[1])] = (key.start(1), key.end(), position)
    return members
