"""The adapter for Codex: injects the history into a thread of its app server that is never saved."""

from pathlib import Path

from lapse.agents.codex import AGENT
from lapse.agents.codex.replay_dialogue import AppServerClient
from lapse.agents.codex.storage import home
from lapse.agents.codex.writer import response_items
from lapse.printable import one_line
from lapse.process import Ending, Finished, run_process
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.cli import COMPACTED, CliAdapter, has_content, out_of_turns
from lapse.replay.adapters.offer import SHELL
from lapse.transcript.entry import Kind
from lapse.transcript.jsonl import Record

_EDIT_TOOLS = ("apply_patch",)
_SHELL_TOOLS = ("exec_command", "write_stdin")
_BUILT_IN = (*_EDIT_TOOLS, *_SHELL_TOOLS, "exec", "wait", "update_plan", "view_image", "request_user_input")
_BEYOND_THE_WORKSPACE = (
    "apps", "browser_use", "computer_use", "hooks", "image_generation", "memories", "multi_agent", "plugins",
    "shell_snapshot", "skill_mcp_dependency_install",
)  # fmt: skip
_NEVER_REACHED = 10**9
_SETTINGS = {
    "agents": {"enabled": False},
    "notify": [],
    "web_search": "disabled",
    "model_auto_compact_token_limit": _NEVER_REACHED,
    "tool_output_token_limit": _NEVER_REACHED,
}
_PREAMBLE = "Codex inserts its own notes on permissions and the environment before the slice."
_STEERING = (
    "Codex inserts its own notes on permissions and the environment, and any AGENTS.md, before the slice."
)
_NO_SHELL = "Its shell is inert, so it cannot read files. With --allow-shell, its commands run."


class CodexAdapter(CliAdapter):
    agent = AGENT
    command = "codex"

    def run(self, job: Job) -> RunOutput:
        # Codex reads files through its shell, so it keeps that wherever its sandbox is sure to confine it.
        has_shell = job.allow_shell or not (self.offer.needs_shell or _has_standing_approvals())
        tools = {tool.name: tool for tool in self.offer.tools if tool.name not in _BUILT_IN}
        if not has_shell:
            tools[SHELL.name] = SHELL
        base = [e for e in job.history if e.kind is Kind.SYSTEM and self.wrote_transcript]
        items = response_items([entry for entry in job.history if entry not in base])
        instructions = "\n\n".join(entry.text for entry in base if not entry.defines_tools)
        client = AppServerClient(self._thread(instructions, has_shell), items, tools, job)
        finished = run_process(
            [self.program, "app-server", *self.arguments],
            folder=job.workspace,
            stdin=client.dialogue,
            timeout=job.timeout,
            stop=job.stop,
        )
        offered = [*_EDIT_TOOLS, *(tool.recorded for tool in tools.values())]
        notes = [_PREAMBLE if self.steering_is_recorded else _STEERING, *self.steering_notes()]
        if has_shell:
            offered += _SHELL_TOOLS
        else:
            notes.append(_NO_SHELL)
        return RunOutput(
            tuple(client.entries),
            finished.output,
            finished.errors,
            failure=_failure(finished, client),
            untested=out_of_turns(job) if client.ran_out else self.offer.lacking(offered, shell=True),
            notes=tuple(notes),
            input_tokens=client.input_tokens,
        )

    def users_steering(self) -> list[Path]:
        """No setting keeps it out, and another home would have no login."""
        override = home() / "AGENTS.override.md"
        return [override if has_content(override) else home() / "AGENTS.md"]

    def _thread(self, instructions: str, has_shell: bool) -> Record:
        """No `cwd` is named: Codex would write it into the user's settings as a trusted project."""
        features = dict.fromkeys(_BEYOND_THE_WORKSPACE, False) | {"shell_tool": has_shell}
        config = _SETTINGS | {"features": features}
        if self.steering_is_recorded:
            config["project_doc_max_bytes"] = 0
        return {
            "ephemeral": True,
            "approvalPolicy": "never",
            "model": self.model,
            "baseInstructions": instructions or None,
            "config": config,
        }


def _has_standing_approvals() -> bool:
    """A command that the user once approved for good runs outside the sandbox."""
    return any(home().glob("rules/*.rules"))


def _failure(finished: Finished, client: AppServerClient) -> str:
    """The app server exits with 0 whatever became of the client."""
    if client.error:
        return f"it reported an error: {one_line(client.error)}"
    if finished.ending is not Ending.EXITED or not client.status:
        return finished.failure() or "it ended before the turn did"
    if client.compacted:
        return COMPACTED
    if client.sandbox == "readOnly":
        return "its sandbox is read-only, and does not let it edit"
    if client.status != "completed" and not client.ran_out:
        return f"its turn was {client.status}"
    return "" if client.entries else "the model said nothing"
