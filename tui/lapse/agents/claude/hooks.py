"""Claude Code's hooks, for the guard."""

from pathlib import Path

from msgspec.structs import replace

from lapse.agents.claude.storage import home
from lapse.agents.settings_files import settings_in
from lapse.guard.protocol import Event, Trust
from lapse.guard.settings_hooks import SettingsHooks
from lapse.transcript import fields
from lapse.transcript.jsonl import Record


class ClaudeHooks(SettingsHooks):
    can_ask = True
    blind_spots = (
        "--safe-mode turns hooks off.",
        "A subagent gets the rules when it starts, and not again after a compaction of its own.",
    )

    def file(self, project: Path | None) -> Path:
        # The hook names this machine's Python, so it goes in the file that is not shared.
        return project / ".claude/settings.local.json" if project else home() / "settings.json"

    def event(self, payload: Record, name: str) -> Event:
        # Copilot CLI runs a project's hooks too, with a payload of its own. It has its own guard.
        if "timestamp" in payload and "transcript_path" not in payload:
            return Event(kind="other")
        event, subagent = super().event(payload, name), fields.text(payload.get("agent_id"))
        if subagent.isalnum() and event.transcripts:
            own = event.transcripts[0].with_suffix("") / "subagents" / f"agent-{subagent}.jsonl"
            if own.is_file():
                return replace(event, transcripts=(*event.transcripts, own))
        return event

    def trust(self, file: Path, project: Path) -> Trust:
        shared = project / ".claude/settings.json"
        for settings in (self.file(project), shared, self.file(None)):  # The first to say so decides.
            is_off = settings_in(settings).get("disableAllHooks")
            if is_off is True:
                return Trust(False, f"disableAllHooks is set in {settings}.")
            if is_off is False:
                break
        return Trust(None, "Start a new session. An interactive one first asks you to trust the folder.")


HOOKS = ClaudeHooks()
