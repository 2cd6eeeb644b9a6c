"""The Compaction pane: each rule before and after the latest compaction, and the summary itself."""

from collections.abc import Iterator

from lapse.app.entry_lines import entry_lines, evidence_lines
from lapse.app.investigation.difference import difference_lines
from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis.comparing import compare_contexts
from lapse.diagnosis.sentences import compaction_sentence
from lapse.rules.states import State
from lapse.rules.timeline import Timeline
from lapse.transcript.entry import Kind


class CompactionPane(DocumentPane):
    follows_cursor = False

    def subject(self, view: View, cursor: int) -> object:
        return view.thread.id, _nearest(view, cursor)

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterator[Line]:
        if (turn := _nearest(view, cursor)) is None:
            yield line("Nothing ever left the context in this thread.")
            return
        for compaction in view.compactions[turn]:
            where = (f"  before turn {turn}, line {compaction.line}", colours.muted)
            yield line((compaction_sentence(view.thread, compaction), "bold"), where)
        # Rules that changed come first, since a small screen may show no more.
        for report, timeline in sorted(view.rules, key=lambda pair: not _changed(pair[1], turn)):
            if turn <= view.last_turn and timeline.at(turn).state is not State.UNSTATED:
                yield from (
                    each._replace(rule=report.rule)
                    for each in _rule_lines(report.rule.id, timeline, turn, colours)
                )
        difference = compare_contexts(view.thread, turn - 1, turn, view.transcript.project)
        yield BLANK
        if not difference.left:
            yield line(("The log does not show what left the context.", colours.muted))
            return
        yield from difference_lines(difference, colours)
        for summary in (entry for entry in difference.came if entry.kind is Kind.SUMMARY):
            yield BLANK
            yield from entry_lines(summary, view.transcript.project, colours)


def _nearest(view: View, cursor: int) -> int | None:
    """The latest compaction up to the cursor, or else the first one after it."""
    earlier = [turn for turn in view.compactions if view.clamp(turn) <= cursor]
    return max(earlier) if earlier else min(view.compactions, default=None)


def _changed(timeline: Timeline, turn: int) -> bool:
    return timeline.at(turn - 1).state is not timeline.at(turn).state


def _rule_lines(rule_id: str, timeline: Timeline, turn: int, colours: Colours) -> Iterator[Line]:
    before, after = timeline.at(turn - 1), timeline.at(turn)
    change = f"{before.state} → {after.state}" if _changed(timeline, turn) else f"still {after.state}"
    yield line((f"{rule_id}  ", "bold"), (change, f"bold {colours.of_state(after.state)}"))
    quotes = (
        [("before", before), ("after", after)]
        if before.evidence != after.evidence or _changed(timeline, turn)
        else [("both", after)]
    )
    yield from evidence_lines(
        ((name, s.evidence) for name, s in quotes if s.state is not State.DROPPED), colours
    )
    if after.state is State.CONTRADICTED:
        yield from evidence_lines([("but also", after.statement)], colours)
        yield line(("No user said the opposite.", colours.special), indent=2)
    if after.state is State.DROPPED and before.state is not State.DROPPED:
        yield line(("after: nothing in the context states it", colours.muted), indent=2)
