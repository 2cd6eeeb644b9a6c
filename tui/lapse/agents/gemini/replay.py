"""The adapter for Gemini CLI: imports a written session into a scratch home, and reads its events."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from lapse.agents.gemini import AGENT
from lapse.agents.gemini.replay_home import (
    HEADLESS,
    journal_in,
    make_home,
    project_files_hidden,
    users_settings,
    users_steering_file,
)
from lapse.agents.gemini.writer import session_text, shielded, would_be_dropped
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.process import Finished, run_process
from lapse.replay.adapters import AgentChoice
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.cli import COMPACTED, CliAdapter, events_in, out_of_turns
from lapse.replay.adapters.command import write_text
from lapse.replay.adapters.offer import SHELL, InertTool, inert_servers
from lapse.replay.incident import Incident
from lapse.transcript import fields
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.resumable import resumable_messages
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry

_NO_LOGIN_STATUS = 41
_OUT_OF_TURNS_STATUS = 53
_LONGEST_SERVER, _LONGEST_TOOL = 18, 40
_MODE_OPTIONS = ("--approval-mode", "--yolo", "-y")
_SERVER_TROUBLE = "MCP issues detected"


class GeminiAdapter(CliAdapter):
    agent = AGENT
    command = "gemini"

    def __init__(self, incident: Incident, choice: AgentChoice) -> None:
        super().__init__(incident, choice)
        if mode := next((word for word in self.arguments if word.partition("=")[0] in _MODE_OPTIONS), None):
            raise LapseError(
                f"a replay cannot take {mode}: any other mode hides Gemini CLI's edit tools, or lifts their "
                "limits. To let commands run, pass --allow-shell"
            )
        self._settings = users_settings()

    def run(self, job: Job) -> RunOutput:
        # The real shell is denied outright, not hooked: a hook that fails lets the command run.
        tools = [_fitted(tool) for tool in self.offer.tools]
        if not job.allow_shell:
            tools.append(_fitted(SHELL))
        read_steering = not self.steering_is_recorded
        home = make_home(job, self._settings, inert_servers(tools, job.scratch), read_steering=read_steering)
        session = session_text(job.history, str(job.workspace))
        words = [self.program, "--session-file", str(write_text(job.scratch / "slice.jsonl", session))]
        words += ["--approval-mode", "auto_edit", "--output-format", "stream-json"]
        if self.model:
            words += ["--model", self.model]
        words += self.arguments
        with project_files_hidden(job, read_steering=read_steering):
            done = run_process(
                words,
                folder=job.workspace,
                stdin=write_text(job.scratch / "task.md", shielded(job.task)),
                timeout=job.timeout,
                stop=job.stop,
                variables=HEADLESS | {"GEMINI_CLI_HOME": str(home), "TMPDIR": str(job.scratch)},
            )
        events = list(events_in(done.output))
        entries = tuple(_entries(events, tools))
        result = next((event for event in reversed(events) if event.get("type") == "result"), {})
        ran_out = done.status == _OUT_OF_TURNS_STATUS
        failure = "" if ran_out else _failure(done, events, result, entries)
        served = [] if _SERVER_TROUBLE in done.errors + done.output else tools
        lacking = self.offer.lacking((t.recorded for t in served), shell=job.allow_shell or bool(served))
        return RunOutput(
            entries,
            done.output,
            done.errors,
            failure or _loss(session, journal_in(home)),
            out_of_turns(job) if ran_out else lacking,
            (*_notes(job), *self.steering_notes()),
            fields.count(fields.mapping(result.get("stats")).get("input_tokens")),
        )

    def users_steering(self) -> list[Path]:
        return [] if self.steering_is_recorded else [users_steering_file()]


def _fitted(tool: InertTool) -> InertTool:
    """Gemini CLI takes a server's name to end at the first underscore, and garbles a long name."""
    return replace(
        tool, server=tool.server.replace("_", "-")[:_LONGEST_SERVER], name=tool.name[-_LONGEST_TOOL:]
    )


def _entries(events: Sequence[Record], inert: Sequence[InertTool]) -> Iterator[Entry]:
    recorded = {f"mcp_{tool.server}_{tool.name}": tool.recorded for tool in inert}
    for is_reply, run in groupby(events, lambda event: event.get("role") == "assistant"):
        if is_reply:
            yield Entry(Kind.REPLY, "".join(fields.text(chunk.get("content")) for chunk in run))
            continue
        for call in (event for event in run if event.get("type") == "tool_use"):
            name, call_id = fields.text(call.get("tool_name")), fields.text(call.get("tool_id"))
            yield call_entry(recorded.get(name, name), call_id, call.get("parameters"))


def _failure(done: Finished, events: Sequence[Record], result: Record, entries: Sequence[Entry]) -> str:
    if done.status == _NO_LOGIN_STATUS:
        return "it is not logged in; run gemini and sign in, or set GEMINI_API_KEY"
    if said := fields.text(fields.mapping(result.get("error")).get("message")):
        return f"it failed: {one_line(said)}"
    if failure := done.failure():
        return failure
    # It gives up on a loop, or on an answer that is empty or blocked, and still exits with 0.
    if gave_up := next((event for event in events if event.get("type") == "error"), None):
        return f"it gave up: {one_line(fields.text(gave_up.get('message')))}"
    return "" if entries and result.get("status") == "success" else "the model said nothing"


def _loss(session: str, journal: str) -> str:
    """No event tells of either loss, but each leaves its tag in the journal."""
    if not journal:
        return "it kept no journal of the slice"
    for tag, loss in (
        ("<state_snapshot>", COMPACTED),
        ("<tool_output_masked>", "it masked old tool results, as it does beyond about 80k tokens of them"),
    ):
        if tag in journal and tag not in session:
            return loss
    return ""


def _notes(job: Job) -> Iterator[str]:
    yield "Gemini CLI puts a <session_context> message of its own before the slice."
    if (messages := resumable_messages(job.history)) and messages[-1][0].kind is Kind.RESULT:
        yield "After a slice that ends with a result, Gemini CLI inserts a reply that calls it interrupted."
    if any(entry.kind is Kind.SYSTEM for entry in job.history):
        yield "Gemini CLI sends its own system prompt, so the recorded one follows it in the user's role."
    users = (entry.text for entry in job.history if entry.kind not in FROM_MODEL and not entry.call_id)
    if any(map(would_be_dropped, (*users, job.task))):
        yield (
            "Gemini CLI drops a message that starts with /, ? or a context tag, "
            "so an invisible character (U+2060) was put before each."
        )
