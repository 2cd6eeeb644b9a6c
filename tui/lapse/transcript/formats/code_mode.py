"""Finds the tool calls in code mode, where the model writes JavaScript around `tools.NAME(...)`.

Only literal arguments can be read. The script is never run.
"""

import re
from collections.abc import Iterator

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_TOKEN = re.compile(rf"(?P<string>{_STRING})|//[^\n]*|(?P<word>[\w$.]++)|(?P<sign>[^\s\w])", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_NAMED_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "0": "\0", "\n": ""}
_PREFIX = "tools."


def calls_in_script(script: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each call's name, and those of its arguments that are strings. A lone string stands under `input`."""
    tokens = [match[0] for match in _TOKEN.finditer(script) if match.lastgroup and match[0] != "String.raw"]
    constants = {
        tokens[n - 1]: _unquote(tokens[n + 1])
        for n in range(1, len(tokens) - 1)
        if tokens[n] == "=" and _is_string(tokens[n + 1])
    }

    def value(token: str) -> str | None:
        return _unquote(token) if _is_string(token) else constants.get(token)

    starts = [n for n, token in enumerate(tokens[:-2]) if token.startswith(_PREFIX) and tokens[n + 1] == "("]
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
        name, inside = tokens[start].removeprefix(_PREFIX), tokens[start + 2 : end]
        if inside and (lone := value(inside[0])) is not None:
            yield name, {"input": lone}
            continue
        arguments: dict[str, str] = {}
        for before, key, sign, after in zip(inside, inside[1:], inside[2:], [*inside[3:], ""], strict=False):
            if key == ")":
                break
            if before in "{," and (found := value(after if sign == ":" else key)) is not None:
                arguments.setdefault(key.strip("\"'"), found)
        yield name, arguments


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[0] in "\"'`"


def _unquote(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _NAMED_ESCAPES.get(escape[4], escape[4])

    units = _ESCAPE.sub(character, literal[1:-1])
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
