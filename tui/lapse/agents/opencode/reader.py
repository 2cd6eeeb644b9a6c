"""Feeds sessions their messages, from an export or from the database."""

from collections import defaultdict
from collections.abc import Iterator

from lapse.agents.opencode.messages import entries_in
from lapse.agents.opencode.session import OpencodeSession
from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Place
from lapse.transcript.formats.base import JsonSource, Reader
from lapse.transcript.formats.document import DocumentReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record


class ExportReader(DocumentReader):
    def steps(self) -> Iterator[Place]:
        document, source = self.document(), JsonSource(self.input, entries_in)
        _describe(self.transcript, fields.mapping(document.field("info")))
        session = OpencodeSession(self.transcript, self.thread, source)
        for message, place in document.records("messages", source):
            session.read(message, place)
            yield place
        session.finish()


class DatabaseReader(DocumentReader):
    """Reads one session as the main thread, and those that descend from it as subagents."""

    _message_count = 1

    def steps(self) -> Iterator[Place]:
        # Every chat file is first offered to this format, and should not pay for importing SQLite.
        from lapse.agents.opencode.database import Database, SessionSource

        database = Database(self.input)
        sessions = database.sessions()
        chosen = self._choose(sessions)
        _describe(self.transcript, chosen)
        children: defaultdict[str, list[Record]] = defaultdict(list)
        for info in sessions:
            if info is not chosen and info["parentID"] and self.input.wants_subagents:
                children[info["parentID"]].append(info)

        queue = [(chosen, self.thread)]
        for info, thread in queue:
            source = SessionSource(database, info["id"])
            self._message_count = len(source.message_ids)
            session = OpencodeSession(self.transcript, thread, source)
            for message, place in source.records():
                session.read(message, place)
                yield place
            session.finish()
            for child in children.pop(info["id"], ()):
                subagent = self.transcript.add_thread(fields.text(child["id"]), self.input.name)
                subagent.title, subagent.parent = fields.text(child["title"]), thread.id
                subagent.spawned_by = session.spawning_calls.get(child["id"], "")
                queue.append((child, subagent))

    def progress_at(self, place: Place) -> float:
        return place.line / self._message_count

    def _choose(self, sessions: list[Record]) -> Record:
        """The session that the path names, or else the newest that is no subagent."""
        wanted = self.input.session
        for info in reversed(sessions):
            if info["id"] == wanted or not (wanted or info["parentID"]):
                return info
        if wanted:
            raise LapseError(f"it holds no session {wanted!r}", self.input.name)
        raise LapseError("it holds no session", self.input.name)


def _describe(transcript: TranscriptBuilder, info: Record) -> None:
    transcript.session_id = fields.text(info.get("id"))
    transcript.project = fields.text(info.get("directory"))
    transcript.version = fields.text(info.get("version"))
    transcript.main.title = fields.text(info.get("title"))


def recognises(head: FileHead) -> bool:
    first = head.first_element("messages")
    is_export = {"info", "parts"} <= first.keys() if first else head.keys == ["info", "messages"]
    return is_export or head.input.is_database


def choose_reader(data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> Reader:
    if data.is_database:
        return DatabaseReader(data, transcript, thread)
    return ExportReader(data, transcript, thread)
