"""The lanes under the bars, and which of them get a row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lapse.app import look
from lapse.app.investigation import plot
from lapse.app.investigation.plot import Cell
from lapse.app.investigation.scale import Scale
from lapse.app.investigation.view import View
from lapse.diagnosis.caps import WhatIf
from lapse.diagnosis.phrases import Hits
from lapse.diagnosis.result import RuleReport
from lapse.printable import one_line
from lapse.rules.timeline import Timeline
from lapse.units import short_count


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


def phrase_lane(hits: Hits) -> Lane:
    """A mark at each hit, over a line that shows when the phrase was in the context."""

    def cells(scale: Scale, colours: look.Colours) -> list[Cell]:
        held = (not hits.in_context.isdisjoint(scale.turns_at(column)) for column in range(scale.width))
        ground = [("─", colours.accent) if is_held else plot.EMPTY for is_held in held]
        return plot.marked(scale, ((turn, ("●", colours.accent)) for turn in hits.by_turn), ground)

    def caption(turn: int, colours: look.Colours) -> Cell:
        return (
            ("in context", colours.accent) if turn in hits.in_context else ("not in context", colours.muted)
        )

    return Lane(f"/{one_line(hits.phrase, 20)}", cells, caption)


def what_if_lane(what_if: WhatIf) -> Lane:
    """Shows how far the compaction would have moved."""
    end = what_if.moved_to or len(what_if.curve) + 1
    delay = range(what_if.compaction or end, end)

    def cells(scale: Scale, colours: look.Colours) -> list[Cell]:
        in_delay = (any(turn in delay for turn in scale.turns_at(column)) for column in range(scale.width))
        ground = [("→", colours.good) if delayed else plot.EMPTY for delayed in in_delay]
        return plot.marked(scale, [(end, (look.COMPACTION, colours.good))], ground)

    def caption(turn: int, colours: look.Colours) -> Cell:
        return f"{look.ESTIMATE} ~{short_count(what_if.curve[turn - 1])} capped", colours.good

    return Lane("estimate", cells, caption)


def _rule_lane(view: View, report: RuleReport, timeline: Timeline) -> Lane:
    def caption(turn: int, colours: look.Colours) -> Cell:
        state = timeline.at(turn).state
        return state, colours.of_state(state)

    return Lane(
        ("? " if report.suggested else "") + one_line(report.rule.id),
        partial(plot.lane, view, report, timeline),
        caption,
    )
