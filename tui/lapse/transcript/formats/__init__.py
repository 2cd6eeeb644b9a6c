"""Picks a file's format and opens its reader. The formats of no one agent are in this package."""

from collections.abc import Iterable

from lapse.errors import LapseError
from lapse.registry import Format, all_agents, blaming, built_in_agents, excusing, find_agent, plugin_agents
from lapse.transcript.builder import TranscriptBuilder
from lapse.transcript.formats.base import LineReader, Reader
from lapse.transcript.formats.document import ArrayReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input

# In the order of trying, the loosest last.
COMMON_FORMATS = (
    Format(
        name="atif",
        title="ATIF",
        recognises="lapse.transcript.formats.atif.reader:recognises",
        reader="lapse.transcript.formats.atif.reader:AtifReader",
        repair="lapse.transcript.formats.atif.repair:StepMender",
    ),
    Format(
        name="requests",
        title="Request log",
        recognises="lapse.transcript.formats.requests.reader:recognises",
        reader="lapse.transcript.formats.requests.reader:RequestReader",
        repair="lapse.transcript.formats.requests.repair:RequestMender",
    ),
    Format(
        name="chat",
        title="Chat",
        recognises="lapse.transcript.formats.chat.reader:recognises",
        reader="lapse.transcript.formats.chat.reader:choose_reader",
        repair="lapse.transcript.formats.chat.repair:ChatMender",
    ),
)


def built_in_formats() -> list[Format]:
    return [*built_in_agents(), *COMMON_FORMATS]


def format_named(name: str) -> Format:
    """The format with this name or alias."""
    for common in COMMON_FORMATS:
        if common.name == name:
            return common
    agent = find_agent(name)
    if agent is None:
        raise LapseError(f"there is no format {name!r}; choose from {_format_names()}")
    return agent


def choose_format(data: Input, name: str | None = None) -> Format:
    """The named format, or else the first that recognises the file."""
    head = FileHead(data)
    if head.is_empty:
        raise LapseError("the file is empty", data.name)
    if name:
        return format_named(name)
    while True:
        # Other packages' formats come last, so that the usual file costs no search for them.
        chosen = _recognising(built_in_formats(), head) or _recognising(plugin_agents(), head)
        if chosen:
            return chosen
        if not head.widen():
            raise LapseError(f"{head.why_unknown()}. Lapse reads {_format_names()}", data.name)


def open_reader(chosen: Format, data: Input, transcript: TranscriptBuilder) -> Reader:
    with blaming(chosen, data.name):
        part = chosen.stream if is_stream(chosen, data) else chosen.reader
        reader: Reader = chosen.load(part)(data, transcript, transcript.main)
    if isinstance(reader, LineReader) and FileHead(data).is_array:
        return ArrayReader(reader)
    return reader


def is_stream(chosen: Format, data: Input) -> bool:
    """Whether a file in this format is what a headless run printed, and no session file."""
    if not chosen.stream:
        return False
    head = FileHead(data)
    while not _opens_a_stream(chosen, head):
        if chosen.load(chosen.recognises)(head) or not head.widen():
            return False
    return True


def _recognising(formats: Iterable[Format], head: FileHead) -> Format | None:
    for candidate in formats:
        with excusing(candidate):
            if candidate.load(candidate.recognises)(head) or _opens_a_stream(candidate, head):
                return candidate
    return None


def _opens_a_stream(candidate: Format, head: FileHead) -> bool:
    return bool(candidate.stream) and candidate.load(candidate.stream).recognises(head)


def _format_names() -> str:
    return ", ".join(each.name for each in (*all_agents(), *COMMON_FORMATS))
