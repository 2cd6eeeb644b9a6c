"""Draws a row of the list, with the columns that the width has room for."""

import re
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.text import Text

from lapse.app import look
from lapse.app.browser import fuzzy
from lapse.app.browser.row import Row
from lapse.app.widgets.rows import spread
from lapse.printable import one_line
from lapse.transcript.model import MAIN
from lapse.units import short_count, sparkline, turn_ranges

LOST = "!"

_ROOMY_FROM = 112
_LEAST_TITLE = 28
_MOST_DEPTH = 4
_AGES = (("y", 365 * 86400), ("w", 7 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


class Column(NamedTuple):
    name: str
    heading: str
    width: int
    is_number: bool = False


_ROOMY = (
    Column("agent", "agent", 11),
    Column("project", "project", 16),
    Column("age", "age", 3, True),
    Column("turns", "turns", 5, True),
    Column("context", "context", 14),
    Column("compactions", "comp.", 5, True),
    Column("lost", "lost", 4, True),
    Column("broken", "broken", 6, True),
)
_TIGHT = (
    Column("agent", "agent", 8),
    Column("project", "project", 8),
    Column("age", "age", 3, True),
    Column("turns", "turns", 5, True),
    Column("context", "context", 7),
    Column("compactions", look.COMPACTION + " ", 3, True),
    Column("lost", LOST + " ", 2, True),
    Column("broken", look.VIOLATION + " ", 3, True),
)
_FIRST_TO_GO = ("context", "agent", "compactions", "turns", "project")


@lru_cache(maxsize=4)
def _columns(width: int) -> tuple[Column, ...]:
    columns: tuple[Column, ...] = _ROOMY if width >= _ROOMY_FROM else _TIGHT
    for name in _FIRST_TO_GO:
        if width - sum(column.width + 1 for column in columns) < _LEAST_TITLE:
            columns = tuple(column for column in columns if column.name != name)
    return columns


class Painter(NamedTuple):
    width: int
    colours: look.Colours
    words: Sequence[str] = ()
    """Those of the filter, to be marked. Likewise the phrase that was searched for."""
    phrase: str = ""

    def headings(self, title: str) -> Text:
        headings = self._table(Text(f"  {title}"), lambda column: Text(column.heading))
        headings.stylize(self.colours.muted)
        return headings

    def row(self, row: Row, is_current: bool) -> Text:
        colours = self.colours
        left = Text(("▶ " if is_current else "  ") + "  " * min(row.depth - 1, _MOST_DEPTH))
        if row.more:
            return left.append(f"… {row.more}", colours.muted)
        if match := row.match:
            where = f"turn {match.turn}" if match.thread == MAIN else f"↳ turn {match.turn}"
            left.append(f"  {where:<9} ", colours.accent).append(f"{match.kind:<11} ", colours.muted)
            return left + marked(
                _near(self.phrase, match.snippet, self.width - left.cell_len), self.phrase, colours
            )
        if subagent := row.subagent:
            left.append(f"↳ {subagent.title or subagent.id}", colours.special)
            turns = Text(_count(subagent.turns), colours.muted)
            return self._table(left, lambda column: turns if column.name == "turns" else Text())
        return self._table(left + self._title(row), lambda column: self._cell(row, column))

    def _table(self, left: Text, cell_of: Callable[[Column], Text]) -> Text:
        cells = []
        for column in _columns(self.width):
            cell = cell_of(column)
            cell.truncate(column.width, overflow="ellipsis")
            cell.align("right" if column.is_number else "left", column.width)
            cells.append(cell)
        return spread(left, Text(" ").join(cells), self.width)

    def _title(self, row: Row) -> Text:
        colours, summary = self.colours, row.summary
        return Text.assemble(
            ("↳ fork " * bool(row.depth), colours.special),
            (f"{turn_ranges(row.turns, 3)}  " if row.turns else "", colours.accent),
            ("unreadable " if summary and summary.unreadable else "", colours.warning),
            self._found_in(row.title, "" if summary and summary.title else colours.muted),
        )

    def _cell(self, row: Row, column: Column) -> Text:
        colours, summary = self.colours, row.summary
        if column.name == "agent":
            fits = len(row.agent) <= column.width
            return self._found_in(row.agent if fits else row.agent.split()[0], colours.muted)
        if column.name == "project":
            style = f"bold {colours.accent}" if row.session.is_current else colours.muted
            return self._found_in(row.project, style)
        if column.name == "age":
            return Text(age := _age(time.time() - row.time), colours.good if age == "now" else colours.muted)
        if not summary or summary.unreadable:
            return Text("…" if column.name == "turns" and not summary else "", colours.faint)
        if column.name == "context":
            top = max(summary.curve, default=0) * 4 // 3  # Full bars would run into those of the row above.
            return Text(sparkline(summary.curve, column.width, top), colours.bands[-1])
        if column.name == "turns":
            return Text(_count(summary.turns))
        sign, count, style = {
            "compactions": (look.COMPACTION, summary.compactions, colours.muted),
            "lost": (LOST, summary.lost, f"bold {colours.warning}"),
            "broken": (look.VIOLATION, summary.broken, f"bold {colours.bad}"),
        }[column.name]
        shown = str(count) if len(str(count)) < column.width else "+"
        return Text(sign + shown if count else "", style)

    def _found_in(self, text: str, style: str) -> Text:
        shown = Text.assemble((text, style))
        for at in (at for word in self.words for at in fuzzy.find(word, text)):
            shown.stylize(_mark(self.colours), at, at + 1)
        return shown


def marked(text: str, phrase: str, colours: look.Colours) -> Text:
    shown = Text(text)
    shown.highlight_words([one_line(phrase)], _mark(colours), case_sensitive=phrase != phrase.lower())
    return shown


def _near(phrase: str, snippet: str, room: int) -> str:
    """Drops enough of what leads up to the phrase for it to show."""
    found = re.search(re.escape(one_line(phrase)), snippet, re.IGNORECASE)
    start = found.start() - room // 3 if found else 0
    return f"…{snippet[start + 1 :]}" if start > 0 else snippet


def _mark(colours: look.Colours) -> str:
    return f"bold underline {colours.warning}"


def _count(number: int) -> str:
    return str(number) if number < 100_000 else short_count(number)


def _age(seconds: float) -> str:
    return next((f"{seconds // length:.0f}{unit}" for unit, length in _AGES if seconds >= length), "now")
