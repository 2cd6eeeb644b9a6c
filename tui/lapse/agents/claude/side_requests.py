"""Reads the files in which Claude Code logs its own requests, such as the summariser's, for their tokens."""

from pathlib import Path

from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Place
from lapse.transcript.formats.base import LineReader
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.wire.anthropic import usage_in

MODEL_CALLS = "model-calls/calls.jsonl.record"


class SideRequestReader(LineReader):
    unfinished = None

    def __init__(self, file: Path, thread: ThreadBuilder) -> None:
        data = Input(file)
        # No resume reads these files, so a fault in them is no damage to the session.
        super().__init__(data, TranscriptBuilder(file, data.name, "", ""), thread)
        self._model = ""

    @staticmethod
    def entries_in(row: Record) -> list[Entry]:
        return []

    def read(self, row: Record, place: Place) -> None:
        call = fields.mapping(row.get("attachment"))
        self._model = fields.text(fields.mapping(call.get("sent")).get("model")) or self._model
        response = fields.mapping(call.get("came") or row.get("message"))
        self.thread.bill(
            usage_in(fields.mapping(response.get("usage"))),
            fields.text(response.get("model")) or self._model,
            fields.text(row.get("timestamp")),
            fields.text(response.get("id")),
        )
