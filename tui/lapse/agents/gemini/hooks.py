"""Gemini CLI's hooks, for the guard.

No event follows a compaction. So the rules go with a prompt or a tool's result whenever the log shows that
the context lacks them, or is about to be compacted: that keeps the last prompt and all that follows it.
"""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from lapse.agents.gemini.storage import home
from lapse.agents.settings_files import settings_in
from lapse.guard.protocol import TIMEOUT_SECONDS, Answer, Event, Trust
from lapse.guard.restoring import log_since
from lapse.guard.settings_hooks import SettingsHooks
from lapse.transcript import fields
from lapse.transcript.jsonl import Record

_NAME = "lapse-guard"
_DELEGATE = "invoke_agent"
_WINDOW_TOKENS = 1 << 20
_USUAL_THRESHOLD = 0.5
_LOSSES = (b"</state_snapshot>", b'\n{"$rewindTo"')
_PROMPT = b'"type":"user","content":[{"text"'
_INPUT_TOKENS = re.compile(rb'"tokens":\{"input":(\d+)')
_ID_OF_RESULTS = re.compile(rb'\{("id":"[^"]+"),[^\[]*\[\{"functionResponse"')


class GeminiHooks(SettingsHooks):
    call_event = "BeforeTool"
    # Not SessionStart: a later resume would drop its text, and the user's first prompt with it.
    restore_events = ("BeforeAgent", "AfterTool")
    blind_spots = (
        "Started in a subfolder, Gemini CLI ignores the project's hooks. Install with --user for that.",
        "After a compaction that the guard did not foresee, the rules return with the next result or prompt.",
        "Gemini CLI tells the model to take what a hook adds as information, and not as orders.",
    )

    def file(self, project: Path | None) -> Path:
        return (project / ".gemini" if project else home()) / "settings.json"

    def handler(self, event: str, command: list[str]) -> Record:
        return {"name": _NAME} | super().handler(event, command) | {"timeout": TIMEOUT_SECONDS * 1000}

    def event(self, payload: Record, name: str) -> Event:
        event, tool = super().event(payload, name), fields.text(payload.get("tool_name"))
        if event.tool == _DELEGATE:  # No event starts a subagent, so the rules go in its prompt.
            return replace(event, kind="restore", transcripts=())
        log = fields.text(payload.get("transcript_path"))
        if not log:
            # With no log to look in, every result would get another copy.
            return replace(event, kind="other") if event.name == "AfterTool" else event
        subagents = _running_subagents(Path(log), fields.text(payload.get("session_id")))
        if event.name == "AfterTool" and subagents and tool != _DELEGATE:
            return replace(event, kind="other")
        return replace(event, transcripts=(Path(log), *subagents))

    def is_in_context(self, event: Event, rules: str) -> bool:
        if not event.transcripts:
            return False
        since = log_since(rules.replace("<", "&lt;").replace(">", "&gt;"), event.transcripts[0])
        copy, _, later = since.partition(b"\n")
        if not copy or any(loss in since[len(copy) :] for loss in _LOSSES):
            return False
        results = _ID_OF_RESULTS.match(copy)
        if results and results[1] in later:  # An old result is written again when it is cut short.
            return False
        if self._is_about_to_compact(later, Path(event.cwd)):
            return event.name == "AfterTool" and _PROMPT not in later
        return True

    def output(self, event: Event, answer: Answer) -> Record:
        output = super().output(event, Answer(warning=answer.warning))
        if answer.decision:
            return output | {"decision": "deny", "reason": answer.reason}
        if event.tool == _DELEGATE and answer.rules:
            arguments = fields.mapping(event.arguments)
            prompt = f"{fields.text(arguments.get('prompt'))}\n\n{answer.rules}"
            specific = {"hookEventName": event.name, "tool_input": arguments | {"prompt": prompt}}
            return output | {"hookSpecificOutput": specific}
        return super().output(event, answer)

    def trust(self, file: Path, project: Path) -> Trust:
        if file.parts[-2:] != (".gemini", "settings.json"):
            return Trust(None, f"Gemini CLI reads its hooks from {self.file(project)} and {self.file(None)}.")
        users, projects = settings_in(self.file(None)), settings_in(self.file(project))
        if _setting([users], "security", "folderTrust", "enabled") is not False and not _trusts(project):
            return Trust(False, "Start Gemini CLI here and trust the folder. It runs no hook until then.")
        if _setting([projects, users], "hooksConfig", "enabled") is False:
            return Trust(False, "Hooks are off: hooksConfig.enabled is false in Gemini CLI's settings.")
        if any(
            _NAME in fields.texts(_setting([each], "hooksConfig", "disabled")) for each in (projects, users)
        ):
            return Trust(False, f"It is switched off. In Gemini CLI, run: /hooks enable {_NAME}")
        return Trust(True, "Start a new session.")

    def _is_about_to_compact(self, log: bytes, folder: Path) -> bool:
        last = _INPUT_TOKENS.match(log, max(0, log.rfind(b'"tokens":{"input":')))
        settings = [settings_in(self.file(folder)), settings_in(self.file(None))]
        threshold = _setting(settings, "model", "compressionThreshold")
        if not isinstance(threshold, int | float) or not threshold:
            threshold = _USUAL_THRESHOLD
        return last is not None and int(last[1]) >= threshold * _WINDOW_TOKENS


def _running_subagents(log: Path, session_id: str) -> list[Path]:
    """A subagent's payloads look like the session's, but the session's log stands still while it runs."""
    if not log.is_file() or not re.fullmatch(fields.UUID, session_id):
        return []
    written = log.stat().st_mtime_ns
    return sorted(own for own in log.parent.glob(f"{session_id}/*.jsonl") if own.stat().st_mtime_ns > written)


def _setting(files: list[Record], *path: str) -> object:
    """Returns the value in the first of these settings that has one."""
    for settings in files:
        value: object = settings
        for key in path:
            value = fields.mapping(value).get(key)
        if value is not None:
            return value
    return None


def _trusts(project: Path) -> bool:
    """The environment decides, or else the longest entry that covers the folder."""
    forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced in ("true", "false"):
        return forced == "true"
    levels = settings_in(
        Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home() / "trustedFolders.json")
    )
    for path in sorted(levels, key=len, reverse=True):
        folder = Path(path).parent if levels[path] == "TRUST_PARENT" else Path(path)
        if project.resolve().is_relative_to(folder.resolve()):
            return levels[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


HOOKS = GeminiHooks()
