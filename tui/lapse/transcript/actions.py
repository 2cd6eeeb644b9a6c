"""What a tool call does, in one form for every agent: edits, commands and reads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct

EditKind = Literal["write", "append", "modify", "delete", "move"]


class Hunk(Struct, frozen=True):
    """Text that an edit replaces, and its replacement. Both may hold unchanged lines."""

    old: str
    new: str
    everywhere: bool = False

    def diff_lines(self) -> Iterator[str]:
        """Lines that start with ` `, `-` or `+`."""
        return _diff(_lines(self.old), _lines(self.new))

    def added_lines(self) -> list[str]:
        """The lines that the new text has more of than the old. One that only moved is not added."""
        return [line for line, had in _found_in(_lines(self.old), _lines(self.new)) if not had]


class Edit(Struct, frozen=True):
    """A change to one file, at the path as the agent wrote it.

    `write` sets the whole content (one hunk, with no old text), `append` adds to the end,
    `modify` applies each hunk in order, and `move` does that too and renames the file to `moved_to`.
    """

    path: str
    kind: EditKind
    hunks: tuple[Hunk, ...] = ()
    moved_to: str = ""
    lacks_text: bool = False
    """The log names the file, but not what was written to it."""

    @property
    def paths(self) -> tuple[str, ...]:
        if self.moved_to:
            return (self.path, self.moved_to)
        return (self.path,)

    def diff_lines(self) -> Iterator[str]:
        """The body of a unified diff: `@@` before each hunk, then lines that start with ` `, `-` or `+`."""
        for hunk in self.hunks:
            yield "@@"
            yield from hunk.diff_lines()

    def added_lines(self) -> list[str]:
        return [line for hunk in self.hunks for line in hunk.added_lines()]


class Command(Struct, frozen=True):
    """A shell command line, and the folder that it ran in if the call names one."""

    text: str
    folder: str = ""


class Read(Struct, frozen=True):
    path: str
    whole: bool = True
    pattern: str = ""
    """What a search tool looked for. Its path may be a folder."""


Action = Edit | Command | Read

# Matching lines is quadratic at worst, so huge hunks are compared without regard to order.
_MOST_PAIRS_TO_MATCH = 4_000_000
_LINES_AROUND_A_CHANGE = 2


def near_changes(diff: Iterable[str]) -> Iterator[str]:
    """Shortens a diff's unchanged runs, since an edit may restate a whole file to change one line."""
    around = _LINES_AROUND_A_CHANGE
    for unchanged, run in groupby(diff, lambda line: line.startswith(" ")):
        lines = list(run)
        if unchanged and len(lines) > 2 * around + 2:
            lines[around:-around] = [" …"]
        yield from lines


def _lines(text: str) -> list[str]:
    if not text:
        return []
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _found_in(others: list[str], lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether one of the others is left to pair it with."""
    unpaired = Counter(others)
    for line in lines:
        unpaired[line] -= 1
        yield line, unpaired[line] >= 0


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    if not old or len(old) * len(new) > _MOST_PAIRS_TO_MATCH:
        yield from ("-" + line for line, stays in _found_in(new, old) if not stays)
        yield from ((" " if had else "+") + line for line, had in _found_in(old, new))
        return
    from difflib import SequenceMatcher  # Slow to import, and most reports never compare a hunk.

    for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            yield from (" " + line for line in old[old_from:old_to])
        else:
            yield from ("-" + line for line in old[old_from:old_to])
            yield from ("+" + line for line in new[new_from:new_to])
