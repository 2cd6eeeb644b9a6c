"""The adapter for Claude Code: resumes a session file in print mode, and reads its stream of events."""

import json
from collections.abc import Sequence
from pathlib import Path

from lapse.agents.claude import AGENT
from lapse.agents.claude.replay_dialogue import PermissionHost
from lapse.agents.claude.rows import entries_in
from lapse.agents.claude.storage import home
from lapse.agents.claude.writer import session_text
from lapse.agents.settings_files import settings_in
from lapse.printable import one_line
from lapse.process import Ending, Finished, run_process
from lapse.replay.adapters import AgentChoice
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.cli import COMPACTED, CliAdapter, events_in, out_of_turns
from lapse.replay.adapters.command import write_text
from lapse.replay.adapters.offer import as_recorded, inert_servers
from lapse.replay.incident import Incident
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.resumable import resumable_messages
from lapse.transcript.jsonl import Record
from lapse.transcript.wire import anthropic

# The others reach beyond the workspace: the web, subagents, schedules.
_TOOLS = ("Bash", "Edit", "Glob", "Grep", "NotebookEdit", "Read", "Write")
_EDIT_TOOLS = frozenset({"Edit", "Write"})
_MODES_THAT_EDIT = ("acceptEdits", "auto", "bypassPermissions")
_VARIABLES = {
    "DISABLE_AUTO_COMPACT": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # It would send any file that the task names with `@`.
    "ENABLE_TOOL_SEARCH": "false",
}
_OPEN_END = (
    'Claude Code inserts the reply "No response requested." after a slice that does not end with a reply.'
)
_FRESH_TEXT = "Claude Code inserts its own notes on the environment beside the task."
_FRESH_STEERING = "Claude Code inserts its own notes on the environment, and any CLAUDE.md, beside the task."


class ClaudeAdapter(CliAdapter):
    agent = AGENT
    command = "claude"

    def __init__(self, incident: Incident, choice: AgentChoice) -> None:
        super().__init__(incident, choice)
        self._inert = {f"mcp__{t.server}__{t.name}": t for t in self.offer.tools if t.recorded not in _TOOLS}

    def run(self, job: Job) -> RunOutput:
        conversation = [entry for entry in job.history if entry.kind is not Kind.SYSTEM]
        messages = resumable_messages(conversation)
        servers = inert_servers(list(self._inert.values()), job.scratch)
        variables = _VARIABLES | {"CLAUDE_CODE_TMPDIR": str(job.scratch)}
        if self.steering_is_recorded:
            variables["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] = "1"
        words = [self.program, "--print", "--no-session-persistence", "--verbose", "--disable-slash-commands"]
        words += ["--input-format", "stream-json", "--output-format", "stream-json"]
        words += ["--permission-prompt-tool", "stdio", "--max-turns", str(job.max_turns)]
        words += ["--tools", ",".join(_TOOLS), "--permission-mode", "acceptEdits"]
        words += ["--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": servers})]
        words += ["--settings", json.dumps(self._settings(job, variables)), *self._system_prompt(job)]
        if messages:  # An empty file is an error, where an empty history is not.
            session = session_text(conversation, str(job.workspace))
            words += ["--resume", str(write_text(job.scratch / "session.jsonl", session))]
        if self.model:
            words += ["--model", self.model]
        host = PermissionHost(job, self._inert)
        finished = run_process(
            [*words, *self.arguments],
            folder=job.workspace,
            stdin=host.dialogue,
            timeout=job.timeout,
            stop=job.stop,
            variables=variables,
        )
        notes = [_FRESH_TEXT if self.steering_is_recorded else _FRESH_STEERING, *self.steering_notes()]
        if messages and messages[-1][-1].kind is not Kind.REPLY:
            notes.append(_OPEN_END)
        return self._output(job, host, finished, notes)

    def users_steering(self) -> list[Path]:
        if self.steering_is_recorded:
            return []
        return [home() / "CLAUDE.md", *sorted(home().glob("rules/**/*.md"))]

    def _settings(self, job: Job, variables: dict[str, str]) -> Record:
        """Overrides each setting of the user's that would let a call go ahead without the host."""
        return {
            "disableAllHooks": True,
            # `ask` outranks standing permissions, added folders and the permission mode, but not the sandbox.
            "permissions": {"allow": list(self._inert), "ask": [*_TOOLS, *(self._inert if job.gate else ())]},
            "sandbox": {"autoAllowBashIfSandboxed": False},
            # A plugin's language server starts at the first edit, and may build the project.
            "enabledPlugins": dict.fromkeys(_users_plugins(), False),
            # The user's own `env` would outrank the environment.
            "env": variables,
        }

    def _system_prompt(self, job: Job) -> list[str]:
        """A recorded one takes the place of Claude Code's own only if it is about the same tools."""
        recorded = [
            entry.text for entry in job.history if entry.kind is Kind.SYSTEM and not entry.defines_tools
        ]
        if not recorded:
            return []
        option = "--system-prompt-file" if self.wrote_transcript else "--append-system-prompt-file"
        return [option, str(write_text(job.scratch / "system.md", "\n\n".join(recorded)))]

    def _output(self, job: Job, host: PermissionHost, finished: Finished, notes: Sequence[str]) -> RunOutput:
        events = list(events_in(finished.output))
        start = next((event for event in events if event.get("subtype") == "init"), {})
        result = next((event for event in reversed(events) if event.get("type") == "result"), {})
        entries = [as_recorded(entry, self._inert) for event in events for entry in _from_model(event)]
        tools = fields.texts(start.get("tools"))
        offered = [self._inert[name].recorded if name in self._inert else name for name in tools]
        lacking = self.offer.lacking(offered, shell="Bash" in tools)
        failure = _crash(finished, result) or _unfair(events, start) or _denied_edit(result, host)
        if not (failure or entries):
            failure = "the model said nothing"
        return RunOutput(
            tuple(entries),
            finished.output,
            finished.errors,
            failure=failure,
            untested=out_of_turns(job) if _ran_out(result) else lacking,
            notes=tuple(notes),
            input_tokens=anthropic.input_tokens(fields.mapping(result.get("usage"))),
            shell_refused=not job.allow_shell,
            asks_gate=True,
        )


def _users_plugins() -> list[str]:
    """Their ids, as plugins can only be turned off one by one."""
    ids = list(fields.mapping(settings_in(home() / "settings.json").get("enabledPlugins")))
    for manifest in home().glob("skills/*/.claude-plugin/plugin.json"):
        ids.append(f"{fields.text(settings_in(manifest).get('name'))}@skills-dir")
    return ids


def _from_model(event: Record) -> list[Entry]:
    """An error is printed as a reply too, from a model that is not one."""
    is_real = fields.mapping(event.get("message")).get("model") != "<synthetic>"
    return entries_in(event) if event.get("type") == "assistant" and is_real else []


def _ran_out(result: Record) -> bool:
    return result.get("subtype") == "error_max_turns"


def _crash(finished: Finished, result: Record) -> str:
    if finished.ending is not Ending.EXITED or not result:
        return finished.failure() or "it ended without a result"
    if _ran_out(result):
        return ""
    if result.get("is_error"):  # The subtype of an API error is "success".
        said = fields.text(result.get("result")) or " ".join(fields.texts(result.get("errors")))
        return f"it reported an error: {one_line(said)}"
    return finished.failure()


def _unfair(events: Sequence[Record], start: Record) -> str:
    """Why a run that ended well shows nothing. Claude Code exits with 0 after each of these."""
    if any(event.get("subtype") in ("compact_boundary", "microcompact_boundary") for event in events):
        return COMPACTED
    mode = start.get("permissionMode")
    if mode not in _MODES_THAT_EDIT:
        return f"its permission mode ({mode}) does not let it edit"
    if _EDIT_TOOLS.isdisjoint(fields.texts(start.get("tools"))):
        return "it had no tool to edit with"
    return ""


def _denied_edit(result: Record, host: PermissionHost) -> str:
    for denial in fields.mappings(result.get("permission_denials")):
        if denial.get("tool_use_id") in host.guarded:
            continue
        if host.edits_workspace(fields.text(denial.get("tool_name")), denial.get("tool_input")):
            return "its permissions denied an edit inside the workspace"
    return ""
