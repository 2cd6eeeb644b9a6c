"""Sends each row of a Claude Code file to the thread that it belongs to."""

from collections.abc import Iterator
from pathlib import Path

from lapse.agents.claude import rows
from lapse.agents.claude.chain import Chain, Link
from lapse.agents.claude.side_requests import MODEL_CALLS, SideRequestReader
from lapse.agents.claude.spawns import SpawningCalls, sibling_files
from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.compression import without_compression_suffix
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.base import Reader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.linked import LinkedReader, LinkKeys
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, decode
from lapse.transcript.model import AuditCode, CompactionKind

_TITLES = {"summary": "summary", "custom-title": "customTitle", "ai-title": "aiTitle"}
_CONVERSATION = ("user", "assistant", "attachment", "system")
_FOREIGN_HISTORY = "(the earlier history of another session, which this file lacks)"


class ClaudeReader(LinkedReader):
    keys = LinkKeys("uuid", "parentUuid", "logicalParentUuid")
    shape = rows.RowKeys
    entries_in = staticmethod(rows.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._links: dict[str, Link] = {}
        self._own = Chain(thread, self._links)
        self._own_is_sidechain: bool | None = None
        self._inline: dict[str, Chain] = {}
        self._queue: list[Entry] = []
        self._opened: set[Path] = set()
        self._spawns = SpawningCalls()

    def read(self, record: Record, place: Place) -> None:
        uuid, sort, links = record.get("uuid"), record.get("type"), self._links
        if not isinstance(uuid, str):
            self._read_unlinked(record, place)
        elif uuid not in links:  # It was read ahead, or a resume wrote it again.
            parent_id = record.get("parentUuid")
            parent = links.get(parent_id) if isinstance(parent_id, str) else None
            if parent is None:
                self.read_ancestors(record, place, links)
                parent = links.get(fields.text(parent_id)) or self._stand_in_parent(record, place)
            if sort != "progress" and sort not in _CONVERSATION:
                self.transcript.unknown_records += 1
            elif sort != "progress" and self._read_conversation(uuid, parent, record, place):
                parent = parent.chain.link
            elif parent is not parent.chain.link and self._is_written_late(parent, record, place):
                parent = parent.as_stray()
            links[uuid] = parent

    def companions(self) -> Iterator[Reader]:
        if self.thread is not self.transcript.main:
            return
        path = self.input.path
        names = dict.fromkeys(
            name for name in (path.name.partition(".jsonl")[0], self.transcript.session_id) if name
        )
        found = [
            file
            for name in names
            for file in sorted((path.parent / name / "subagents").rglob("agent-*.jsonl*"))
            if without_compression_suffix(file.name).endswith(".jsonl")
        ]
        if not found and not self._own_is_sidechain:
            found = sibling_files(path.parent, self.transcript.session_id, self._spawns)
        found += [file for name in names for file in (path.parent / name / "subagents").glob(MODEL_CALLS)]
        for file in found:
            if file not in self._opened:
                self._opened.add(file)
                try:
                    yield self._open_subagent(file)
                except LapseError as error:
                    self.transcript.report_unreadable(error)

    def _open_subagent(self, file: Path) -> Reader:
        # The summariser's request is filed as a subagent, but is no thread.
        if file.name.startswith("agent-acompact") or file.match(MODEL_CALLS):
            return SideRequestReader(file, self.thread)
        data = Input(file)
        file = file.with_name(without_compression_suffix(file.name))
        thread = self.transcript.add_thread(file.stem.removeprefix("agent-"), data.name)
        try:
            about = fields.mapping(decode(file.with_suffix(".meta.json").read_bytes()))
        except (OSError, ValueError):
            about = {}
        thread.title, thread.spawned_by = (
            fields.text(about.get("description")),
            fields.text(about.get("toolUseId")),
        )
        reader = ClaudeReader(data, self.transcript, thread)
        reader._spawns = self._spawns
        return reader

    def _read_conversation(self, uuid: str, parent: Link, row: Record, place: Place) -> bool:
        """Says whether the row moved its chain on."""
        chain, subtype = parent.chain, row.get("subtype")
        if subtype == "compact_boundary":
            self._read_late_results(chain, place)
            chain.compact(fields.mapping(row.get("compactMetadata")), place)
            return True
        if subtype == "microcompact_boundary":
            self._read_late_results(chain, place)
            chain.clear_results(
                fields.texts(fields.mapping(row.get("microcompactMetadata")).get("compactedToolIds")), place
            )
            return False
        if row["type"] in ("user", "assistant") and not isinstance(row.get("message"), dict):
            self.report(
                AuditCode.BAD_RECORD, place.line, f"this {row['type']} row has no message, so it was skipped"
            )
            return False
        if row.get("isApiErrorMessage"):
            chain.thread.note_error(
                fields.content_text(fields.mapping(row.get("message")).get("content")), place
            )
            return False
        entries = self.source.take(row, place)
        if not entries:
            return False
        if chain.unanswered and chain.is_past_response(row, entries[0]):
            self._read_late_results(chain, place)
        if row["type"] == "assistant":
            self._spawns.note(chain.thread, entries)
            chain.add_reply(uuid, parent, row, entries, place)
            return True
        if chain.thread.parent or self._own_is_sidechain:
            self._note_task(chain.thread, entries)
        elif self._queue:
            self._queue = [queued for queued in self._queue if queued.digest != entries[0].digest]
        chain.add_input(uuid, parent, entries, place)
        return True

    def _read_late_results(self, chain: Chain, place: Place) -> None:
        """A result hangs off its own call, so no later row need name it, and it can be written after them."""
        parents = list(chain.unanswered.values())
        while parents and chain.unanswered:
            for later in self.later_children(parents.pop(0), place):
                entries = self.source.entries(later)
                if entries and entries[0].kind is Kind.RESULT and entries[0].call_id in chain.unanswered:
                    self.read_ahead(later, place)
                    # A result that a repair added hangs off the one before it.
                    parents.append(fields.text(fields.mapping(self.source.record(later)).get("uuid")))

    def _is_written_late(self, parent: Link, row: Record, place: Place) -> bool:
        """Whether a row that hangs off an earlier point, and adds nothing, is no first step of a rewind."""
        if parent.is_stray or parent is parent.chain.root:
            return False
        if row["type"] == "progress":
            data = fields.mapping(fields.mapping(self.source.record(place)).get("data"))
            return data.get("hookEvent") not in rows.OPENING_HOOKS
        turns = parent.chain.thread.turns
        return bool(turns) and "" < fields.text(row.get("timestamp")) < turns[-1].time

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
        if chain is self._own and chain.thread.history and (other := self._other_session(place)):
            return self._foreign_chain(other, place).link
        if chain.thread.history:
            self.report_missing_parent(place.line)
            chain.note_gap(place.line, CompactionKind.TRUNCATED)
        return chain.link

    def _other_session(self, place: Place) -> str:
        """Returns the session that a row names, unless that is this file's."""
        named = fields.text(fields.mapping(self.source.record(place)).get("sessionId"))
        if not self.transcript.session_id or named == self.transcript.session_id:
            return ""
        return "" if named in self.input.path.name or self.thread.parent else named

    def _foreign_chain(self, session_id: str, place: Place) -> Chain:
        """Rows that another session wrote into this file continue its history, which is not here."""
        name = f"session-{session_id[:8]}"
        if name not in self._inline:
            chain = Chain(self.transcript.add_thread(name, self.input.name), self._links)
            chain.thread.parent, chain.thread.title = "", "Rows of another session"
            chain.thread.append(Entry(Kind.INJECTED, _FOREIGN_HISTORY, opaque=True, place=place))
            self._inline[name] = chain
            cause = f"these rows continue another session, {session_id}, whose history is not in this file"
            self.report(AuditCode.MISSING_HISTORY, place.line, cause)
        return self._inline[name]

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
        if not thread.turns and entries[0].kind is Kind.PROMPT:
            self._spawns.claim(thread, entries[0])

    def _read_unlinked(self, row: Record, place: Place) -> None:
        sort = fields.text(row.get("type"))
        if sort == "queue-operation":
            self._read_queue(row, place)
        elif sort in _TITLES:
            if sort == "custom-title" or not self.thread.title:
                self.thread.title = fields.text(row.get(_TITLES[sort]))
        elif sort in ("user", "assistant"):
            self.report(AuditCode.BAD_RECORD, place.line, f"this {sort} row has no uuid, so it was skipped")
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


def recognises(head: FileHead) -> bool:
    return any("uuid" in record and "parentUuid" in record for record in head.records)
