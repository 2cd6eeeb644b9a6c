"""Finds the tool calls in code mode, where the model writes JavaScript around `tools.NAME(...)`.

Only literal arguments can be read. The script is never run.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_TOKEN = re.compile(rf"{_COMMENT}|(?P<token>{_STRING}|[\w$.]++|[=!]=++|[^\s\w])", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_NAMED_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "0": "\0", "\n": ""}
_PREFIX = "tools."


def calls_in_script(script: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each call's name, and those of its arguments that are strings. A lone string stands under `input`."""
    tokens = [token for token in _TOKEN.findall(script) if token and token != "String.raw"]
    assigned = {
        n: (tokens[n - 1], _unquote(tokens[n + 1]) if _is_string(tokens[n + 1]) else None)
        for n in range(1, len(tokens) - 1)
        if tokens[n] == "="
    }
    # A function may use a name that is only set further down.
    variables = dict(reversed(assigned.values()))
    starts = [n for n, token in enumerate(tokens[:-2]) if token.startswith(_PREFIX) and tokens[n + 1] == "("]
    passed = 0
    for start, end in pairwise([*starts, len(tokens)]):
        variables.update(assigned[n] for n in range(passed, start) if n in assigned)
        passed = start
        yield tokens[start].removeprefix(_PREFIX), _arguments(tokens[start + 2 : end], variables)


def _arguments(tokens: list[str], variables: dict[str, str | None]) -> dict[str, str]:
    """`tokens` follow the opening bracket of a call."""

    def value(token: str) -> str | None:
        return _unquote(token) if _is_string(token) else variables.get(token)

    if tokens and (lone := value(tokens[0])) is not None:
        return {"input": lone}
    arguments: dict[str, str] = {}
    depth = 0
    for before, key, sign, after in zip(tokens, tokens[1:], tokens[2:], [*tokens[3:], ""], strict=False):
        depth += (before == "(") - (before == ")")
        if depth < 0:
            break
        if depth or before not in "{,":
            continue
        found = value(after if sign == ":" else key)  # `{cmd}` is short for `{cmd: cmd}`.
        if found is not None:
            arguments.setdefault(key.strip("\"'"), found)
    return arguments


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[0] in "\"'`"


def _unquote(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _NAMED_ESCAPES.get(escape[4], escape[4])

    units = _ESCAPE.sub(character, literal[1:-1])
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
