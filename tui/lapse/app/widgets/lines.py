"""Wrapped, styled lines that can each lead somewhere: the body of panes and dialogs."""

from collections.abc import Iterable
from typing import NamedTuple

from rich.text import Text
from textual.message import Message

from lapse.app.widgets.rows import RowList, Selection
from lapse.printable import printable
from lapse.rules.rule import Rule
from lapse.transcript.entry import Entry


class Line(NamedTuple):
    """One line before it is wrapped. Its text must be printable and short, which `line` sees to."""

    text: Text
    target: object = None
    """What Enter opens."""
    indent: int = 0
    rule: Rule | None = None
    quote: str = ""
    """The transcript's own words on this line."""
    hang: int = 0
    """How much further its later rows are indented, if it wraps."""


BLANK = Line(Text())
_MOST_CHARACTERS = 1200


def line(
    *parts: str | tuple[str, str], target: object = None, indent: int = 0, quote: str = "", hang: int = 0
) -> Line:
    """Makes a line from untrusted parts, each a string or a string with its style."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    whole = Text.assemble(*((_fit(text), style) for text, style in styled))
    return Line(whole, target, indent, quote=quote, hang=hang)


def _fit(text: str) -> str:
    shown = printable(text[:_MOST_CHARACTERS]).expandtabs(4).replace("\n", " ")
    return shown + "…" if len(text) > _MOST_CHARACTERS else shown


class Opened(Message):
    """The user asks to see a row's target."""

    def __init__(self, target: object) -> None:
        super().__init__()
        self.target = target


class LineList(RowList):
    def __init__(self, lines: Iterable[Line] = ()) -> None:
        super().__init__()
        self._lines = list(lines)
        self._rows: list[tuple[Text, Line]] = []
        self._wrapped_at = 0

    @property
    def current(self) -> Line:
        return self._rows[self.index][1] if self._rows else BLANK

    def set_lines(self, lines: Iterable[Line], *, keep_place: bool = False) -> None:
        self._lines = list(lines)
        self._wrap()
        if not keep_place:
            self.place_cursor(0)

    def on_resize(self) -> None:
        if self.row_width != self._wrapped_at:
            self._wrap()

    def row(self, index: int) -> Text:
        return self._rows[index][0]

    def selection(self) -> Selection:
        entry = self.current.target if isinstance(self.current.target, Entry) else None
        return Selection(self.current.rule, entry, self.current.quote)

    def chosen(self) -> None:
        if self.current.target is not None:
            self.post_message(Opened(self.current.target))

    def _pieces(self, each: Line, room: int) -> list[Text]:
        if each.text.cell_len <= room:
            return [each.text]
        first, *later = each.text[each.hang :].wrap(self.app.console, max(8, room - each.hang))
        return [each.text[: each.hang] + first, *later]

    def _wrap(self) -> None:
        self._wrapped_at, self._rows = self.row_width, []
        if self._wrapped_at > 1:  # Until it is laid out, it has no width to wrap at.
            for each in self._lines:
                margin = " " * (each.indent + 1)
                room = max(8, self._wrapped_at - len(margin))
                first, *later = self._pieces(each, room)
                self._rows.append((Text.assemble(margin, first), each))
                self._rows += [(Text.assemble(margin, " " * each.hang, piece), each) for piece in later]
        self.set_count(len(self._rows))


class ChoiceList(LineList):
    """Is as tall as its wrapped lines. One step of its cursor moves to the next whole line."""

    def set_count(self, count: int) -> None:
        super().set_count(count)
        if count:
            self.styles.height = count

    def action_step(self, rows: int) -> None:
        super().action_step(rows)
        direction, index = 1 if rows > 0 else -1, self.index
        while 0 < index < self.count and self._rows[index][1] is self._rows[index - 1][1]:
            index += direction
        self.place_cursor(index)
