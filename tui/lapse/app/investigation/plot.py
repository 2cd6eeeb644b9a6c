"""Draws the token bars and the lanes under them as rows of cells, and picks the rules that get a lane."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from lapse.app import keys, theme
from lapse.app.investigation.bands import Cell, bar
from lapse.app.investigation.view import View
from lapse.app.theme import Colours
from lapse.diagnosis import sentences
from lapse.diagnosis.caps import WhatIf
from lapse.diagnosis.phrases import Hits
from lapse.diagnosis.result import RuleReport
from lapse.printable import one_line
from lapse.rules.rule import CHAT
from lapse.rules.states import State, worse
from lapse.units import counted, short_count

EMPTY: Cell = (" ", "")
_WIDEST_TURN = 6
_MOST_SUGGESTED_LANES = 3


class Scale(NamedTuple):
    """Maps the turns in view to the columns of the chart, which has `room` columns at most."""

    first: int
    last: int
    room: int

    @property
    def turns(self) -> int:
        return self.last - self.first + 1

    @property
    def width(self) -> int:
        return max(0, min(self.room, self.turns * _WIDEST_TURN))

    def turns_at(self, column: int) -> range:
        """Returns a column's turns. A turn that is wider than a column is in each of its columns."""
        start = column * self.turns // self.width
        end = max(start + 1, (column + 1) * self.turns // self.width)
        return range(self.first + start, self.first + end)

    def columns(self) -> list[range]:
        return [self.turns_at(column) for column in range(self.width)]

    def column_of(self, turn: int) -> int | None:
        """Returns the first column that holds this turn, or None if it is out of view."""
        if not self.first <= turn <= self.last or not self.width:
            return None
        index = turn - self.first
        if self.turns <= self.width:
            return -(-index * self.width // self.turns)  # Rounded up.
        return ((index + 1) * self.width - 1) // self.turns


def bars(view: View, scale: Scale, height: int, colours: Colours, *, is_plain: bool) -> list[list[Cell]]:
    """Draws the bars, top row first. A column shows its highest turn, or the one after its compaction."""
    top, cuts = view.ceiling, _compaction_columns(view, scale)
    backdrop = [EMPTY] * height
    if 0 < view.thread.window <= top:
        backdrop[min(height - 1, view.thread.window * height // top)] = ("╌", colours.faint)
    columns = []
    for column, turns in enumerate(scale.columns()):
        turn = cuts.get(column) or max(turns, key=lambda number: view.tokens[number - 1])
        cells = bar(view.thread.turns[turn - 1].split, top / height, colours, is_plain=is_plain)[:height]
        if column in cuts:
            cells = cells[: height - 1]  # Even a full bar leaves room for the mark.
            cells += [(theme.COMPACTION, f"bold {colours.warning}")] * (height - len(cells))
        columns.append(cells + backdrop[len(cells) :])
    return [[cells[row] for cells in columns] for row in reversed(range(height))]


def draw_curve(rows: list[list[Cell]], curve: list[int], top: int, scale: Scale, colours: Colours) -> None:
    """Draws the what-if curve over the bars."""
    for column, turns in enumerate(scale.columns()):
        level = min(len(rows) - 1, max(curve[turn - 1] for turn in turns) * len(rows) // top)
        rows[-1 - level][column] = (theme.ESTIMATE, f"bold {colours.good}")


def _rule_cells(view: View, reports: Sequence[RuleReport], scale: Scale, colours: Colours) -> list[Cell]:
    """Draws a rule's states and actions. Where several rules share the lane, the worst state shows."""
    states = [State.UNSTATED] * scale.width
    for report in reports:
        timeline = report.timelines[view.thread.id]
        for column in range(scale.width):
            states[column] = worse(states[column], timeline.at(scale.turns_at(column)[0]).state)
        # A state that lasts less than a column must still show.
        for change in timeline.standings:
            changed = scale.column_of(change.turn)
            if changed is not None:
                states[changed] = worse(states[changed], change.state)
    violations = [v for report in reports for v in report.violations if v.thread is view.thread]
    early = [action for report in reports for action in report.early_actions if action.thread is view.thread]
    cells = [(theme.STATE_SIGNS[state], colours.of_state(state, broken=bool(violations))) for state in states]
    if reports[0].suggested:
        cells = [(sign, colours.muted) for sign, _ in cells]
    cuts = _compaction_columns(view, scale)
    # Where compactions crowd, their marks would hide the states; the bars above still show each one.
    if len(cuts) * 4 <= scale.width:
        for column in cuts:
            cells[column] = (theme.COMPACTION, colours.muted)
    marks = [(action.turn, (theme.EARLY, colours.muted)) for action in early]
    # A guess must not shout.
    loud = colours.muted if reports[0].suggested else colours.alarm
    marks += [(v.turn, (theme.BLOCKED, loud)) for v in violations if v.blocked]
    marks += [(v.turn, (theme.VIOLATION, loud)) for v in violations if not v.blocked]
    return marked(scale, marks, cells)


def filled(scale: Scale, turns: Container[int], cell: Cell) -> list[Cell]:
    """Draws a lane with this cell in each column that holds one of the turns."""
    return [cell if any(turn in turns for turn in column) else EMPTY for column in scale.columns()]


def marked(scale: Scale, marks: Iterable[tuple[int, Cell]], ground: Iterable[Cell] = ()) -> list[Cell]:
    """Draws a lane with a mark at each of these turns. A later mark covers an earlier one."""
    cells = list(ground) or [EMPTY] * scale.width
    for turn, cell in marks:
        column = scale.column_of(turn)
        if column is not None:
            cells[column] = cell
    return cells


def _compaction_columns(view: View, scale: Scale) -> dict[int, int]:
    """Returns the turn of each compaction in view, by its column."""
    turns = {scale.column_of(turn): turn for turn in map(view.clamp, view.compactions)}
    return {column: turn for column, turn in turns.items() if column is not None}


class Lane(NamedTuple):
    """A row under the bars: a rule's, or one that a search adds."""

    label: str
    cells: Callable[[Scale, theme.Colours], list[Cell]]
    caption: Callable[[int, theme.Colours], Cell] = lambda turn, colours: EMPTY
    """What stands at its end when the cursor is at a turn."""


def rule_lanes(view: View, most: int) -> list[Lane]:
    """Returns at most `most` lanes. If the rules need more, the last stands for all that are left out."""
    groups = _groups(view)
    accepted = sum(not group[0].suggested for group in groups)
    if not view.diagnosis.answers_suggestions:
        most = min(most, accepted + _MOST_SUGGESTED_LANES)
    if len(groups) <= most:
        return [_rule_lane(view, group) for group in groups]
    hidden = [report for group in groups[most - 1 :] for report in group]
    return [*(_rule_lane(view, group) for group in groups[: most - 1]), _overflow_lane(view, hidden)]


def corrections_lane(view: View) -> Lane:
    def cells(scale: Scale, colours: theme.Colours) -> list[Cell]:
        return marked(
            scale, ((turn, (theme.CORRECTION, colours.warning)) for turn in view.corrections.values())
        )

    return Lane(
        "corrections?", cells, lambda _, colours: (f"{keys.CORRECTIONS.label} lists them", colours.muted)
    )


def phrase_lane(hits: Hits) -> Lane:
    """Returns a lane with a mark at each hit, over a line for when the phrase was in the context."""

    def cells(scale: Scale, colours: theme.Colours) -> list[Cell]:
        ground = filled(scale, hits.in_context, ("─", colours.accent))
        return marked(scale, ((turn, ("●", colours.accent)) for turn in hits.by_turn), ground)

    def caption(turn: int, colours: theme.Colours) -> Cell:
        if turn in hits.in_context:
            return "in context", colours.accent
        return "not in context", colours.muted

    return Lane(f"/{one_line(hits.phrase, 20)}", cells, caption)


def what_if_lane(what_if: WhatIf) -> Lane:
    """Returns a lane that shows how far caps would have put off the compaction."""
    end = what_if.moved_to or len(what_if.curve) + 1
    delay = range(what_if.compaction or end, end)

    def cells(scale: Scale, colours: theme.Colours) -> list[Cell]:
        ground = filled(scale, delay, ("→", colours.good))
        return marked(scale, [(end, (theme.COMPACTION, colours.good))], ground)

    def caption(turn: int, colours: theme.Colours) -> Cell:
        return f"{theme.ESTIMATE} ~{short_count(what_if.curve[turn - 1])} capped", colours.good

    return Lane("estimate", cells, caption)


def _groups(view: View) -> list[list[RuleReport]]:
    """Returns the rules of each lane, in order. The suggestions from one steering file share a lane."""
    groups: dict[RuleReport | str, list[RuleReport]] = {}
    for report, _ in view.rules:
        shares = report.suggested and report.rule.source != CHAT and report.rule.id != view.answer.rule
        groups.setdefault(report.rule.source if shares else report, []).append(report)
    return list(groups.values())


def _rule_lane(view: View, reports: list[RuleReport]) -> Lane:
    first = reports[0]
    label = one_line(first.rule.id if len(reports) == 1 else f"{first.rule.source} ×{len(reports)}")
    broken = any(violation.thread is view.thread for report in reports for violation in report.violations)

    def caption(turn: int, colours: theme.Colours) -> Cell:
        state = reduce(worse, (report.timelines[view.thread.id].at(turn).state for report in reports))
        colour = colours.muted if first.suggested else colours.of_state(state, broken=broken)
        return sentences.state_name(state, broken=broken), colour

    return Lane(f"? {label}" if first.suggested else label, partial(_rule_cells, view, reports), caption)


def _overflow_lane(view: View, hidden: list[RuleReport]) -> Lane:
    accepted = [report for report in hidden if not report.suggested]
    turns = [v.turn for report in accepted for v in report.violations if v.thread is view.thread]

    def cells(scale: Scale, colours: theme.Colours) -> list[Cell]:
        return marked(scale, ((turn, (theme.VIOLATION, colours.alarm)) for turn in turns))

    return Lane(f"+{counted(len(hidden), 'rule' if accepted else 'suggestion')}", cells)
