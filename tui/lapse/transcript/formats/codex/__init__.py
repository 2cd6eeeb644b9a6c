"""Codex's rollout files."""

from lapse.transcript.formats.base import Format, writer_in
from lapse.transcript.formats.codex.reader import CodexReader
from lapse.transcript.formats.sample import Sample

_OWN_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def _recognises(sample: Sample) -> bool:
    return any(
        ("payload" in record and record.get("type") in _OWN_TYPES) or record.get("record_type") == "state"
        for record in sample.records
    )


FORMAT = Format("codex", "Codex", _recognises, CodexReader, writer_in(__name__))
