"""What the one-line scripts of `sed` and `perl` put into a file."""

import re

from lapse.transcript.actions import Hunk
from lapse.transcript.shell.syntax import unescaped

_ADDRESS = r"(?:[\d$]++|/(?:[^/\\\n]|\\.)*+/I?)"
_COMMAND = re.compile(
    rf"""[\s;{{}}]*+ (?:{_ADDRESS}(?:[,~]\+?{_ADDRESS})?)? [\s!]*+
    (?: s(?P<mark>[^\w\s\\]) (?P<old>(?:\\.|(?!(?P=mark)).)*+) (?P=mark)
            (?P<new>(?:\\.|(?!(?P=mark)).)*+) (?P=mark) (?P<flags>\w*+)
      | [aic] [ \t]*+ (?:\\\n?)? (?P<inserted>(?:\\.|[^\n])*+)
      | [dDpPnNgGhHxq{{] | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED_MARK = re.compile(r"\\([^\w\\])")


def hunks_of(script: str) -> tuple[list[Hunk], bool]:
    """A hunk for each replacement or insertion, and whether the whole script was understood."""
    hunks: list[Hunk] = []
    at = 0
    while at < len(script):
        if not (command := _COMMAND.match(script, at)):
            return hunks, False
        if command["mark"]:
            hunks.append(Hunk(_plain(command["old"]), _plain(command["new"]), "g" in command["flags"]))
        elif command["inserted"]:
            hunks.append(Hunk("", _plain(command["inserted"])))
        at = command.end()
    return hunks, True


def _plain(text: str) -> str:
    return unescaped(_ESCAPED_MARK.sub(r"\1", text))
