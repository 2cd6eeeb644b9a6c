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
    """Its text must be printable, and short enough to wrap at once. `line` makes it both."""

    text: Text
    target: object = None
    """What Enter opens."""
    indent: int = 0
    rule: Rule | None = None
    quote: str = ""
    """The transcript's own words on this line."""


BLANK = Line(Text())
_MOST_CHARACTERS = 1200


def line(*parts: str | tuple[str, str], target: object = None, indent: int = 0) -> Line:
    """A line from untrusted parts, each a string or a string with its style."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Line(Text.assemble(*((_fit(text), style) for text, style in styled)), target, indent)


def _fit(text: str) -> str:
    shown = printable(text[:_MOST_CHARACTERS]).expandtabs(4).replace("\n", " ")
    return shown + "…" if len(text) > _MOST_CHARACTERS else shown


class Opened(Message):
    """The user asks to see a row's target."""

    def __init__(self, target: object) -> None:
        super().__init__()
        self.target = target


class Document(RowList):
    def __init__(self, lines: Iterable[Line] = ()) -> None:
        super().__init__()
        self._lines = list(lines)
        self._rows: list[tuple[Text, Line]] = []
        self._wrapped_at = 0

    @property
    def current(self) -> Line:
        return self._rows[self.index][1] if self._rows else BLANK

    @property
    def plain(self) -> str:
        return "\n".join(each.text.plain for each in self._lines)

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
        current = self.current
        return Selection(
            current.rule, current.target if isinstance(current.target, Entry) else None, current.quote
        )

    def chosen(self) -> None:
        if self.current.target is not None:
            self.post_message(Opened(self.current.target))

    def _wrap(self) -> None:
        self._wrapped_at, self._rows = self.row_width, []
        for each in self._lines if self._wrapped_at > 1 else ():
            margin = " " * (each.indent + 1)
            room = max(8, self._wrapped_at - len(margin))
            pieces = [each.text] if each.text.cell_len <= room else each.text.wrap(self.app.console, room)
            self._rows += [(Text.assemble(margin, piece), each) for piece in pieces]
        self.set_count(len(self._rows))
