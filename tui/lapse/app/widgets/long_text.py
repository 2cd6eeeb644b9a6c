"""Shows plain text of any size. Only the rows on screen are made printable and styled."""

from collections.abc import Callable

from rich.cells import chop_cells
from rich.text import Text

from lapse.app.widgets.rows import RowList
from lapse.printable import printable

# Wrapping at words and measuring wide characters is slow, so huge texts are cut at a safe count.
_CAREFUL_UP_TO = 200_000


class LongText(RowList):
    def __init__(self, text: str, style_of: Callable[[str], str] = lambda _: "") -> None:
        super().__init__()
        self.text, self._style_of = text, style_of
        self._rows: list[tuple[str, str]] = []

    def on_resize(self) -> None:
        self.run_worker(self._cut, thread=True, exclusive=True)

    def row(self, index: int) -> Text:
        text, opening = self._rows[index]
        return Text(" " + printable(text), self._style_of(opening))

    def _cut(self) -> None:
        width, careful = max(8, self.row_width - 1), len(self.text) <= _CAREFUL_UP_TO
        rows: list[tuple[str, str]] = []
        for whole in self.text.replace("\r\n", "\n").expandtabs(4).split("\n"):
            step, opening = width if whole.isascii() else width // 2, whole[:4]
            if careful:
                pieces = _at_words(printable(whole), width)
            else:
                pieces = [whole[start : start + step] for start in range(0, len(whole), step)]
            rows += [(piece, opening) for piece in pieces or [""]]
        self.app.call_from_thread(self._show, rows)

    def _show(self, rows: list[tuple[str, str]]) -> None:
        self._rows = rows
        self.set_count(len(rows))


def _at_words(text: str, width: int) -> list[str]:
    pieces, start = [], 0
    while start < len(text):
        piece = chop_cells(text[start : start + width], width)[0]
        if start + len(piece) < len(text) and (space := piece.rfind(" ")) > width // 2:
            piece = piece[: space + 1]
        pieces.append(piece)
        start += len(piece)
    return pieces
