"""The Compaction pane: what a compaction did to the rules and to the user's messages, and its summary."""

from collections.abc import Iterator

from lapse.app.entry_lines import entry_lines, evidence_lines
from lapse.app.investigation.difference import detail_lines, loss_lines
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.theme import Colours
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis.comparing import compare_contexts
from lapse.diagnosis.messages import is_unrecorded
from lapse.diagnosis.result import RuleReport
from lapse.diagnosis.sentences import ONLY_QUOTED, compaction_sentence, state_name, with_reader
from lapse.rules.states import State
from lapse.rules.timeline import Timeline
from lapse.transcript.entry import Kind


class CompactionPane(LinesPane):
    follows_cursor = False

    def subject(self, state: InvestigationState) -> object:
        return state.view.thread.id, _nearest(state.view, state.cursor)

    def lines(self, state: InvestigationState, colours: Colours) -> Iterator[Line]:
        view, turn = state.view, _nearest(state.view, state.cursor)
        if turn is None:
            yield line("Nothing ever left the context in this thread.")
            return
        for compaction in view.compactions[turn]:
            where = (f"  before turn {turn}, line {compaction.line}", colours.muted)
            yield line((compaction_sentence(view.thread, compaction), "bold"), where)
        # A small screen shows only the first few lines, so the surest and gravest news comes first.
        news, rest = _rules_at(view, turn)
        for report in news:
            yield from _rule_lines(view, report, turn, colours)
        difference = compare_contexts(view.transcript, view.thread, turn - 1, turn)
        is_recorded = bool(difference.left) and not is_unrecorded(view.thread, turn)
        if is_recorded:
            yield from loss_lines(difference, colours)
        else:
            yield line(("The log does not show what left the context.", colours.muted))
        if rest:
            yield BLANK
        for report in rest:
            yield from _rule_lines(view, report, turn, colours)
        if is_recorded:
            yield from detail_lines(difference, colours)
        for summary in (entry for entry in difference.came if entry.kind is Kind.SUMMARY):
            yield BLANK
            yield from entry_lines(summary, view.transcript.project, colours)


def _nearest(view: View, cursor: int) -> int | None:
    """Returns the turn of the latest compaction up to the cursor, or else of the first one after it."""
    earlier = [turn for turn in view.compactions if view.clamp(turn) <= cursor]
    return max(earlier, default=min(view.compactions, default=None))


def _rules_at(view: View, turn: int) -> tuple[list[RuleReport], list[RuleReport]]:
    """Returns the rules that the answer may name and that changed here, and then the others worth showing."""
    if turn > view.last_turn:
        return [], []
    answerable = set(view.diagnosis.for_answer().rules)
    news, rest = [], []
    for report, timeline in view.rules:
        if report.is_goal or timeline.at(turn).state is State.UNSTATED:
            continue
        if _changed(timeline, turn) and report in answerable:
            news.append(report)
        elif _changed(timeline, turn) or not report.suggested or report.lone_quotation(view.thread, turn):
            rest.append(report)
    return news, rest


def _changed(timeline: Timeline, turn: int) -> bool:
    return timeline.at(turn - 1).state is not timeline.at(turn).state


def _rule_lines(view: View, report: RuleReport, turn: int, colours: Colours) -> Iterator[Line]:
    lines = list(_before_and_after(report, report.timelines[view.thread.id], turn, colours))
    if report.lone_quotation(view.thread, turn):
        lines.insert(1, line((f"It {ONLY_QUOTED}.", colours.warning), indent=2))
    return (each._replace(rule=report.rule) for each in lines)


def _before_and_after(report: RuleReport, timeline: Timeline, turn: int, colours: Colours) -> Iterator[Line]:
    before, after = timeline.at(turn - 1), timeline.at(turn)
    broken = bool(report.violations)
    was, now = state_name(before.state, broken=broken), state_name(after.state, broken=broken)
    change = f"{was} → {now}" if _changed(timeline, turn) else f"still {now}"
    change = with_reader(change, after.evidence)
    name = f"? {report.rule.id}" if report.suggested else report.rule.id
    yield line((f"{name}  ", "bold"), (change, f"bold {colours.of_state(after.state, broken=broken)}"))
    quotes = {"both": after}
    if before.evidence != after.evidence or _changed(timeline, turn):
        quotes = {"before": before, "after": after}
    for label, standing in quotes.items():
        if standing.state is not State.DROPPED:
            yield from evidence_lines(label, standing.evidence, colours)
    if after.state is State.CONTRADICTED:
        yield from evidence_lines("but also", after.statement, colours)
        yield line(("No user said the opposite.", colours.special), indent=2)
    if after.state is State.DROPPED and before.state is not State.DROPPED:
        yield line(("after: nothing in the context states it", colours.muted), indent=2)
