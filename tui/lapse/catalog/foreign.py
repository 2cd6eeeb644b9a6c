"""Tells other people's JSON, which any folder holds, from a transcript that is too damaged to read."""

from pathlib import Path

from lapse.errors import LapseError
from lapse.transcript.compression import without_compression_suffix
from lapse.transcript.formats import choose_format
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input

# A comment may open a settings file.
_DOCUMENT_OPENINGS = (b"{", b"[", b"//", b"/*")


def is_foreign(path: Path) -> bool:
    """Whether it is JSON, and in no known format. A transcript that was cut off still shows its format."""
    try:
        sample = FileHead(Input(path))
    except LapseError:
        return False
    try:
        choose_format(sample.input)
    except LapseError:
        if without_compression_suffix(path.name).endswith(".json"):
            return sample.head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_DOCUMENT_OPENINGS)
        return bool(sample.records)
    return False
