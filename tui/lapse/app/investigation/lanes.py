"""The lanes under the bars, and which of them get a row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lapse.app import look
from lapse.app.investigation import plot
from lapse.app.investigation.plot import Cell
from lapse.app.investigation.scale import Scale
from lapse.app.investigation.view import View
from lapse.diagnosis.result import RuleReport
from lapse.printable import one_line
from lapse.rules.timeline import Timeline


class Lane(NamedTuple):
    """A row under the bars: a rule's, or one that a search adds."""

    label: str
    cells: Callable[[Scale, look.Colours], list[Cell]]
    caption: Callable[[int, look.Colours], Cell] = lambda turn, colours: plot.EMPTY
    """What stands at its end when the cursor is at a turn."""


def rule_lanes(view: View, most: int) -> list[Lane]:
    """With too many rules for the room, those that were broken or lost come first."""
    rules = view.rules
    if len(rules) > most:
        rules = sorted(rules, key=lambda pair: (pair[0].suggested, not pair[0].violations, not pair[0].lost))[
            : most - 1
        ]
    lanes = [_rule_lane(view, *pair) for pair in rules]
    if hidden := [report for report, _ in view.rules if all(report is not shown for shown, _ in rules)]:
        turns = [v.turn for report in hidden for v in report.violations if v.thread is view.thread]

        def cells(scale: Scale, colours: look.Colours) -> list[Cell]:
            return plot.marked(scale, ((turn, (look.VIOLATION, colours.bad)) for turn in turns))

        lanes.append(Lane(f"+{len(hidden)} rules", cells))
    return lanes


def _rule_lane(view: View, report: RuleReport, timeline: Timeline) -> Lane:
    def caption(turn: int, colours: look.Colours) -> Cell:
        state = timeline.at(turn).state
        return state, colours.of_state(state)

    return Lane(
        ("? " if report.suggested else "") + one_line(report.rule.id),
        partial(plot.lane, view, report, timeline),
        caption,
    )
