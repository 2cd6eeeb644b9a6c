"""Reads a Copilot CLI log, in which the events of the main thread and of its subagents are interleaved."""

from lapse.agents.copilot import events
from lapse.agents.copilot.events import usage_in
from lapse.agents.copilot.thread import CopilotThread
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Place
from lapse.transcript.formats.base import LineReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import arguments_of

_TELLING_TYPES = ("session.start", "session.resume", "user.message", "assistant.message")
# Most events are for the screen or for accounting, and each version adds some to these families.
_KNOWN_FAMILIES = frozenset({
    "assistant", "external_tool", "hook", "human_response", "mcp", "model", "permission", "skill",
    "subagent", "system", "tool", "tool_search",
})  # fmt: skip


def recognises(head: FileHead) -> bool:
    return any(
        record.get("type") in _TELLING_TYPES and isinstance(record.get("data"), dict)
        for record in head.records
    )


class CopilotReader(LineReader):
    shape = events.EventKeys
    entries_in = staticmethod(events.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._main = CopilotThread(thread)
        self._subagents: dict[str, CopilotThread] = {}
        self._skills: dict[str, Entry] = {}
        """The session's skills by name. A skill's text is logged once, and later events refer to it."""

    def read(self, record: Record, place: Place) -> None:
        event_type, data = fields.text(record.get("type")), fields.mapping(record.get("data"))
        thread = self._thread_of(record, data)
        entries = self.source.take(record, place)
        match event_type:
            case "tool.execution_complete" if entries and not data.get("isUserRequested"):
                thread.add_result(entries[0])
            case "assistant.message":
                thread.add_answer(entries, data, fields.time(record.get("timestamp")), place)
            case "user.message":
                thread.add_user_message(entries, data)
            case "system.message":
                thread.set_system_prompt(entries, data)
            case "hook.end":
                thread.add_hook_notes(entries, fields.text(data.get("hookType")))
            case "skill.invoked" | "skill.invoked_ref":
                name = fields.text(data.get("name"))
                if entries:
                    self._skills[name] = entries[0]
                thread.last_skill = self._skills.get(name)
            case "skill.context_delivered_ref":
                thread.add_notes(self._skill_in(data))
            case "abort" | "session.error" | "subagent.failed":
                thread.stop()
                thread.builder.note_error(fields.first_text(data, ("message", "error")), place)
            case _ if event_type.startswith("session."):
                self._read_session_event(thread, event_type, data, entries, place)
            case _ if event_type.partition(".")[0] in _KNOWN_FAMILIES:
                thread.add_notes(entries)
            case _:
                self.transcript.unknown_records += 1

    def _read_session_event(
        self, thread: CopilotThread, event_type: str, data: Record, entries: list[Entry], place: Place
    ) -> None:
        builder = thread.builder
        builder.window = fields.count(data.get("tokenLimit")) or builder.window
        thread.model = fields.first_text(data, ("newModel", "selectedModel")) or thread.model
        match event_type:
            case "session.start":
                self.transcript.session_id = fields.text(data.get("sessionId"))
                self.transcript.version = fields.text(data.get("copilotVersion"))
                self.transcript.project = fields.text(fields.mapping(data.get("context")).get("cwd"))
            case "session.resume":
                thread.resume()
            case "session.title_changed":
                builder.title = fields.text(data.get("title"))
            case "session.model_change":
                thread.drop_reasoning()
            case "session.usage_record":
                thread.usage = fields.mapping(data.get("usage"))
                builder.window = fields.count(thread.usage.get("maxPromptTokens")) or builder.window
            case "session.plan_changed":
                thread.carried.has_plan = data.get("operation") != "delete"
            case "session.compaction_start":
                thread.start_compaction()
            case "session.compaction_complete":
                counts = fields.mapping(data.get("compactionTokensUsed"))
                for turn in builder.turns[-1:]:
                    builder.bill(usage_in(counts), fields.text(counts.get("model")) or turn.model, turn.time)
                thread.end_compaction(entries, fields.text(data.get("trigger")))
            case "session.truncation":
                thread.truncate(fields.count(data.get("postTruncationMessagesLength")), place.line)
            case "session.context_cleared":
                thread.clear(place.line)
            case _:
                thread.add_notes(entries)

    def _thread_of(self, record: Record, data: Record) -> CopilotThread:
        """Early versions know a subagent only by the id of the call that started it."""
        call_id = fields.text(data.get("parentToolCallId"))
        if record.get("type") == "subagent.started":
            call_id = fields.text(data.get("toolCallId"))
        agent_id = fields.text(record.get("agentId")) or call_id
        if not agent_id:
            return self._main
        if agent_id not in self._subagents:
            self._subagents[agent_id] = CopilotThread(self.transcript.add_thread(agent_id, self.input.name))
        subagent = self._subagents[agent_id]
        if call_id and not subagent.builder.spawned_by:
            self._link_to_parent(subagent, call_id)
        return subagent

    def _link_to_parent(self, subagent: CopilotThread, call_id: str) -> None:
        subagent.builder.spawned_by = call_id
        for parent in (self._main, *self._subagents.values()):
            if call := parent.builder.calls.get(call_id):
                subagent.builder.parent = parent.builder.id
                subagent.builder.title = fields.text(arguments_of(call.text).get("description"))
                subagent.spawning_call = call
                return

    def _skill_in(self, data: Record) -> list[Entry]:
        """Puts together a skill as it was delivered, from its logged text and the wrapping."""
        skill = self._skills.get(fields.text(data.get("source")).removeprefix("skill-"))
        if skill is None:
            return []
        return [
            skill.with_text(fields.text(data.get("prefix")) + skill.text + fields.text(data.get("suffix")))
        ]
