"""An entry's text cut into passages, each short enough to style and wrap between two frames."""

from lapse.app.entry_lines import readable_text
from lapse.transcript.entry import Entry, Kind

_PASSAGE_CHARACTERS = 12_000
_LINES_WHEN_FOLDED = {Kind.PROMPT: 60, Kind.REPLY: 200, Kind.CALL: 24, Kind.SUMMARY: 12, Kind.RESULT: 3}
_CHARACTERS_A_LINE = 120


class Passages:
    def __init__(self, entry: Entry, project: str) -> None:
        self.text = readable_text(entry, project).strip("\r\n")
        self._cuts = [0]
        while (limit := self._cuts[-1] + _PASSAGE_CHARACTERS) < len(self.text):
            self._cuts.append(self.text.rfind("\n", self._cuts[-1], limit) + 1 or limit)
        self._cuts.append(len(self.text))
        self.preview = _opening(self[0], _LINES_WHEN_FOLDED.get(entry.kind, 0))
        """What shows while the entry is folded."""

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def __getitem__(self, index: int) -> str:
        return self.text[self._cuts[index] : self._cuts[index + 1]].removesuffix("\n")

    @property
    def folds(self) -> bool:
        return len(self.preview) < len(self.text)

    @property
    def hidden_lines(self) -> int:
        """Those that the preview leaves out, or cuts short."""
        rest = len(self.preview)
        return self.text.count("\n", rest + 1) + 1


def _opening(text: str, most_lines: int) -> str:
    # The note that a line is hidden would take as much room as the line.
    if most_lines and text.count("\n") <= most_lines:
        most_lines += 1
    return "\n".join(text.split("\n")[:most_lines])[: most_lines * _CHARACTERS_A_LINE]
