"""What the session under the cursor was about, and how it went."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from rich.text import Text

from lapse.app import theme
from lapse.app.browser.columns import LOST, marked
from lapse.app.browser.row import SessionRow
from lapse.app.widgets.lines import BLANK, Line, LineList, line
from lapse.app.widgets.rows import spread
from lapse.catalog.summary import Summary
from lapse.diagnosis.cost.spend import Spend
from lapse.diagnosis.cost.wording import money
from lapse.printable import one_line
from lapse.units import counted, peaks, short_count, turn_ranges

if TYPE_CHECKING:
    from lapse.catalog.searching import SearchTerms

_BARS = " ▁▂▃▄▅▆▇█"
_TALL_FROM = 20
_CURVE_ROWS = 6
_MOST_ROWS = 6
_MARGIN_CELLS = 8
_WIDEST_BAR = 4
_MOST_FILES = 200
_MOST_CORRECTIONS = 3


class Preview(LineList):
    _row: SessionRow | None = None
    _terms: "SearchTerms | None" = None

    def show(self, row: SessionRow | None, terms: "SearchTerms | None") -> None:
        is_same = bool(row and self._row and row.key == self._row.key)
        self._row, self._terms = row, terms
        self.border_title = Text(row.title if row else "")
        self.set_lines(self._describe(row) if row else (), keep_place=is_same)

    def on_resize(self) -> None:
        self.show(self._row, self._terms)

    def _describe(self, row: SessionRow) -> list[Line]:
        colours, summary, width = theme.colours_of(self), row.summary, self.row_width - 2
        is_tall = self.size.height >= _TALL_FROM
        metadata = self._fields(_metadata(row), _MOST_ROWS)
        if not summary:
            sections = [[line(("Reading…", colours.muted))], metadata]
        elif summary.unreadable:
            sections = [[line((f"It cannot be read: {summary.unreadable}", colours.warning))], metadata]
        else:
            sections = [
                list(_match_lines(row, self._terms, colours)),
                [_answer(summary, colours), _counts(summary, colours)],
                list(_curve(summary.curve, width, _CURVE_ROWS if is_tall else 2, colours)),
                self._fields(_prompts(summary), _MOST_ROWS if is_tall else 1),
                list(_corrections(summary, colours)),
                metadata,
                list(_files(row, summary, width, colours)),
            ]
        gap = [BLANK] if is_tall else []
        return [each for section in filter(None, sections) for each in section + gap]

    def _fields(self, values: dict[str, str], most_rows: int) -> list[Line]:
        """Wraps each value beside its label."""
        room, muted = max(_MARGIN_CELLS, self.row_width - _MARGIN_CELLS), theme.colours_of(self).muted
        lines = []
        for label, value in values.items():
            if not value:
                continue
            pieces = Text(one_line(value, room * most_rows)).wrap(self.app.console, room)
            for number, piece in enumerate(islice(pieces, most_rows)):
                if number + 1 == most_rows < len(pieces):
                    piece.rstrip()
                    piece.append(" …").truncate(room, overflow="ellipsis")
                lines.append(line((f"{'' if number else label:<6}", muted), piece.plain))
        return lines


def _match_lines(row: SessionRow, terms: "SearchTerms | None", colours: theme.Colours) -> Iterator[Line]:
    match, subagent = row.passage, row.subagent
    if match:
        where = (f"{match.kind}, line {match.line}  ", colours.accent)
        yield Line(Text.assemble(where, marked(match.snippet, terms, colours)), row)
    elif subagent:
        facts = f" · {counted(subagent.turns, 'turn')} · {subagent.id}"
        yield line((f"↳ {subagent.title or 'subagent'}", colours.special), (facts, colours.muted), target=row)
    elif row.turns:
        yield line((f"The filter finds {turn_ranges(row.turns, 40)}", colours.accent), target=row)


def _answer(summary: Summary, colours: theme.Colours) -> Line:
    from lapse.diagnosis.answer import SIGNS

    return line((f"{SIGNS[summary.tone]} {summary.answer}", f"bold {colours.of_tone(summary.tone)}"))


def _counts(summary: Summary, colours: theme.Colours) -> Line:
    """Spells out the signs of the list, and so serves as their legend."""
    counts = (
        (f"{theme.COMPACTION} ", summary.compactions, "compaction"),
        (f"{theme.CORRECTION} ", len(summary.likely_corrections), "likely correction"),
        (f"{LOST} ", summary.lost, "lost rule"),
        (f"{theme.VIOLATION} ", summary.broken, "violation"),
        ("", summary.findings, "finding"),
        ("↳ ", len(summary.subagents), "subagent"),
    )
    parts = [sign + counted(count, noun) for sign, count, noun in counts if count]
    if summary.branch:
        parts.append(f"on {summary.branch}")
    return line(("  ".join([counted(summary.turns, "turn"), *parts]), colours.muted))


def _curve(tokens: tuple[int, ...], width: int, height: int, colours: theme.Colours) -> Iterator[Line]:
    """Draws the context's size as bars. Each column shows the highest of its turns."""
    columns, top = min(width - _MARGIN_CELLS, len(tokens) * _WIDEST_BAR), max(tokens, default=0)
    if columns < 1 or not top:
        return
    eighths = [max(1, peak * height * 8 // top) for peak in peaks(tokens, columns)]
    for level in reversed(range(height)):
        label = {0: "0", height - 1: short_count(top)}.get(level, "")
        bars = "".join(_BARS[max(0, min(8, filled - level * 8))] for filled in eighths)
        yield line((f"{label:>5} ┤", colours.muted), (bars, colours.bands[-1]))


def _corrections(summary: Summary, colours: theme.Colours) -> Iterator[Line]:
    for correction in summary.likely_corrections[:_MOST_CORRECTIONS]:
        where = (f"{theme.CORRECTION} turn {correction.turn}? ", colours.warning)
        yield line(where, one_line(correction.text, 100))


def _prompts(summary: Summary) -> dict[str, str]:
    first, last = summary.first_prompt, summary.last_prompt
    return {"first": first, "last": "" if last == first else last}


def _metadata(row: SessionRow) -> dict[str, str]:
    summary = row.summary or Summary(row.session.path)
    first, last = summary.first_time, summary.last_time
    until = "%H:%M" if first and last and first.date() == last.date() else "%Y-%m-%d %H:%M"
    return {
        "when": f"{first:%Y-%m-%d %H:%M} to {last:{until}}" if first and last else "",
        "agent": " · ".join(filter(None, (row.agent, summary.model))),
        "cost": _cost(summary.spend),
        "in": summary.project,
        "id": row.id,
        "path": str(row.session.path),
    }


def _cost(spend: Spend) -> str:
    if spend.known_cost:
        return f"{money(spend)}, estimated at list prices"
    return "unknown, for want of a price or of token counts" if spend.unknown else ""


def _files(row: SessionRow, summary: Summary, width: int, colours: theme.Colours) -> Iterator[Line]:
    """Lists the edited files, each leading to its first edit. A long path keeps its end, which says more."""
    if summary.edited:
        yield line((f"{counted(len(summary.edited), 'file')} edited", colours.muted))
    for name, turns in islice(summary.edited.items(), _MOST_FILES):
        when = Text(turn_ranges(turns, 1), colours.muted)
        cut = len(name) - (width - when.cell_len - 1)
        shown = Text(one_line(f"…{name[cut + 1 :]}" if cut > 0 else name))
        yield Line(spread(shown, when, width), SessionRow(row.session, summary, turns=tuple(turns)))
