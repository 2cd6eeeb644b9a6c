"""Codex's hooks, for the guard."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from lapse.agents.codex.storage import home
from lapse.agents.settings_files import settings_in
from lapse.guard.protocol import MODULE, Event, Trust
from lapse.guard.restoring import log_since
from lapse.guard.settings_hooks import SettingsHooks
from lapse.transcript import fields
from lapse.transcript.jsonl import Record

_RESUME = "resume"
_LOSSES = (b'"type":"compacted"', b'"type":"thread_rolled_back"')


class CodexHooks(SettingsHooks):
    blind_spots = (
        "What the agent types into a program that is already running fires no hook.",
        "A subagent gets the rules when it starts, and not again after a compaction of its own.",
        "codex exec does not show the guard's warnings, so look here for them.",
        "The hook's approval is in Codex's config.toml, which the guard does not protect.",
        "A guard for all projects misses a command that is run from a folder outside the project.",
    )

    def file(self, project: Path | None) -> Path:
        return (project / ".codex" if project else home()) / "hooks.json"

    def handler(self, event: str, command: list[str]) -> Record:
        handler = super().handler(event, command)
        if event in self.restore_events:
            handler["additionalContextLimit"] = 0  # Or a long text would lose its middle.
        return handler

    def event(self, payload: Record, name: str) -> Event:
        event = super().event(payload, name)
        log = fields.text(payload.get("transcript_path"))
        if payload.get("source") == _RESUME and log:
            return replace(event, transcripts=(Path(log),))
        if event.transcripts and payload.get("agent_id"):
            event = replace(
                event, transcripts=_with_session(Path(log), fields.text(payload.get("session_id")))
            )
        # The hook is given other names than the model uses, and a command's `workdir` as its `cwd`.
        text = fields.mapping(event.arguments).get("command")
        if event.tool == "apply_patch":
            return replace(event, arguments=text)
        if event.tool == "Bash":
            return replace(event, tool="exec_command")
        return event

    def is_in_context(self, event: Event, rules: str) -> bool:
        since = log_since(rules, event.transcripts[0]) if event.transcripts else b""
        return bool(since) and not any(loss in since for loss in _LOSSES)

    def trust(self, file: Path, project: Path) -> Trust:
        config = home() / "config.toml"
        settings = settings_in(config)
        is_trusted = _trusts(fields.mapping(settings.get("projects")), project)
        if file.resolve() != self.file(None).resolve():
            if file.parts[-2:] != (".codex", "hooks.json"):
                return Trust(None, f"Codex reads its hooks from {self.file(project)} and {self.file(None)}.")
            if not is_trusted:
                return Trust(
                    False, "Start Codex here and trust the project. Then approve the guard in /hooks."
                )
        features = fields.mapping(settings.get("features"))
        if is_trusted:
            features |= fields.mapping(settings_in(project / ".codex/config.toml").get("features"))
        if features.get("hooks") is False:
            return Trust(False, "Hooks are off: features.hooks is false in Codex's config.toml.")
        states = fields.mapping(fields.mapping(settings.get("hooks")).get("state"))
        for event, key, digest in _identities(file):
            state = fields.mapping(states.get(f"{file}:{key}") or states.get(f"{file.resolve()}:{key}"))
            if state.get("enabled") is False:
                return Trust(False, f"The {event} hook is switched off. Switch it on in Codex's /hooks.")
            if "trusted_hash" not in state:
                return Trust(False, "Approve each of the guard's three hooks in Codex's /hooks.")
            if state["trusted_hash"] != digest:
                return Trust(False, f"The {event} hook has changed. Approve it again in Codex's /hooks.")
        return Trust(True, "Start a new session.")


def _with_session(subagent_log: Path, session_id: str) -> tuple[Path, ...]:
    """Returns the session's log and the subagent's, or neither: a parent's message is no user's approval."""
    if not re.fullmatch(fields.UUID, session_id):
        return ()
    name = f"rollout-*{session_id}*.jsonl"
    found = sorted(subagent_log.parent.glob(name)) or sorted((home() / "sessions").glob(f"*/*/*/{name}"))
    return (found[-1], subagent_log) if found else ()


def _trusts(projects: Record, project: Path) -> bool:
    """The project's own entry decides, or else that of its repository."""
    repository = next((up for up in (project, *project.parents) if (up / ".git").exists()), project)
    for folder in (project.resolve(), project, repository.resolve(), repository):
        level = fields.mapping(projects.get(str(folder))).get("trust_level")
        if level:
            return bool(level == "trusted")
    return False


def _identities(file: Path) -> Iterator[tuple[str, str, str]]:
    """Yields each guard hook's event, and the key and the digest by which Codex keeps its approval."""
    from hashlib import sha256  # A hook call does not need it.

    for event, groups in fields.mapping(settings_in(file).get("hooks")).items():
        label = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
        for group_number, group in enumerate(fields.mappings(groups)):
            for number, handler in enumerate(fields.mappings(group.get("hooks"))):
                if MODULE not in fields.text(handler.get("command")):
                    continue
                identity = group | {
                    "event_name": label,
                    "hooks": [{"async": False, "timeout": 600} | handler],
                }
                text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                digest = sha256(text.encode(errors="replace")).hexdigest()
                yield event, f"{label}:{group_number}:{number}", f"sha256:{digest}"


HOOKS = CodexHooks()
