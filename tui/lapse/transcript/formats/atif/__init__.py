"""ATIF, the Agent Trajectory Interchange Format: one JSON document of steps, which may continue in others."""

from lapse.transcript.formats import fields
from lapse.transcript.formats.atif.reader import AtifReader
from lapse.transcript.formats.base import Format
from lapse.transcript.formats.sample import Sample


def _recognises(sample: Sample) -> bool:
    version = sample.document.field("schema_version") if sample.document else None
    return (
        fields.text(version).startswith("ATIF-")
        or {"step_id", "source"} <= sample.first_element("steps").keys()
    )


FORMAT = Format("atif", "ATIF", _recognises, AtifReader)
