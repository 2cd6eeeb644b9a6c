"""Lapse, a terminal debugger for coding-agent transcripts.

The `lapse` command and the names in `__all__` are the public interface. Every other module is private.
"""

from lapse.version import __version__

TYPE_CHECKING = False  # Importing `typing` for this would slow every start.
if TYPE_CHECKING:
    from lapse.diagnosis.repair.messages import normalize_messages

__all__ = ["__version__", "normalize_messages"]


def __getattr__(name: str) -> object:
    if name == "normalize_messages":
        from lapse.diagnosis.repair.messages import normalize_messages

        return normalize_messages
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
