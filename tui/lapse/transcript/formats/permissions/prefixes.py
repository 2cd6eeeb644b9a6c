"""Turns a regular expression for commands into the prefixes that it spells out, if it is that simple."""

import re
from itertools import product
from math import prod

_MOST_PREFIXES = 32
# What says only that a command starts, or that its last word ends.
_START = re.compile(
    r"^(?:\^|\\b|\\s\*|\(\?<!\[[^\]]*\]\)|\(\?<!\\[wS]\)|\((?:\?:)?\^\|(?:\\s|\[[^\]]*\])\))+"
)
_END = re.compile(r"(?:\\b|\.\*|\(\?!\[[^\]]*\]\)|\(\?!\\[wS]\)|\((?:\?:)?(?:\\s\|\$|\$\|\\s)\))+$")
_SPACE = re.compile(r"(?:\\s|\\ | )\+?")
_LITERAL = r"(?:[\w /=:@,-]|\\[./=:@,+-])"
_PIECE = re.compile(rf"({_LITERAL}+)|\((?:\?:)?((?:{_LITERAL}|\|)*)\)(\??)")
_TOP_LEVEL_BAR = re.compile(r"\|(?![^()]*\))")


def command_prefixes(pattern: str) -> list[str]:
    """Leading words of commands that the pattern matches. Empty unless it is literals and alternatives."""
    branches = [_spelt_out(branch) for branch in _TOP_LEVEL_BAR.split(pattern)]
    prefixes = [" ".join(text.split()) for branch in branches for text in branch]
    # `--force` is an argument, which no command starts with.
    sound = all(branches) and all(re.match(r"[\w./]", prefix) for prefix in prefixes)
    return list(dict.fromkeys(prefixes)) if sound else []


def _spelt_out(branch: str) -> list[str]:
    rest = _SPACE.sub(" ", _END.sub("", _START.sub("", branch)))
    choices = []
    while piece := _PIECE.match(rest):
        choices.append([piece[1]] if piece[1] else piece[2].split("|") + [""] * len(piece[3]))
        rest = rest[piece.end() :]
    if rest or prod(map(len, choices)) > _MOST_PREFIXES:
        return []
    return ["".join(parts).replace("\\", "") for parts in product(*choices)]
