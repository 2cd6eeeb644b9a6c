"""What the session under the cursor was about, and how it went."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from lapse.app import look
from lapse.app.browser.columns import LOST, marked
from lapse.app.browser.row import Row
from lapse.app.widgets.document import BLANK, Document, Line, line
from lapse.app.widgets.rows import spread
from lapse.catalog.summary import Summary
from lapse.printable import one_line
from lapse.units import counted, peaks, short_count, turn_ranges

_BARS = " ▁▂▃▄▅▆▇█"
_TALL_FROM = 20
_CURVE_ROWS = 6
_MOST_ROWS = 6
_MARGIN_CELLS = 8
_WIDEST_BAR = 4
_MOST_FILES = 200


class Preview(Document):
    _row: Row | None = None
    _phrase = ""

    def show(self, row: Row | None, phrase: str) -> None:
        is_same = bool(row and self._row and row.key == self._row.key)
        self._row, self._phrase = row, phrase
        self.border_title = Text(row.title if row else "")
        self.set_lines(self._describe(row) if row else (), keep_place=is_same)

    def on_resize(self) -> None:
        self.show(self._row, self._phrase)

    def _describe(self, row: Row) -> list[Line]:
        colours, summary, width = look.colours_of(self), row.summary, self.row_width - 2
        is_tall = self.size.height >= _TALL_FROM
        whereabouts = self._fields(_whereabouts(row), _MOST_ROWS)
        if not summary:
            sections = [[line(("Reading…", colours.muted))], whereabouts]
        elif summary.unreadable:
            sections = [[line((f"It cannot be read: {summary.unreadable}", colours.warning))], whereabouts]
        else:
            sections = [
                list(_sought(row, self._phrase, colours)),
                [_answer(summary, colours), _counts(summary, colours)],
                list(_curve(summary.curve, width, _CURVE_ROWS if is_tall else 2, colours)),
                self._fields(_prompts(summary), _MOST_ROWS if is_tall else 1),
                whereabouts,
                list(_files(row, summary, width, colours)),
            ]
        return [each for section in sections if section for each in section + [BLANK] * is_tall]

    def _fields(self, values: dict[str, str], most_rows: int) -> list[Line]:
        """Each value wraps beside its label."""
        room, muted = max(_MARGIN_CELLS, self.row_width - _MARGIN_CELLS), look.colours_of(self).muted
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


def _sought(row: Row, phrase: str, colours: look.Colours) -> Iterator[Line]:
    if match := row.match:
        where = (f"{match.kind}, line {match.line}  ", colours.accent)
        yield Line(Text.assemble(where, marked(match.snippet, phrase, colours)), row)
    elif subagent := row.subagent:
        facts = f" · {counted(subagent.turns, 'turn')} · {subagent.id}"
        yield line((f"↳ {subagent.title or 'subagent'}", colours.special), (facts, colours.muted), target=row)
    elif row.turns:
        yield line((f"The filter finds {turn_ranges(row.turns, 40)}", colours.accent), target=row)


def _answer(summary: Summary, colours: look.Colours) -> Line:
    from lapse.diagnosis.sentences import SIGNS

    return line((f"{SIGNS[summary.tone]} {summary.answer}", f"bold {colours.of_tone(summary.tone)}"))


def _counts(summary: Summary, colours: look.Colours) -> Line:
    """Spells out the signs of the list, and so serves as their legend."""
    counts = (
        (f"{look.COMPACTION} ", summary.compactions, "compaction"),
        (f"{LOST} ", summary.lost, "lost rule"),
        (f"{look.VIOLATION} ", summary.broken, "violation"),
        ("", summary.findings, "finding"),
        ("↳ ", len(summary.subagents), "subagent"),
    )
    parts = [sign + counted(count, noun) for sign, count, noun in counts if count]
    return line(("  ".join([counted(summary.turns, "turn"), *parts]), colours.muted))


def _curve(tokens: tuple[int, ...], width: int, height: int, colours: look.Colours) -> Iterator[Line]:
    """Each column shows the highest of its turns."""
    columns = min(width - _MARGIN_CELLS, len(tokens) * _WIDEST_BAR)
    if columns < 1 or not (top := max(tokens)):
        return
    eighths = [max(1, peak * height * 8 // top) for peak in peaks(tokens, columns)]
    for level in reversed(range(height)):
        label = {0: "0", height - 1: short_count(top)}.get(level, "")
        bars = "".join(_BARS[max(0, min(8, filled - level * 8))] for filled in eighths)
        yield line((f"{label:>5} ┤", colours.muted), (bars, colours.bands[-1]))


def _prompts(summary: Summary) -> dict[str, str]:
    first, last = summary.first_prompt, summary.last_prompt
    return {"first": first, "last": "" if last == first else last}


def _whereabouts(row: Row) -> dict[str, str]:
    summary = row.summary or Summary(row.session.path)
    first, last = summary.first_time, summary.last_time
    until = "%H:%M" if first and last and first.date() == last.date() else "%Y-%m-%d %H:%M"
    return {
        "when": f"{first:%Y-%m-%d %H:%M} to {last:{until}}" if first and last else "",
        "agent": " · ".join(filter(None, (row.agent, summary.model))),
        "in": summary.project,
        "id": row.id,
        "path": str(row.session.path),
    }


def _files(row: Row, summary: Summary, width: int, colours: look.Colours) -> Iterator[Line]:
    """Each leads to its first edit. A long path loses its start, since its end says more."""
    if summary.edited:
        yield line((f"{counted(len(summary.edited), 'file')} edited", colours.muted))
    for name, turns in islice(summary.edited.items(), _MOST_FILES):
        when = Text(turn_ranges(turns, 1), colours.muted)
        cut = len(name) - (width - when.cell_len - 1)
        shown = Text(one_line(f"…{name[cut + 1 :]}" if cut > 0 else name))
        yield Line(spread(shown, when, width), Row(row.session, summary, turns=tuple(turns)))
