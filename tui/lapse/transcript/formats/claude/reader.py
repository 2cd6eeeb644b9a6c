"""Sends each row of a Claude Code file to the thread that it belongs to."""

from collections.abc import Iterator
from pathlib import Path

from lapse.errors import LapseError
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats import fields, tools
from lapse.transcript.formats.base import LineReader, Reader
from lapse.transcript.formats.claude import rows
from lapse.transcript.formats.claude.chain import Chain, Link
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, decode
from lapse.transcript.model import Loss

_SPAWNING_TOOLS = ("Task", "Agent")
_TITLES = {"summary": "summary", "custom-title": "customTitle", "ai-title": "aiTitle"}
_CONVERSATION = ("user", "assistant", "attachment", "system")


class ClaudeReader(LineReader):
    shape = rows.Row
    entries_in = staticmethod(rows.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._links: dict[str, Link] = {}
        self._own = Chain(thread, self._links)
        self._own_is_sidechain: bool | None = None
        self._inline: dict[str, Chain] = {}
        self._queue: list[Entry] = []
        self._opened: set[Path] = set()

    def read(self, record: Record, place: Place) -> None:
        uuid, sort = record.get("uuid"), record.get("type")
        if not isinstance(uuid, str):
            self._read_unlinked(record, place)
        elif uuid not in self._links:  # A resume can write earlier rows again.
            parent_id = record.get("parentUuid")
            parent = self._links.get(parent_id) if isinstance(parent_id, str) else None
            parent = parent or self._stand_in_parent(record, place)
            if sort in _CONVERSATION and self._read_conversation(uuid, parent, record, place):
                parent = parent.chain.link
            elif sort != "progress" and sort not in _CONVERSATION:
                self.transcript.unknown_records += 1
            self._links[uuid] = parent

    def companions(self) -> Iterator[Reader]:
        if self.thread is not self.transcript.main:
            return
        path = self.input.path
        names = dict.fromkeys(
            name for name in (path.name.partition(".jsonl")[0], self.transcript.session_id) if name
        )
        found = (
            file
            for name in names
            for file in sorted((path.parent / name / "subagents").rglob("agent-*.jsonl"))
        )
        for file in found:
            # The summariser's request is filed as a subagent, but is no thread.
            if file not in self._opened and not file.name.startswith("agent-acompact"):
                self._opened.add(file)
                try:
                    yield self._open_subagent(file)
                except LapseError as error:
                    self.transcript.report_unreadable(error)

    def _open_subagent(self, file: Path) -> Reader:
        data = Input(file)
        thread = self.transcript.add_thread(file.stem.removeprefix("agent-"), data.name)
        try:
            about = fields.mapping(decode(file.with_suffix(".meta.json").read_bytes()))
        except (OSError, ValueError):
            about = {}
        thread.title, thread.spawned_by = (
            fields.text(about.get("description")),
            fields.text(about.get("toolUseId")),
        )
        return ClaudeReader(data, self.transcript, thread)

    def _read_conversation(self, uuid: str, parent: Link, row: Record, place: Place) -> bool:
        """Says whether the row moved its chain on."""
        chain, subtype = parent.chain, row.get("subtype")
        if subtype == "compact_boundary":
            chain.compact(fields.mapping(row.get("compactMetadata")), place)
            return True
        if subtype == "microcompact_boundary":
            chain.clear_results(
                fields.texts(fields.mapping(row.get("microcompactMetadata")).get("compactedToolIds")), place
            )
            return False
        if row["type"] in ("user", "assistant") and not isinstance(row.get("message"), dict):
            self.report("bad-record", place.line, f"this {row['type']} row has no message, so it was skipped")
            return False
        entries = [] if row.get("isApiErrorMessage") else self.source.take(row, place)
        if not entries:
            return False
        if row["type"] == "assistant":
            chain.add_reply(uuid, parent, row, entries, place)
            return True
        if chain.thread.parent or self._own_is_sidechain:
            self._note_task(chain.thread, entries)
        elif self._queue:
            self._queue = [queued for queued in self._queue if queued.digest != entries[0].digest]
        chain.add_input(uuid, parent, entries, place)
        return True

    def _stand_in_parent(self, row: Record, place: Place) -> Link:
        """For a row that starts a chain, or whose parent is not in the file."""
        if self._own_is_sidechain is None:
            self._own_is_sidechain = bool(row.get("isSidechain"))
            self._note_session(place)
        chain = (
            self._inline_chain(row) if row.get("isSidechain") and not self._own_is_sidechain else self._own
        )
        if not row.get("parentUuid"):
            return chain.root
        if chain.thread.history:
            self.report_missing_parent(place.line)
            chain.note_gap(place.line, Loss.TRUNCATED)
        return chain.link

    def _inline_chain(self, row: Record) -> Chain:
        """Version 1.0 writes subagents into the main file, each as a chain with its own root."""
        name = fields.text(row.get("agentId"))
        if not name and row.get("parentUuid") and self._inline:
            return next(reversed(self._inline.values()))
        name = name or f"agent-{len(self._inline) + 1}"
        if name not in self._inline:
            self._inline[name] = Chain(self.transcript.add_thread(name, self.input.name), self._links)
        return self._inline[name]

    def _note_session(self, place: Place) -> None:
        if self.thread is self.transcript.main:
            row = fields.mapping(self.source.record(place))
            self.transcript.project = fields.text(row.get("cwd"))
            self.transcript.version = fields.text(row.get("version"))
            session_id = fields.text(row.get("sessionId"))
            self.transcript.session_id = session_id if session_id.replace("-", "").isalnum() else ""

    def _note_task(self, thread: ThreadBuilder, entries: list[Entry]) -> None:
        """A subagent's prompt is its parent's words, and finds the call that started it."""
        if thread.turns or entries[0].kind is not Kind.PROMPT:
            return
        taken = {other.spawned_by for other in self.transcript.threads.values() if other is not thread}
        for parent in self.transcript.threads.values():
            for call in parent.calls.values():
                if call.name not in _SPAWNING_TOOLS or call.call_id in taken:
                    continue
                arguments = tools.arguments_of(call.text)
                if call.call_id == thread.spawned_by or (
                    not thread.spawned_by and arguments.get("prompt") == entries[0].text
                ):
                    thread.parent, thread.spawned_by = parent.id, call.call_id
                    thread.title = thread.title or fields.text(arguments.get("description"))
                    return

    def _read_unlinked(self, row: Record, place: Place) -> None:
        sort = fields.text(row.get("type"))
        if sort == "queue-operation":
            self._read_queue(row, place)
        elif sort in _TITLES:
            if sort == "custom-title" or not self.thread.title:
                self.thread.title = fields.text(row.get(_TITLES[sort]))
        elif sort in ("user", "assistant"):
            self.report("bad-record", place.line, f"this {sort} row has no uuid, so it was skipped")
        elif not sort.startswith(rows.BOOKKEEPING):
            self.transcript.unknown_records += 1

    def _read_queue(self, row: Record, place: Place) -> None:
        """Up to 2.1.39 the queue is the only record of a message that was typed while a tool ran."""
        match row.get("operation"):
            case "enqueue":
                self._queue += self.source.take(row, place)
            case "dequeue":
                del self._queue[:1]
            case "popAll":
                self._queue.clear()
            case "remove" if self._queue:
                named = [entry for entry in self._queue if entry.text == row.get("content")]
                removed = (named or [entry for entry in self._queue if entry.words] or self._queue)[0]
                self._queue.remove(removed)
                if removed.words:
                    self._own.deliver(removed)
