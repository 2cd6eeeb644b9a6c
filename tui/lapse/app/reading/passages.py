"""Cuts an entry's text into passages, each short enough to style and wrap between two frames."""

import re
from bisect import bisect_right

from lapse.app.entry_lines import content_text
from lapse.transcript.actions import Edit, Read, near_changes
from lapse.transcript.entry import Entry, Kind

_PASSAGE_CHARACTERS = 12_000
_LINES_WHEN_FOLDED = {Kind.PROMPT: 60, Kind.REPLY: 200, Kind.CALL: 24, Kind.SUMMARY: 12, Kind.RESULT: 3}
_CHARACTERS_A_LINE = 120


class Passages:
    def __init__(self, entry: Entry, project: str) -> None:
        sorts = {type(action) for action in entry.actions}
        self.are_arguments = entry.kind is Kind.CALL and sorts <= {Read}
        self.is_diff = sorts == {Edit}
        self.text = content_text(entry, project).strip("\r\n")
        self._cuts = [0]
        while self._cuts[-1] + _PASSAGE_CHARACTERS < len(self.text):
            start, limit = self._cuts[-1], self._cuts[-1] + _PASSAGE_CHARACTERS
            self._cuts.append(self.text.rfind("\n", start, limit) + 1 or limit)
        self._cuts.append(len(self.text))
        gist = self[0]
        if self.is_diff:
            gist = "\n".join(near_changes(gist.split("\n")))
        self.preview = _opening(gist, _LINES_WHEN_FOLDED.get(entry.kind, 0))
        """What shows while the entry is folded."""
        self._holding: dict[re.Pattern[str], list[int]] = {}

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def __getitem__(self, index: int) -> str:
        return self.text[self._cuts[index] : self._cuts[index + 1]].removesuffix("\n")

    def holding(self, pattern: re.Pattern[str]) -> list[int]:
        """Returns the indices of the passages in which a match starts."""
        if pattern not in self._holding:
            found = self._holding[pattern] = []
            hit = pattern.search(self.text)
            while hit:
                found.append(bisect_right(self._cuts, hit.start()) - 1)
                hit = pattern.search(self.text, self._cuts[found[-1] + 1])
        return self._holding[pattern]

    @property
    def folds(self) -> bool:
        return self.preview != self.text

    @property
    def hidden_lines(self) -> int:
        """How many lines the preview leaves out, or cuts short."""
        return max(1, self.text.count("\n") - self.preview.count("\n"))


def _opening(text: str, most_lines: int) -> str:
    # The note that a line is hidden would take as much room as the line.
    if most_lines and text.count("\n") <= most_lines:
        most_lines += 1
    return "\n".join(text.split("\n")[:most_lines])[: most_lines * _CHARACTERS_A_LINE]
