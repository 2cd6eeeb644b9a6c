"""Draws a row of the list, with the columns that the width has room for."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from lapse.app import theme
from lapse.app.browser.query import fuzzy_find
from lapse.app.browser.row import SessionRow
from lapse.app.widgets.rows import spread
from lapse.catalog.summary import Summary
from lapse.diagnosis.cost.spend import Spend
from lapse.diagnosis.cost.wording import dollars
from lapse.transcript.model import MAIN
from lapse.units import short_count, sparkline, turn_ranges

if TYPE_CHECKING:
    from lapse.catalog.searching import SearchTerms

LOST = "!"

_ROOMY_FROM = 150
_LEAST_TITLE = 30
_TITLE_SHARE = 0.36
_AGES = (("y", 365 * 86400), ("w", 7 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


class Column(NamedTuple):
    name: str
    heading: str
    width: int
    is_number: bool = False


_ROOMY = (
    Column("agent", "agent", 11),
    Column("project", "project", 16),
    Column("branch", "branch", 20),
    Column("age", "age", 3, True),
    Column("turns", "turns", 5, True),
    Column("context", "context", 12),
    Column("compactions", "comp.", 5, True),
    Column("cost", "cost", 6, True),
    Column("files", "files", 5, True),
    Column("corrections", "corr.", 5, True),
    Column("lost", "lost", 4, True),
    Column("broken", "broken", 6, True),
)
_TIGHT = (
    Column("agent", "agent", 8),
    Column("project", "project", 12),
    Column("branch", "branch", 14),
    Column("age", "age", 3, True),
    Column("turns", "turns", 5, True),
    Column("context", "context", 8),
    Column("compactions", theme.COMPACTION + " ", 3, True),
    Column("cost", "cost", 6, True),
    Column("files", "files", 5, True),
    Column("corrections", theme.CORRECTION + " ", 3, True),
    Column("lost", LOST + " ", 2, True),
    Column("broken", theme.VIOLATION + " ", 3, True),
)
_FIRST_TO_GO = ("agent", "branch", "context", "turns", "compactions", "files", "project", "corrections")


def unused_columns(rows: Sequence[SessionRow], is_settled: bool) -> frozenset[str]:
    """Returns the columns that would say nothing of these rows."""
    summaries = [row.summary for row in rows if row.summary]
    unused = set()
    if not any(summary.rules for summary in summaries):
        unused |= {"lost", "broken"}
    if is_settled and not any(summary.branch for summary in summaries):
        unused.add("branch")
    if is_settled and not any(summary.spend.known_cost for summary in summaries):
        unused.add("cost")
    return frozenset(unused)


@lru_cache(maxsize=4)
def _columns(width: int, unused: frozenset[str]) -> tuple[Column, ...]:
    columns = [column for column in (_ROOMY if width >= _ROOMY_FROM else _TIGHT) if column.name not in unused]
    for name in _FIRST_TO_GO:
        if width - sum(column.width + 1 for column in columns) < max(_LEAST_TITLE, width * _TITLE_SHARE):
            columns = [column for column in columns if column.name != name]
    return tuple(columns)


class RowPainter(NamedTuple):
    width: int
    colours: theme.Colours
    unused: frozenset[str]
    usual_peak: int
    """The tokens that set the scale of every sparkline."""
    words: Sequence[str]
    """Those of the filter, to be marked. Likewise what was searched for."""
    terms: "SearchTerms | None"

    def headings(self, title: str) -> Text:
        headings = self._table(Text(f"  {title}"), lambda column: Text(column.heading))
        headings.stylize(self.colours.muted)
        return headings

    def row(self, row: SessionRow, is_current: bool) -> Text:
        colours = self.colours
        left = Text(("▶ " if is_current else "  ") + "  " * (row.depth - 1))
        if row.more:
            return left.append(f"… {row.more}", colours.muted)
        if row.match:
            match = row.match
            where = f"turn {match.turn}" if match.thread == MAIN else f"↳ turn {match.turn}"
            left.append(f"  {where:<9} ", colours.accent).append(f"{match.kind:<11} ", colours.muted)
            snippet = _near(self.terms, match.snippet, self.width - left.cell_len)
            return left + marked(snippet, self.terms, colours)
        if row.subagent:
            left.append(f"↳ {row.subagent.title or row.subagent.id}", colours.special)
            cells = {"turns": Text(_count(row.subagent.turns), colours.muted)}
            return self._table(left, lambda column: cells.get(column.name, Text()))
        return self._table(left + self._title(row), lambda column: self._cell(row, column))

    def _table(self, left: Text, cell_of: Callable[[Column], Text]) -> Text:
        cells = []
        for column in _columns(self.width, self.unused):
            cell = cell_of(column)
            cell.truncate(column.width, overflow="ellipsis")
            cell.align("right" if column.is_number else "left", column.width)
            cells.append(cell)
        return spread(left, Text(" ").join(cells), self.width)

    def _title(self, row: SessionRow) -> Text:
        colours, summary, title = self.colours, row.summary, Text()
        if row.relation:
            title.append(f"↳ {row.relation} ", colours.special)
        if row.turns:
            title.append(f"{turn_ranges(row.turns, 3)}  ", colours.accent)
        if summary and summary.unreadable:
            title.append("unreadable ", colours.warning)
        return title + self._found_in(row.title, "" if summary and summary.title else colours.muted)

    def _cell(self, row: SessionRow, column: Column) -> Text:
        colours, summary = self.colours, row.summary
        if column.name == "agent":
            fits = len(row.agent) <= column.width
            return self._found_in(row.agent if fits else row.agent.split()[0], colours.muted)
        if column.name == "project":
            style = f"bold {colours.accent}" if row.session.is_current else colours.muted
            return self._found_in(row.project, style)
        if column.name == "branch":
            return self._found_in(_short_branch(row.branch, column.width), colours.muted)
        if column.name == "age":
            age = _age(time.time() - row.time)
            return Text(age, colours.good if age == "now" else colours.muted)
        if not summary and column.name == "turns":
            return Text("…", colours.faint)
        if not summary or summary.unreadable:
            return Text()
        return self._figure(summary, column)

    def _figure(self, summary: Summary, column: Column) -> Text:
        colours = self.colours
        if column.name == "context":
            top = self.usual_peak * 4 // 3  # Full bars run into the row above, so only the unusual get them.
            bars = sparkline([min(tokens, top) for tokens in summary.curve], column.width, top)
            return Text(bars, colours.bands[-1])
        if column.name == "turns":
            return Text(_count(summary.turns))
        if column.name == "cost":
            return Text(_cost(summary.spend), "" if summary.spend.known_cost else colours.muted)
        sign, count, style = {
            "compactions": (theme.COMPACTION, summary.compactions, colours.muted),
            "files": ("", len(summary.edited), ""),
            "corrections": (theme.CORRECTION, len(summary.likely_corrections), colours.warning),
            "lost": (LOST, summary.lost, f"bold {colours.warning}"),
            "broken": (theme.VIOLATION, summary.broken, f"bold {colours.bad}"),
        }[column.name]
        shown = str(count) if len(str(count)) < column.width else "+"
        return Text(sign + shown if count else "", style)

    def _found_in(self, text: str, style: str) -> Text:
        """Styles a text, and marks the letters that the filter matches in it."""
        shown = Text.assemble((text, style))
        for at in (at for word in self.words for at in fuzzy_find(word, text)):
            shown.stylize(_mark(self.colours), at, at + 1)
        return shown


def marked(text: str, terms: "SearchTerms | None", colours: theme.Colours) -> Text:
    shown = Text(text)
    if terms:
        for start, end in terms.spans(text):
            shown.stylize(_mark(colours), start, end)
    return shown


def _near(terms: "SearchTerms | None", snippet: str, room: int) -> str:
    """Drops enough of what leads up to the hits for them to show."""
    spans = terms.spans(snippet) if terms else []
    if not spans:
        return snippet
    start = min(spans[0][0] - room // 8, spans[-1][1] - room * 2 // 3)
    if start <= 0:
        return snippet
    space = snippet.find(" ", start, spans[0][0])
    return f"…{snippet[max(start, space) + 1 :]}"


def _short_branch(branch: str, width: int) -> str:
    """Leaves out a prefix such as `feature/` if the whole is too long."""
    if len(branch) > width and "/" in branch:
        return "…" + branch[branch.rindex("/") :]
    return branch


def _mark(colours: theme.Colours) -> str:
    return f"bold underline {colours.warning}"


def _count(number: int) -> str:
    return str(number) if number < 100_000 else short_count(number)


def _cost(spend: Spend) -> str:
    """Spells a cost in at most six cells. A plus says that a part is unknown."""
    known = spend.known_cost
    if spend.unknown:
        return f"${int(known)}+" if known else "?"
    return dollars(known) if round(known, 2) < 100 else f"${known:.0f}"


def _age(seconds: float) -> str:
    return next((f"{seconds // length:.0f}{unit}" for unit, length in _AGES if seconds >= length), "now")
