"""Finds the patches in a model's output, and restates each file's in the strict form that unidiff needs.

Left to itself, unidiff drops changes after a wrong hunk count without a word. So here a hunk ends where its
lines end, and its counts only settle lines that could be read two ways.
"""

import re
from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from lapse.transcript.patches.envelope import BEGIN, END
from lapse.transcript.patches.file_names import NO_FILE, name_in, names_in_git_header, without_prefixes

_COUNTS = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_BINARY = re.compile(r"Binary files (.{1,4096}?) and (.{1,4096}) differ")
_PROSE = re.compile(r"[^-+ ]|- \S")
_FENCES = ("```", "~~~")
_BOUNDARIES = ("@@", "diff -", "Index: ", "Binary files ", BEGIN, *_FENCES)
_BACKUP_SUFFIXES = (".orig", ".bak", ".old", "~")
_MOST_UNMARKED_LINES = 20


class _FileDiff(Struct):
    """The names and hunks of one file, as they were found."""

    old: str
    new: str
    hunks: list[list[str]] = []
    awaits_names: bool = False
    """A `diff --git` line opened it, and its `---` and `+++` lines may follow."""
    renamed: bool = False

    def strict_diff(self) -> str:
        # Percent-encoding carries any name past unidiff, which cuts at a tab.
        old, new = (quote(name, errors="replace") for name in (self.old, self.new))
        lines = [f"--- {old}", f"+++ {new}"]
        for hunk in self.hunks:
            before, after = (sum(line[0] in signs for line in hunk) for signs in (" -", " +"))
            lines += [f"@@ -1,{before} +1,{after} @@", *hunk]
        return "\n".join(lines) + "\n"


def normalised_patches(text: str) -> Iterator[str]:
    """Each patch in the text, in order: an envelope, or one file's diff with percent-encoded names."""
    for found in _Scanner(text).scan():
        if isinstance(found, str):
            yield found
        elif found.old and found.new and not found.old == found.new == NO_FILE:
            yield found.strict_diff()


class _Scanner:
    """Goes through a text line by line, and collects its diffs and envelopes."""

    def __init__(self, text: str) -> None:
        if text.startswith("\x1b["):  # Git's colours.
            text = re.sub(r"\x1b\[[\d;]*m", "", text)
        self._lines = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n")
        self._at = 0
        self._indent = ""
        self._fenced = False
        self._compares_folders = False
        self._file: _FileDiff | None = None
        self._found: list[_FileDiff | str] = []

    def scan(self) -> list[_FileDiff | str]:
        while self._at < len(self._lines):
            raw = self._lines[self._at]
            line = raw.lstrip()
            self._indent = raw[: len(raw) - len(line)]
            if line.rstrip().endswith(BEGIN):
                self._read_envelope()
            elif line.startswith("@@") and self._file:
                self._at += 1
                self._read_hunk(self._file, line)
            elif line.startswith("--- ") and self._peek(1).startswith("+++ "):
                self._read_names(line[4:], self._peek(1)[4:], lines=2)
            elif line.startswith("+++ ") and self._peek(1).startswith("@@"):
                self._read_names(line[4:].replace("b/", "a/", line.startswith("+++ b/")), line[4:], lines=1)
            else:
                self._at += 1
                self._note(line.rstrip())
        return self._found

    def _peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        if at < len(self._lines):
            return self._lines[at].removeprefix(self._indent)
        return ""

    def _open(self, old: str, new: str) -> _FileDiff:
        self._file = _FileDiff(*without_prefixes(old, new))
        self._found.append(self._file)
        return self._file

    def _note(self, line: str) -> None:
        """Takes in a line outside any hunk: a fence, one of git's extended headers, or prose."""
        file = self._file
        if line.startswith(_FENCES):
            self._fenced = not self._fenced
        elif line.startswith("diff --git "):
            self._open(*names_in_git_header(line.removeprefix("diff --git "))).awaits_names = True
        elif line.startswith("diff -"):
            self._compares_folders = True
        elif not file or not file.awaits_names:
            binary = _BINARY.fullmatch(line)
            if binary:
                self._open(name_in(binary[1]), name_in(binary[2]))
        elif line.startswith("new file mode"):
            file.old = NO_FILE
        elif line.startswith("deleted file mode"):
            file.new = NO_FILE
        elif line.startswith("rename from "):
            file.old, file.renamed = name_in(line.removeprefix("rename from ")), True
        elif line.startswith("rename to "):
            file.new, file.renamed = name_in(line.removeprefix("rename to ")), True
        elif line.startswith("copy to "):
            file.old = file.new = name_in(line.removeprefix("copy to "))
            file.renamed = True

    def _read_envelope(self) -> None:
        start, self._file = self._at + 1, None
        while self._at < len(self._lines) and not self._peek().startswith(END):
            self._at += 1
        self._found.append("\n".join([BEGIN, *self._lines[start : self._at]]))

    def _read_names(self, old_field: str, new_field: str, lines: int) -> None:
        """Takes in the `---` and `+++` lines, which open a file or complete git's header."""
        self._at += lines
        old, new = name_in(old_field), name_in(new_field)
        if old.removeprefix(new) in _BACKUP_SUFFIXES:
            old = new
        elif self._compares_folders and old != new and old.partition("/")[2] == new.partition("/")[2] != "":
            old = new = new.partition("/")[2]
        file, names = self._file, without_prefixes(old, new)
        # Beside /dev/null, only git's header shows that `i/` is a prefix and no folder.
        spellings = {*names, old[2:], new[2:]} - {NO_FILE}
        if not file or not file.awaits_names or not {file.old, file.new} & spellings:
            file = self._open(old, new)
        elif not file.renamed and NO_FILE not in (file.old, file.new):
            file.old, file.new = names
        file.awaits_names = False
        if self._peek().startswith(("+", "-", " ")) and not self._peek().lstrip().startswith("@@"):
            self._read_hunk(file, header="")

    def _read_hunk(self, file: _FileDiff, header: str) -> None:
        counts = _COUNTS.match(header)
        # How many lines each side still lacks. With no counts, they never come to 0.
        old_due = new_due = -1
        if counts:
            old_due, new_due = int(counts[1] or 1), int(counts[2] or 1)
        body: list[str] = []
        written = 0
        while self._at < len(self._lines) and self._hunk_goes_on(old_due, new_due):
            line = self._peek()
            self._at += 1
            if not line.startswith("\\ "):
                body.append(line if line.startswith(("+", "-", " ")) else f" {line}")
                if line or (old_due, new_due) == (1, 1):
                    written = len(body)
                old_due -= not line.startswith("+")
                new_due -= not line.startswith("-")
            elif body:
                body.append("\\ No newline at end of file")
                written = len(body)
        file.awaits_names = False
        if written:
            file.hunks.append(body[:written])  # Blank lines at the end only part it from what follows.

    def _hunk_goes_on(self, old_due: int, new_due: int) -> bool:
        """Whether the next line belongs to the hunk, given how many lines each side still lacks."""
        line, complete = self._peek(), old_due == new_due == 0
        if line.startswith(_BOUNDARIES):
            return False
        if line.startswith("--- ") and self._peek(1).startswith("+++ "):
            return not self._names_a_file(old_due, new_due)
        if complete and line == "-- ":
            return False  # The signature of git format-patch.
        if complete and not line and not self._fenced:
            return not _PROSE.match(self._peek(1) or self._peek(2))
        if not line or line.startswith(("+", "-", " ", "\\ ")):
            return True
        return (self._fenced or not complete) and self._change_follows()

    def _names_a_file(self, old_due: int, new_due: int) -> bool:
        """Whether `--- x` and `+++ y` are a header, and not the removal of `-- x` and addition of `++ y`."""
        old, new = without_prefixes(name_in(self._peek()[4:]), name_in(self._peek(1)[4:]))
        same_file = old == new or NO_FILE in (old, new)
        if self._peek(2).startswith("@@"):
            return same_file or (old_due, new_due) != (1, 1)
        return same_file and min(old_due, new_due) <= 0

    def _change_follows(self) -> bool:
        """Whether a line with no sign is context that lost its space, and not prose after the patch."""
        for ahead in range(1, _MOST_UNMARKED_LINES):
            line = self._peek(ahead)
            if line.startswith((*_BOUNDARIES, "--- ")) or not (line or self._fenced):
                return False
            if line.startswith(("+", "-")):
                return self._fenced or not _PROSE.match(line)
        return False
