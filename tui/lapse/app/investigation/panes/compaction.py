"""The Compaction pane: each rule before and after the latest compaction, and the summary itself."""

from collections.abc import Iterator

from lapse.app.entry_lines import entry_lines, evidence_lines
from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis.sentences import compaction_sentence
from lapse.rules.states import State
from lapse.rules.timeline import Timeline
from lapse.transcript.entry import Kind
from lapse.units import counted, short_count


class CompactionPane(DocumentPane):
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
            yield from _rule_lines(report.rule.id, timeline, turn, colours) if turn <= view.last_turn else ()
        left, came = view.thread.context_at(turn).changes_from(view.thread.context_at(turn - 1))
        yield BLANK
        size = short_count(sum(entry.tokens for entry in left))
        gone = f"{counted(len(left), 'entry', 'entries')} left the context, about {size} tokens."
        yield line((gone if left else "The log does not show what left the context.", colours.muted))
        for summary in (entry for entry in came if entry.kind is Kind.SUMMARY):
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
        [("before", before), ("after", after)] if before.evidence != after.evidence else [("both", after)]
    )
    yield from evidence_lines(
        ((name, s.evidence) for name, s in quotes if s.state is not State.DROPPED), colours
    )
    if after.state is State.DROPPED and before.state is not State.DROPPED:
        yield line(("after: nothing in the context states it", colours.muted), indent=2)
