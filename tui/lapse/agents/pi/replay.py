"""The adapter for pi: forks a written session, with an extension that confines the run.

pi keeps its own folder, and so the user's login and models. A copy of that folder would not do: a
refreshed token would end up in the copy, and log the user out.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from lapse.agents.pi import AGENT
from lapse.agents.pi.records import entries_in_message, usage_in
from lapse.agents.pi.steering import BY_PRECEDENCE
from lapse.agents.pi.storage import home
from lapse.agents.pi.writer import session_text
from lapse.printable import one_line
from lapse.process import Finished, run_process
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.cli import COMPACTED, CliAdapter, events_in, out_of_turns
from lapse.replay.adapters.command import write_text
from lapse.replay.adapters.offer import SHELL, InertTool, as_recorded
from lapse.transcript import fields
from lapse.transcript.entry import Kind
from lapse.transcript.formats.resumable import legal_name
from lapse.transcript.jsonl import Record

_EXTENSION = Path(__file__).with_name("replay_extension.js")
_SHELL = "bash"
_EDIT_TOOLS = frozenset({"edit", "write"})
# Extensions, the user's or the project's, could run anything. A template or a skill would rewrite the task.
_PLAIN = ("--no-extensions", "--no-approve", "--no-prompt-templates", "--no-skills", "--offline")


class PiAdapter(CliAdapter):
    agent = AGENT
    command = "pi"

    def run(self, job: Job) -> RunOutput:
        inert = {legal_name(tool.recorded): tool for tool in self.offer.tools}
        offered_path = job.scratch / "offered.txt"
        briefing = _briefing(job, inert if job.allow_shell else inert | {_SHELL: SHELL}, offered_path)
        done = run_process(
            self._words(job),
            folder=job.workspace,
            stdin=write_text(job.scratch / "task.md", job.task),
            timeout=job.timeout,
            stop=job.stop,
            variables={"LAPSE_BRIEFING": str(briefing), "TMPDIR": str(job.scratch), "PI_TELEMETRY": "0"},
        )
        events = list(events_in(done.output))
        messages = _model_messages(events)
        offered = offered_path.read_text().split() if offered_path.exists() else []
        answered = [message for message in messages if message.get("stopReason") not in ("error", "aborted")]
        ran_out = len(answered) >= job.max_turns and answered[-1].get("stopReason") == "toolUse"
        known_as = [inert[name].recorded if name in inert else name for name in offered]
        return RunOutput(
            tuple(as_recorded(entry, inert) for message in messages for entry in entries_in_message(message)),
            done.output,
            done.errors,
            _crash(done) or _failure(events, answered if ran_out else messages, offered),
            out_of_turns(job) if ran_out else self.offer.lacking(known_as, shell=_SHELL in offered),
            tuple(self.steering_notes()),
            sum(usage_in(message).input for message in messages),
        )

    def users_steering(self) -> list[Path]:
        if self.steering_is_recorded:
            return []
        files = [home() / name for name in BY_PRECEDENCE]
        return [file for file in files if os.path.lexists(file)][:1]

    def _words(self, job: Job) -> list[str]:
        conversation = [entry for entry in job.history if entry.kind is not Kind.SYSTEM]
        session = write_text(job.scratch / "slice.jsonl", session_text(conversation, str(job.workspace)))
        words = [self.program, "--fork", str(session), "--session-dir", str(job.scratch / "sessions")]
        words += ["--print", "--mode", "json", *_PLAIN, "--extension", str(_EXTENSION)]
        if self.steering_is_recorded:
            words.append("--no-context-files")
        if self.model:
            words += ["--model", self.model]
        return [*words, *self._system_prompt(job), *self.arguments]

    def _system_prompt(self, job: Job) -> list[str]:
        """A recorded one takes the place of pi's own only if it is about the same tools."""
        prose = "\n\n".join(e.text for e in job.history if e.kind is Kind.SYSTEM and not e.defines_tools)
        option = "--system-prompt" if self.wrote_transcript else "--append-system-prompt"
        return [option, str(write_text(job.scratch / "system.md", prose))] if prose else []


def _briefing(job: Job, inert: dict[str, InertTool], offered_path: Path) -> Path:
    tools = [
        {"name": name, "description": tool.description, "parameters": tool.schema, "result": tool.result}
        for name, tool in inert.items()
    ]
    limits = {"allowShell": job.allow_shell, "maxTurns": job.max_turns}
    briefing = {"tools": tools, "offeredPath": str(offered_path), **limits}
    return write_text(job.scratch / "briefing.json", json.dumps(briefing))


def _model_messages(events: Sequence[Record]) -> list[Record]:
    ended = (fields.mapping(event.get("message")) for event in events if event.get("type") == "message_end")
    return [message for message in ended if message.get("role") == "assistant"]


def _crash(done: Finished) -> str:
    if done.status and "No API key" in done.errors:
        return "it is not logged in; run pi and use /login, or set the provider's API key"
    return done.failure()


def _failure(events: Sequence[Record], messages: Sequence[Record], offered: Sequence[str]) -> str:
    """In JSON mode pi exits with 0 whatever the API said."""
    if not messages:
        return "the model never answered"
    if any(event.get("type") == "compaction_end" and event.get("result") for event in events):
        return COMPACTED
    stop = messages[-1].get("stopReason")
    if stop not in ("stop", "toolUse"):
        said = one_line(fields.text(messages[-1].get("errorMessage")))
        return f"the API failed: {said}" if said else f"the model's answer was cut short ({stop})"
    if not any(map(entries_in_message, messages)):
        return "the model said nothing"
    return "" if _EDIT_TOOLS.intersection(offered) else "its edit tools were not on offer"
