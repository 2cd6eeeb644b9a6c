"""An entry's text cut into passages, each short enough to style and wrap between two frames."""

import json
import re
from bisect import bisect_right
from itertools import groupby

from lapse.app.entry_lines import readable_text
from lapse.transcript.actions import Edit, Read
from lapse.transcript.entry import Entry, Kind

_PASSAGE_CHARACTERS = 12_000
_LINES_WHEN_FOLDED = {Kind.PROMPT: 60, Kind.REPLY: 200, Kind.CALL: 24, Kind.SUMMARY: 12, Kind.RESULT: 3}
_CHARACTERS_A_LINE = 120
_LINES_AROUND_A_CHANGE = 2


class Passages:
    def __init__(self, entry: Entry, project: str) -> None:
        sorts = {type(action) for action in entry.actions}
        self.are_arguments = entry.kind is Kind.CALL and sorts <= {Read}
        self.is_diff = sorts == {Edit}
        text = _by_name(entry.text) if self.are_arguments else readable_text(entry, project)
        self.text = text.strip("\r\n")
        self._cuts = [0]
        while (limit := self._cuts[-1] + _PASSAGE_CHARACTERS) < len(self.text):
            self._cuts.append(self.text.rfind("\n", self._cuts[-1], limit) + 1 or limit)
        self._cuts.append(len(self.text))
        gist = _near_changes(self[0]) if self.is_diff else self[0]
        self.preview = _opening(gist, _LINES_WHEN_FOLDED.get(entry.kind, 0))
        """What shows while the entry is folded."""
        self._holding: dict[re.Pattern[str], list[int]] = {}

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def __getitem__(self, index: int) -> str:
        return self.text[self._cuts[index] : self._cuts[index + 1]].removesuffix("\n")

    def holding(self, pattern: re.Pattern[str]) -> list[int]:
        """The indices of those in which a match starts."""
        if pattern not in self._holding:
            found = self._holding[pattern] = []
            while hit := pattern.search(self.text, self._cuts[found[-1] + 1] if found else 0):
                found.append(bisect_right(self._cuts, hit.start()) - 1)
        return self._holding[pattern]

    @property
    def folds(self) -> bool:
        return self.preview != self.text

    @property
    def hidden_lines(self) -> int:
        """Those that the preview leaves out, or cuts short."""
        return max(1, self.text.count("\n") - self.preview.count("\n"))


def _by_name(arguments: str) -> str:
    """`name: value` for each, since JSON would put a whole brief to a subagent on one line."""
    try:
        named = json.loads(arguments).items()
        values = ((k, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for k, v in named)
        return "\n".join(f"{name}: {value}".replace("\n", "\n  ") for name, value in values)
    except (ValueError, AttributeError, RecursionError):
        return arguments


def _near_changes(diff: str) -> str:
    """An edit may restate a whole file to change one line, which would then be out of sight."""
    kept, around = [], _LINES_AROUND_A_CHANGE
    for unchanged, run in groupby(diff.split("\n"), lambda line: line.startswith(" ")):
        lines = list(run)
        if unchanged and len(lines) > 2 * around + 2:
            lines[around:-around] = [" …"]
        kept += lines
    return "\n".join(kept)


def _opening(text: str, most_lines: int) -> str:
    # The note that a line is hidden would take as much room as the line.
    if most_lines and text.count("\n") <= most_lines:
        most_lines += 1
    return "\n".join(text.split("\n")[:most_lines])[: most_lines * _CHARACTERS_A_LINE]
