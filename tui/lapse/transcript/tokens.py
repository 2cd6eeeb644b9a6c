"""Estimates tokens from text, for what a log does not count."""

# Both are fitted to recorded usage; `python -m benchmarks estimator` measures the error.
_BYTES_PER_TOKEN = 3.2
TOOL_FRAMING_TOKENS = 42
"""What a provider wraps around a call, and again around its result."""


def estimate_tokens(text: str) -> int:
    return measure(text)[0]


def measure(text: str) -> tuple[int, bool]:
    """The estimated tokens, and whether the text has a lone surrogate: one encoding tells both."""
    try:
        size, lone_surrogate = len(text) if text.isascii() else len(text.encode()), False
    except UnicodeEncodeError:
        size, lone_surrogate = len(text.encode("utf-8", "replace")), True
    return int(size / _BYTES_PER_TOKEN + 0.99), lone_surrogate
