"""What a tool call does, in one form for every agent: edits, commands and reads."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct


class Hunk(Struct, frozen=True):
    """Text that an edit replaces, and its replacement. Both may hold unchanged lines."""

    old: str
    new: str
    everywhere: bool = False


class Edit(Struct, frozen=True):
    """A change to one file, at the path as the agent wrote it.

    `write` sets the whole content (one hunk, with no old text), `append` adds to the end,
    `modify` applies each hunk in order, and `move` does that too and renames the file to `moved_to`.
    """

    path: str
    kind: Literal["write", "append", "modify", "delete", "move"]
    hunks: tuple[Hunk, ...] = ()
    moved_to: str = ""

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.moved_to) if self.moved_to else (self.path,)

    def diff_lines(self) -> Iterator[str]:
        """The body of a unified diff: `@@` before each hunk, then lines that start with ` `, `-` or `+`."""
        for hunk in self.hunks:
            yield "@@"
            yield from _diff(_lines(hunk.old), _lines(hunk.new))

    def added_lines(self) -> list[str]:
        return [line[1:] for line in self.diff_lines() if line.startswith("+")]


class Command(Struct, frozen=True):
    """A shell command line, and the folder that it ran in if the call names one."""

    text: str
    folder: str = ""


class Read(Struct, frozen=True):
    path: str
    whole: bool = True


Action = Edit | Command | Read

# Matching lines is quadratic at worst, so huge hunks are compared as sets.
_MOST_PAIRS_TO_MATCH = 4_000_000


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    if not old or len(old) * len(new) > _MOST_PAIRS_TO_MATCH:
        before, after = set(old), set(new)
        yield from ("-" + line for line in old if line not in after)
        yield from ((" " if line in before else "+") + line for line in new)
        return
    from difflib import SequenceMatcher  # Slow to import, and most reports never compare a hunk.

    for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            yield from (" " + line for line in old[old_from:old_to])
        else:
            yield from ("-" + line for line in old[old_from:old_to])
            yield from ("+" + line for line in new[new_from:new_to])
