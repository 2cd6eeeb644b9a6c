"""Draws the token bars and the rule lanes as rows of cells. It knows nothing of the cursor."""

from collections.abc import Iterable
from itertools import accumulate

from lapse.app import look
from lapse.app.investigation.scale import Scale
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.diagnosis.result import RuleReport
from lapse.rules.states import worse
from lapse.rules.timeline import Timeline
from lapse.transcript.context import Split

Cell = tuple[str, str]
"""A sign and its style."""

EMPTY: Cell = (" ", "")
_EIGHTHS = " ▁▂▃▄▅▆▇"
_SUMMARY = Split._fields.index("summary")


def bars(view: View, scale: Scale, height: int, colours: Colours) -> list[list[Cell]]:
    """Top row first. A column of several turns shows the highest, or the one just after its compaction."""
    top, cuts = view.ceiling, compaction_columns(view, scale)
    limit_row = min(height - 1, view.thread.window * height // top) if 0 < view.thread.window <= top else -1
    columns = []
    for column in range(scale.width):
        turn = cuts.get(column) or max(scale.turns_at(column), key=lambda number: view.tokens[number - 1])
        cells = _bar(view.thread.turns[turn - 1].split, top / height, colours)[:height]
        if column in cuts:
            cells = cells[: height - 1]
            cells += [(look.COMPACTION, f"bold {colours.warning}")] * (height - len(cells))
        cells += [("╌", colours.faint) if row == limit_row else EMPTY for row in range(len(cells), height)]
        columns.append(cells)
    return [[cells[row] for cells in columns] for row in reversed(range(height))]


def draw_curve(rows: list[list[Cell]], curve: list[int], top: int, scale: Scale, colours: Colours) -> None:
    """Draws over the bars."""
    for column in range(scale.width):
        tokens = max(curve[turn - 1] for turn in scale.turns_at(column))
        rows[-1 - min(len(rows) - 1, tokens * len(rows) // top)][column] = (
            look.ESTIMATE,
            f"bold {colours.good}",
        )


def lane(view: View, report: RuleReport, timeline: Timeline, scale: Scale, colours: Colours) -> list[Cell]:
    states = [timeline.at(scale.turns_at(column)[0]).state for column in range(scale.width)]
    for change in timeline.standings:
        if (column := scale.column_of(change.turn)) is not None:
            states[column] = worse(states[column], change.state)
    cells = [(look.STATE_SIGNS[state], colours.of_state(state)) for state in states]
    cuts = compaction_columns(view, scale)
    # Where compactions crowd, their marks would hide the states; the bars above still show each one.
    for column in cuts if len(cuts) * 4 <= scale.width else ():
        cells[column] = (look.COMPACTION, colours.muted)
    own = [violation for violation in report.violations if violation.thread is view.thread]
    for violation in sorted(own, key=lambda violation: not violation.blocked):
        if (column := scale.column_of(violation.turn)) is not None:
            cells[column] = (look.BLOCKED if violation.blocked else look.VIOLATION, f"bold {colours.bad}")
    return cells


def marked(scale: Scale, marks: Iterable[tuple[int, Cell]], ground: Iterable[Cell] = ()) -> list[Cell]:
    """A lane with a mark at each of these turns. A later mark covers an earlier one."""
    cells = list(ground) or [EMPTY] * scale.width
    for turn, cell in marks:
        if (column := scale.column_of(turn)) is not None:
            cells[column] = cell
    return cells


def compaction_columns(view: View, scale: Scale) -> dict[int, int]:
    turns = (view.clamp(turn) for turn in view.compactions)
    return {column: turn for turn in turns if (column := scale.column_of(turn)) is not None}


def _bar(split: Split, tokens_per_row: float, colours: Colours) -> list[Cell]:
    """Bottom cell first. A cell takes the source that fills most of it, but a summary always gets one."""
    tops = [tokens / tokens_per_row for tokens in accumulate(split)]
    spans = list(zip([0.0, *tops], tops, strict=False))
    whole, eighths = divmod(max(1, round(tops[-1] * 8)), 8)
    summary_row = int(sum(spans[_SUMMARY]) / 2) if split.summary else None
    cells = []
    for row in range(whole + bool(eighths)):
        shares = [min(high, row + 1) - max(low, row) for low, high in spans]
        band = _SUMMARY if row == summary_row else shares.index(max(shares))
        cells.append((look.BAND_SIGNS[band] if row < whole else _EIGHTHS[eighths], colours.bands[band]))
    return cells
