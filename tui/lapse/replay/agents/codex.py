"""The adapter for Codex: injects the history into a thread of its app server that is never saved."""

import os
from pathlib import Path

from lapse.printable import one_line
from lapse.process import Ending, Finished, run_process
from lapse.replay.agents import AgentChoice
from lapse.replay.agents.base import Agent, Answer, Job
from lapse.replay.agents.cli import COMPACTED, CliAgent, out_of_turns, with_recorded_model
from lapse.replay.agents.codex_dialogue import Turn
from lapse.replay.agents.offer import SHELL
from lapse.replay.incident import Incident
from lapse.transcript.entry import Kind
from lapse.transcript.formats.codex.writer import response_items
from lapse.transcript.jsonl import Record

_EDIT_TOOLS = ("apply_patch",)
_SHELL_TOOLS = ("exec_command", "write_stdin")
_BUILT_IN = (*_EDIT_TOOLS, *_SHELL_TOOLS, "exec", "wait", "update_plan", "view_image", "request_user_input")
_BEYOND_THE_WORKSPACE = (
    "apps", "browser_use", "computer_use", "hooks", "image_generation", "memories", "multi_agent", "plugins",
    "shell_snapshot",
)  # fmt: skip
_NEVER_REACHED = 10**9
_SETTINGS = {
    "agents": {"enabled": False},
    "notify": [],
    "web_search": "disabled",
    "model_auto_compact_token_limit": _NEVER_REACHED,
    "tool_output_token_limit": _NEVER_REACHED,
    "sandbox_workspace_write": {
        "writable_roots": [],
        "network_access": False,
        "exclude_slash_tmp": True,
        "exclude_tmpdir_env_var": True,
    },
}
_PREAMBLE = "Codex inserts its own notes on permissions and the environment before the slice."
_STEERING = (
    "Codex inserts its own notes on permissions and the environment, and any AGENTS.md, before the slice."
)
_NO_SHELL = "Its shell is inert, so it cannot read files. With --allow-shell, its commands run."


def adapter(incident: Incident, choice: AgentChoice) -> Agent:
    return CodexAgent(incident, with_recorded_model(incident, choice, CodexAgent.command))


class CodexAgent(CliAgent):
    command = "codex"
    title = "Codex"

    def run(self, job: Job) -> Answer:
        # Codex reads files through its shell, so it keeps that wherever its sandbox is sure to confine it.
        has_shell = job.allow_shell or not (self.offer.needs_shell or _has_standing_approvals())
        tools = {tool.name: tool for tool in self.offer.tools if tool.name not in _BUILT_IN}
        if not has_shell:
            tools[SHELL.name] = SHELL
        base = [e for e in job.history if e.kind is Kind.SYSTEM and self.wrote_transcript]
        items = response_items([entry for entry in job.history if entry not in base])
        instructions = "\n\n".join(entry.text for entry in base if not entry.defines_tools)
        turn = Turn(self._thread(instructions, has_shell), items, job.task, tools, job.max_turns)
        finished = run_process(
            [self.program, "app-server", *self.arguments],
            folder=job.workspace,
            stdin=turn.dialogue,
            timeout=job.timeout,
            stop=job.stop,
        )
        offered = [*_EDIT_TOOLS, *(_SHELL_TOOLS if has_shell else ()), *(t.recorded for t in tools.values())]
        return Answer(
            tuple(turn.entries),
            finished.output,
            finished.errors,
            _failure(finished, turn),
            out_of_turns(job) if turn.ran_out else self.offer.lacking(offered, shell=True),
            (_PREAMBLE if self.steering_is_recorded else _STEERING, *(() if has_shell else (_NO_SHELL,))),
            turn.input_tokens,
        )

    def _thread(self, instructions: str, has_shell: bool) -> Record:
        """No `cwd` is named: Codex would write it into the user's settings as a trusted project."""
        features = dict.fromkeys(_BEYOND_THE_WORKSPACE, False) | {"shell_tool": has_shell}
        config = _SETTINGS | {"features": features}
        if self.steering_is_recorded:
            config["project_doc_max_bytes"] = 0
        return {
            "ephemeral": True,
            "sandbox": "workspace-write",
            "approvalPolicy": "never",
            "model": self.model,
            "baseInstructions": instructions or None,
            "config": config,
        }


def _has_standing_approvals() -> bool:
    """A command that the user once approved for good runs outside the sandbox."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return any(home.glob("rules/*.rules"))


def _failure(finished: Finished, turn: Turn) -> str:
    """The app server exits with 0 whatever became of the turn."""
    if turn.error:
        return f"it reported an error: {one_line(turn.error)}"
    if finished.ending is not Ending.EXITED or not turn.status:
        return finished.failure() or "it ended before the turn did"
    if turn.compacted:
        return COMPACTED
    if turn.sandbox == "readOnly":
        return "its sandbox is read-only, and does not let it edit"
    if turn.status != "completed" and not turn.ran_out:
        return f"its turn was {turn.status}"
    return "" if turn.entries else "the model said nothing"
