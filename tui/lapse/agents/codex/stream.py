"""Reads what `codex exec --json` prints: what was done, but not the requests that did it."""

from lapse.agents.codex.lines import usage_in
from lapse.transcript import fields
from lapse.transcript.actions import Edit
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.stream import StreamReader
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry, result_entry


class CodexStreamReader(StreamReader):
    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._running: set[str] = set()
        self._runs = 0

    @staticmethod
    def recognises(head: FileHead) -> bool:
        return any(
            (event.get("type") == "thread.started" and "thread_id" in event)
            or (event.get("type") == "item.completed" and "item" in event)
            for event in head.records
        )

    @staticmethod
    def entries_in(event: Record) -> list[Entry]:
        item = fields.mapping(event.get("item"))
        call = _call(item)
        if event.get("type") == "item.started":
            return [call] if call else []
        if call:
            return [call, _result(item)]
        if item.get("type") == "agent_message":
            return [Entry(Kind.REPLY, fields.text(item.get("text")))]
        return []

    def read(self, event: Record, place: Place) -> None:
        match event.get("type"):
            case "thread.started":
                self.enter_session(fields.text(event.get("thread_id")))
                self._runs += 1
            case "turn.started":
                self.current.end_exchange()
            case "turn.completed":
                self.current.thread.bill(usage_in(fields.mapping(event.get("usage"))), "", covers_turns=True)
            case "item.started" | "item.completed":
                self._read_item(event, place)

    def _read_item(self, event: Record, place: Place) -> None:
        entries = self.source.take(event, place)
        if entries and entries[0].kind is Kind.CALL:
            for entry in entries:  # Each run numbers its items from 0.
                entry.call_id = f"{self._runs}-{entry.call_id}"
            call_id = entries[0].call_id
            if call_id in self._running:
                del entries[0]
            self._running.add(call_id)
        self.current.add(entries, place)


def _call(item: Record) -> Entry | None:
    call_id = fields.text(item.get("id"))
    match item.get("type"):
        case "command_execution":
            return call_entry("shell", call_id, {"command": item.get("command")})
        case "file_change":
            changes = fields.mappings(item.get("changes"))
            call = call_entry("file_change", call_id, {"changes": changes})
            return call.with_actions(tuple(map(_edit, changes)))
        case "mcp_tool_call":
            name = f"mcp__{fields.text(item.get('server'))}__{fields.text(item.get('tool'))}"
            return call_entry(name, call_id, item.get("arguments"))
        case "web_search":
            return call_entry("web_search", call_id, {"query": item.get("query")})
        case "collab_tool_call":
            return call_entry(fields.text(item.get("tool")), call_id, {"prompt": item.get("prompt")})
    return None


def _edit(change: Record) -> Edit:
    path = fields.text(change.get("path"))
    if change.get("kind") == "delete":
        return Edit(path, "delete")
    return Edit(path, "modify", lacks_text=True)


def _result(item: Record) -> Entry:
    status = fields.text(item.get("status"))
    output = (
        fields.text(item.get("aggregated_output"))
        or fields.content_text(fields.mapping(item.get("result")).get("content"))
        or fields.text(fields.mapping(item.get("error")).get("message"))
    )
    result = result_entry(fields.text(item.get("id")), output or status)
    result.failed, result.refused = status in ("failed", "declined"), status == "declined"
    return result
