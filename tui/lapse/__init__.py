"""Lapse, a terminal debugger for coding-agent transcripts.

The `lapse` command and the names in `__all__` are the public interface, with `lapse.plugin` for adding an
agent. Every other module is private.
"""

from lapse.errors import LapseError
from lapse.version import __version__

__all__ = [
    "Compaction",
    "Diagnosis",
    "Entry",
    "Finding",
    "LapseError",
    "Thread",
    "Transcript",
    "Turn",
    "Violation",
    "__version__",
    "diagnose",
    "normalize_messages",
    "open_transcript",
]

TYPE_CHECKING = False  # Importing `typing` for this would slow every start.
if TYPE_CHECKING:
    from lapse.api import (
        Compaction,
        Diagnosis,
        Entry,
        Finding,
        Thread,
        Transcript,
        Turn,
        Violation,
        diagnose,
        open_transcript,
    )
    from lapse.diagnosis.repair.normalize import normalize_messages
else:  # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        """Imports a public name at its first use, so that the command starts without them."""
        from importlib import import_module

        if name == "normalize_messages":
            return import_module("lapse.diagnosis.repair.normalize").normalize_messages
        if name in __all__:
            return getattr(import_module("lapse.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
