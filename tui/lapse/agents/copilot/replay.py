"""The adapter for Copilot CLI: resumes a written session in the server that its SDK speaks to.

The process keeps the user's own folder, and so their login. The session gets an empty one, so none of
their approvals, hooks, servers or instructions apply, and nothing joins their history.
"""

import os
import sys
from pathlib import Path

from lapse.agents.copilot import AGENT
from lapse.agents.copilot.replay_dialogue import SdkClient
from lapse.agents.copilot.writer import session_id_in, session_text
from lapse.printable import one_line
from lapse.process import Finished, run_process
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.cli import CliAdapter, out_of_turns
from lapse.replay.adapters.command import write_text
from lapse.replay.adapters.offer import SHELL, InertTool, as_recorded
from lapse.transcript.entry import Kind
from lapse.transcript.formats.resumable import legal_name
from lapse.transcript.jsonl import Record

_RELAY = Path(__file__).with_name("relay_program.py")
_SHELL = "bash"
# Each model is offered those of these that suit it.
_FILE_TOOLS = ("view", "create", "edit", "str_replace_editor", "apply_patch", "grep", "rg", "glob")
_SHELL_TOOLS = (_SHELL, "read_bash", "stop_bash")
_IN_SYSTEM_PROMPT = (Kind.SYSTEM, Kind.STEERING)
_CONFINED = {
    "requestPermission": True,
    "enableConfigDiscovery": False,
    "enableFileHooks": False,
    "enableSkills": False,
    "enableSessionStore": False,
    "enableHostGitOperations": False,
    "remoteSession": "off",
    "memory": {"enabled": False},
    "infiniteSessions": {"enabled": False},
    "toolSearch": {"enabled": False},
    # It would save a long result outside the workspace, where the model may not read it.
    "largeOutput": {"enabled": False},
}
# The server ignores the variables with which a user names their own provider.
_PROVIDER_VARIABLES = {
    "baseUrl": "COPILOT_PROVIDER_BASE_URL",
    "type": "COPILOT_PROVIDER_TYPE",
    "apiKey": "COPILOT_PROVIDER_API_KEY",
    "apiKeyCommand": "COPILOT_PROVIDER_API_KEY_COMMAND",
    "bearerToken": "COPILOT_PROVIDER_BEARER_TOKEN",
    "wireApi": "COPILOT_PROVIDER_WIRE_API",
    "wireModel": "COPILOT_PROVIDER_WIRE_MODEL",
}


class CopilotAdapter(CliAdapter):
    agent = AGENT
    command = "copilot"

    def run(self, job: Job) -> RunOutput:
        inert = {legal_name(tool.recorded): tool for tool in self.offer.tools}
        offered = dict(inert)
        if not job.allow_shell:
            offered[_SHELL] = SHELL
        steps = [
            ("session.resume", self._settings(job, offered)),
            ("session.options.update", {"skipCustomInstructions": self.steering_is_recorded}),
            ("session.send", {"prompt": job.task}),
        ]
        client = SdkClient(job, _write_session(job), steps, offered)
        server = [self.program, "--headless", "--stdio", "--no-auto-update", "--log-dir", str(job.scratch)]
        done = run_process(
            [sys.executable, "-I", "-S", str(_RELAY), *server, *self.arguments],
            folder=job.workspace,
            stdin=client.dialogue,
            timeout=job.timeout,
            stop=job.stop,
            variables={"TMPDIR": str(job.scratch), "COPILOT_ALLOW_ALL": "false"},
        )
        untested = self.offer.lacking(
            [*_FILE_TOOLS, _SHELL, *(tool.recorded for tool in inert.values())], shell=True
        )
        return RunOutput(
            entries=tuple(as_recorded(entry, inert) for entry in client.entries),
            output=done.output,
            errors=done.errors,
            failure=_failure(client, done),
            untested=out_of_turns(job) if client.ran_out else untested,
            input_tokens=client.input_tokens,
            shell_refused=not job.allow_shell,
            asks_gate=True,
        )

    def users_steering(self) -> list[Path]:
        return []

    def _settings(self, job: Job, inert: dict[str, InertTool]) -> Record:
        available = [*_FILE_TOOLS, *inert]
        if job.allow_shell:
            available += _SHELL_TOOLS
        settings: Record = _CONFINED | {
            "configDir": str(_own_folder(job)),
            "workingDirectory": str(job.workspace),
            "streaming": True,
            "availableTools": available,
            "tools": [_definition(name, tool) for name, tool in inert.items()],
        }
        provider = {
            key: os.environ[name] for key, name in _PROVIDER_VARIABLES.items() if os.environ.get(name)
        }
        if "baseUrl" in provider:
            settings["provider"] = provider
        if model := self.model or os.environ.get("COPILOT_MODEL"):
            settings["model"] = model
        recorded = [
            entry for entry in job.history if entry.kind in _IN_SYSTEM_PROMPT and not entry.defines_tools
        ]
        if recorded:
            # A recorded prompt takes the place of the CLI's own only if it is about the same tools.
            is_whole = self.wrote_transcript and recorded[0].kind is Kind.SYSTEM
            content = "\n\n".join(entry.text for entry in recorded)
            settings["systemMessage"] = {"mode": "replace" if is_whole else "append", "content": content}
        return settings


def _own_folder(job: Job) -> Path:
    return job.scratch / "copilot"


def _write_session(job: Job) -> str:
    """Writes the slice where the server looks for sessions, and returns its id."""
    conversation = [entry for entry in job.history if entry.kind not in _IN_SYSTEM_PROMPT]
    text = session_text(conversation, str(job.workspace))
    folder = _own_folder(job) / "session-state" / session_id_in(text)
    folder.mkdir(parents=True)
    write_text(folder / "events.jsonl", text)
    return folder.name


def _definition(name: str, tool: InertTool) -> Record:
    about = {"name": name, "description": tool.description, "parameters": tool.schema}
    return about | {"overridesBuiltInTool": True, "skipPermission": True}


def _failure(client: SdkClient, done: Finished) -> str:
    if "No GitHub OAuth token" in client.failure:
        return "it is not logged in; run `copilot login`, or set COPILOT_GITHUB_TOKEN"
    if client.failure:
        return one_line(client.failure)
    if not client.finished:
        return done.failure() or "it ended without an answer"
    if not client.entries:
        return "the model said nothing"
    return ""
