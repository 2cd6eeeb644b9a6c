"""Shows the whole of an entry, a record or a run, of any size, with keys that take it elsewhere."""

import json
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.cells import chop_cells
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType

from lapse.app import external, keys
from lapse.app.dialogs.base import TextDialog
from lapse.app.entry_lines import diff_style, readable_text
from lapse.app.theme import Colours
from lapse.app.widgets.rows import RowList
from lapse.errors import LapseError
from lapse.printable import printable
from lapse.transcript.actions import Edit
from lapse.transcript.captions import entry_caption
from lapse.transcript.entry import Entry

# Wrapping at words and measuring wide characters is slow, so huge texts are cut at a safe count.
_CAREFUL_UP_TO = 200_000


class LongText(RowList):
    """Plain text of any size. Only the rows on screen are made printable and styled."""

    def __init__(self, text: str, style_of: Callable[[str], str] = lambda _: "") -> None:
        super().__init__()
        self.text, self._style_of = text, style_of
        self._rows: list[tuple[str, str]] = []  # Each with the opening of its line, which picks the style.

    def on_resize(self) -> None:
        self.run_worker(self._cut, thread=True, exclusive=True)

    def row(self, index: int) -> Text:
        text, opening = self._rows[index]
        return Text(" " + printable(text), self._style_of(opening))

    def _cut(self) -> None:
        width, careful = max(8, self.row_width - 1), len(self.text) <= _CAREFUL_UP_TO
        rows: list[tuple[str, str]] = []
        for whole in self.text.replace("\r\n", "\n").expandtabs(4).split("\n"):
            if careful:
                pieces = _wrap_at_words(printable(whole), width)
            else:
                step = width if whole.isascii() else width // 2  # Any other character may be two cells wide.
                pieces = [whole[start : start + step] for start in range(0, len(whole), step)]
            rows += [(piece, whole[:4]) for piece in pieces or [""]]
        self.app.call_from_thread(self._show, rows)

    def _show(self, rows: list[tuple[str, str]]) -> None:
        self._rows = rows
        self.set_count(len(rows))


def _wrap_at_words(text: str, width: int) -> list[str]:
    pieces, start = [], 0
    while start < len(text):
        piece = chop_cells(text[start : start + width], width)[0]
        space = piece.rfind(" ")
        if start + len(piece) < len(text) and space > width // 2:
            piece = piece[: space + 1]
        pieces.append(piece)
        start += len(piece)
    return pieces


class Viewer(TextDialog):
    BINDINGS: ClassVar[list[BindingType]] = [*keys.TEXT_HINTS]

    def __init__(
        self, title: str, text: str, style_of: Callable[[str], str] = lambda _: "", entry: Entry | None = None
    ) -> None:
        super().__init__(title, LongText(text, style_of))
        self._text, self._entry = text, entry

    def compose(self) -> ComposeResult:
        offered = [key for key in keys.TEXT_HINTS if self.check_action(key.action, ())]
        hints = [f"{key.label}: {keys.TEXT_HINTS[key]}" for key in offered]
        yield self.frame(self._heading, " · ".join([*hints, "Esc closes"]), self._body, classes="reading")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "raw_record" or self._entry is not None

    def action_send(self, destination: external.Destination) -> None:
        external.send(self.app, self._text, destination)

    def action_raw_record(self) -> None:
        if self._entry:
            self.app.push_screen(record_viewer(self._entry))


def entry_viewer(entry: Entry, project: str, colours: Colours) -> Viewer:
    title, text = entry_caption(entry), readable_text(entry, project)
    if any(isinstance(action, Edit) for action in entry.actions):
        return Viewer(title, text, partial(diff_style, colours=colours), entry)
    return Viewer(title, text, entry=entry)


def record_viewer(entry: Entry) -> Viewer:
    record = entry.record()
    if record is None:
        raise LapseError("The file holds no record for this entry.")
    try:
        text = json.dumps(record, indent=2, ensure_ascii=False, default=str)
    except RecursionError:
        raise LapseError("This record is nested too deeply to show.", entry.file) from None
    return Viewer(f"Raw record · line {entry.line} · {entry.file}", text)
