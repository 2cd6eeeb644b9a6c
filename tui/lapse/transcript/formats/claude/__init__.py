"""Claude Code's session files."""

from lapse.transcript.formats.base import Format, writer_in
from lapse.transcript.formats.claude.reader import ClaudeReader
from lapse.transcript.formats.sample import Sample


def _recognises(sample: Sample) -> bool:
    return any("uuid" in record and "parentUuid" in record for record in sample.records)


FORMAT = Format("claude-code", "Claude Code", _recognises, ClaudeReader, writer_in(__name__))
