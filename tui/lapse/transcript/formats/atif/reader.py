"""Reads a trajectory, then its continuations, then its subagents, whether embedded or in other files."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Place
from lapse.transcript.formats.atif import steps
from lapse.transcript.formats.atif.references import References
from lapse.transcript.formats.atif.steps import Trajectory
from lapse.transcript.formats.base import JsonSource
from lapse.transcript.formats.document import DocumentReader, JsonDocument
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.model import AuditCode, Damage

_IDS = ("trajectory_id", "session_id")


class AtifReader(DocumentReader):
    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._references = References(data)
        self._subagents: deque[Iterator[Place]] = deque()
        self._spawning_calls: dict[tuple[str, str], str] = {}
        """By the parent's thread and the subagent's id."""

    def steps(self) -> Iterator[Place]:
        document = self.document()
        if document.has_list("steps"):
            self.transcript.session_id = fields.text(document.field("session_id"))
        agent = fields.mapping(document.field("agent"))
        self.transcript.agent = fields.text(agent.get("name")) or self.transcript.agent
        self.transcript.version = fields.text(agent.get("version"))
        yield from self._read_thread(self.thread, self.input, document)
        while self._subagents:
            try:
                yield from self._subagents.popleft()
            except LapseError as error:
                self.transcript.report_unreadable(error)

    def _read_thread(self, thread: ThreadBuilder, data: Input, document: JsonDocument) -> Iterator[Place]:
        trajectory, is_continuation = Trajectory(thread), False
        while True:
            agent = fields.mapping(document.field("agent"))
            is_continuation |= bool(fields.mapping(agent.get("extra")).get("continuation_index"))
            trajectory.open_file(fields.text(agent.get("model_name")), is_continuation=is_continuation)
            yield from self._read_steps(thread, trajectory, data, document)
            self._subagents += (
                self._read_subagent(thread, data, place) for place in document.places("subagent_trajectories")
            )
            if not (following := self._continuation(data, document)):
                return
            (data, document), is_continuation = following, True

    def _read_steps(
        self, thread: ThreadBuilder, trajectory: Trajectory, data: Input, document: JsonDocument
    ) -> Iterator[Place]:
        source = JsonSource(data, steps.entries_in)
        for step, place in document.records("steps", source):
            if step.get("source") in steps.SOURCES:
                trajectory.read(step, source.take(step, place), place)
                self._note_subagents(step, thread, data)
            else:
                message = "this step has an unknown source, so it was skipped"
                self.transcript.damage.append(Damage(AuditCode.BAD_RECORD, data.name, place.line, message))
            yield place
        trajectory.adopt_copies()

    def _continuation(self, data: Input, document: JsonDocument) -> tuple[Input, JsonDocument] | None:
        if not (reference := fields.text(document.field("continued_trajectory_ref"))):
            return None
        try:
            if not (path := self._references.follow(reference, data.path)):
                raise LapseError(
                    f"it continues in {reference!r}, which is no further file in its folder", data.name
                )
            following = Input(path)
            return following, JsonDocument(following, self.transcript.damage.append)
        except LapseError as error:
            self.transcript.report_unreadable(error)
            return None

    def _note_subagents(self, step: Record, parent: ThreadBuilder, data: Input) -> None:
        for result in steps.results_of(step):
            call_id = fields.text(result.get("source_call_id"))
            for reference in fields.mappings(result.get("subagent_trajectory_ref")):
                self._spawning_calls[parent.id, fields.first_text(reference, _IDS)] = call_id
                name = fields.text(reference.get("trajectory_path"))
                if name and (path := self._references.follow(name, data.path)):
                    self._subagents.append(self._read_subagent_file(parent, path, call_id))

    def _read_subagent_file(self, parent: ThreadBuilder, path: Path, call_id: str) -> Iterator[Place]:
        yield from self._read_subagent(parent, Input(path), None, call_id)

    def _read_subagent(
        self, parent: ThreadBuilder, data: Input, within: Place | None, call_id: str = ""
    ) -> Iterator[Place]:
        document = JsonDocument(data, self.transcript.damage.append, within)
        name = fields.first_text({key: document.field(key) for key in _IDS}, _IDS)
        thread = self.transcript.add_thread(name or "subagent", data.name)
        thread.title = fields.text(fields.mapping(document.field("agent")).get("name"))
        thread.parent = parent.id
        thread.spawned_by = call_id or self._spawning_calls.get((parent.id, name), "")
        yield from self._read_thread(thread, data, document)


def recognises(head: FileHead) -> bool:
    version = head.document.field("schema_version") if head.document else None
    return (
        fields.text(version).startswith("ATIF-")
        or {"step_id", "source"} <= head.first_element("steps").keys()
    )
