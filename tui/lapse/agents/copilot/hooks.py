"""Copilot CLI's hooks, for the guard.

Nothing fires after a compaction. So `preCompact` leaves a mark, and the next result or prompt brings the
rules. The summary is written in the background, and what comes meanwhile stays word for word.
"""

import json
import shlex
from pathlib import Path

import platformdirs

from lapse.agents.copilot.storage import home
from lapse.agents.settings_files import settings_in
from lapse.cache import digest
from lapse.errors import LapseError
from lapse.guard.protocol import COULD_NOT_RUN, Answer, Event, Trust
from lapse.guard.settings_hooks import SettingsHooks
from lapse.transcript import fields
from lapse.transcript.jsonl import Record

_STARTS = ("sessionStart", "subagentStart")
_COMPACTS = "preCompact"
_CAN_CARRY_RULES = ("postToolUse", "postToolUseFailure", "userPromptSubmitted")
_LOCAL_SETTINGS = ".github/copilot/settings.local.json"
_PROJECT_SETTINGS = (
    _LOCAL_SETTINGS,
    ".github/copilot/settings.json",
    ".claude/settings.local.json",
    ".claude/settings.json",
)


class CopilotHooks(SettingsHooks):
    call_event = "preToolUse"
    restore_events = (*_STARTS, _COMPACTS, *_CAN_CARRY_RULES)
    can_ask = True
    blind_spots = (
        "After a compaction the rules come with the next result or prompt, so one request can lack them.",
        "If it cuts the history without a summary, no hook fires, and the rules may go.",
        "In a subagent's own subagent it finds no log: `unless` denies there, and `require` passes.",
        "--trust-folder, given in a subfolder, does not turn on the project's hooks.",
        "With --silent it shows none of the guard's warnings.",
    )

    def file(self, project: Path | None) -> Path:
        # The hook names this machine's Python, so it goes in the file that is not shared.
        return project / _LOCAL_SETTINGS if project else home() / "settings.json"

    def handler(self, event: str, command: list[str]) -> Record:
        # Its payload does not name the event, and a hook that fails would deny the call.
        notice = shlex.quote(json.dumps(_shown(COULD_NOT_RUN)))
        line = f"{shlex.join([*command, '--event', event])} || echo {notice}"
        return super().handler(event, command) | {"command": line}

    def event(self, payload: Record, name: str) -> Event:
        cwd, session = fields.text(payload.get("cwd")), fields.text(payload.get("sessionId"))
        if name == self.call_event:
            parent, milliseconds = fields.text(payload.get("parentAgentId")), payload.get("timestamp")
            return Event(
                kind="call",
                name=name,
                cwd=cwd,
                tool=fields.text(payload.get("toolName")),
                arguments=payload.get("toolArgs"),
                transcripts=(home() / "session-state" / (parent or session) / "events.jsonl",),
                thread=fields.text(payload.get("agentId")),
                logged_after=milliseconds / 1000 if isinstance(milliseconds, int) else 0,
            )
        if name not in self.restore_events:
            raise LapseError(f"it does not know the event {name!r}")
        if name == _COMPACTS:
            _mark(session).parent.mkdir(0o700, parents=True, exist_ok=True)
            _mark(session).touch()
            return Event(kind="other", name=name, cwd=cwd)
        # `subagentStart` names the parent's session, which still lacks the rules.
        was_compacted = name != "subagentStart" and _take_mark(session)
        return Event(kind="restore" if was_compacted or name in _STARTS else "other", name=name, cwd=cwd)

    def output(self, event: Event, answer: Answer) -> Record:
        if answer.decision:
            return {"permissionDecision": answer.decision, "permissionDecisionReason": answer.reason}
        if answer.rules:
            return {"additionalContext": answer.rules}
        return _shown(answer.warning) if answer.warning else {}

    def trust(self, file: Path, project: Path) -> Trust:
        project = project.resolve()
        folders = (project, *project.parents)
        root = next((folder for folder in folders if (folder / ".git").exists()), project)
        is_for_all = file.is_relative_to(home())
        switches = [root / name for name in _PROJECT_SETTINGS]
        if is_for_all:
            switches.append(self.file(None))
        for settings in switches:
            if settings_in(settings).get("disableAllHooks") is True:
                return Trust(False, f"disableAllHooks is set in {settings}.")
        if is_for_all:
            return Trust(True, "Start a new session.")
        if root != project and file.resolve().is_relative_to(project):
            return Trust(False, f"It reads a project's hooks only in {root}. Install with --user instead.")
        trusted = fields.texts(settings_in(home() / "config.json").get("trustedFolders"))
        if any(Path(folder).resolve() in folders for folder in trusted):
            return Trust(True, "Start a new session.")
        # Trust that was given for one session is in no file.
        return Trust(None, f"It skips the hook until you trust {root}: start it there, and agree for good.")


def _shown(message: str) -> Record:
    """A line of progress is the only output that the user sees and the model does not."""
    return {"type": "progress", "message": message}


def _mark(session: str) -> Path:
    return platformdirs.user_state_path("lapse") / "guard" / f"copilot-compacted-{digest(session)}"


def _take_mark(session: str) -> bool:
    """Of several hooks that run at once, only one gets it."""
    try:
        _mark(session).unlink()
    except FileNotFoundError:
        return False
    return True


HOOKS = CopilotHooks()
