"""The formats that Lapse reads, and how one is recognised by its content."""

from importlib import import_module
from typing import TYPE_CHECKING

from lapse.errors import LapseError
from lapse.transcript.builder import TranscriptBuilder
from lapse.transcript.formats.base import Format, LineReader, Reader
from lapse.transcript.formats.document import ArrayReader
from lapse.transcript.formats.sample import Sample
from lapse.transcript.input import Input

if TYPE_CHECKING:
    from lapse.transcript.formats.mending import Mender

# In the order of trying, the loosest last. A module is imported only when its turn comes.
_MODULES = {
    "claude-code": "claude",
    "codex": "codex",
    "pi": "pi",
    "gemini": "gemini",
    "opencode": "opencode",
    "atif": "atif",
    "requests": "requests",
    "chat": "chat",
}
FORMAT_NAMES = tuple(_MODULES)


def format_named(name: str) -> Format:
    if name not in _MODULES:
        raise LapseError(f"there is no format {name!r}; choose from {', '.join(FORMAT_NAMES)}")
    found: Format = import_module(f"{__name__}.{_MODULES[name]}").FORMAT
    return found


def mender_for(name: str) -> "Mender":
    """A new one, from the format's `mending` module, which reading never has to import."""
    mender: Mender = import_module(f"{__name__}.{_MODULES[name]}.mending").MENDER()
    return mender


def choose_format(data: Input, name: str | None = None) -> Format:
    sample = Sample(data)
    if sample.is_empty:
        raise LapseError("the file is empty", data.name)
    if name:
        return format_named(name)
    while True:
        for candidate in map(format_named, FORMAT_NAMES):
            if candidate.recognises(sample):
                return candidate
        if not sample.widen():
            raise LapseError(f"{sample.why_unknown()}. Lapse reads {', '.join(FORMAT_NAMES)}", data.name)


def open_reader(chosen: Format, data: Input, transcript: TranscriptBuilder) -> Reader:
    reader = chosen.reader(data, transcript, transcript.main)
    return ArrayReader(reader) if isinstance(reader, LineReader) and Sample(data).is_array else reader
