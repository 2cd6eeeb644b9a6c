"""Estimates tokens from text, for what a log does not count."""

# Agents' contexts are mostly code, paths and logs, which take more tokens than prose does.
_BYTES_PER_TOKEN = 3.4


def estimate_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
    return int(size / _BYTES_PER_TOKEN + 0.99)
