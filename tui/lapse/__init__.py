"""Lapse, a terminal debugger for coding-agent transcripts.

The `lapse` command and the names in `__all__` are the public interface. Every other module is private.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
