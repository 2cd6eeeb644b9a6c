"""The Rules pane: how each rule stands at the cursor, and its whole story."""

from collections.abc import Iterator

from lapse.app import keys, theme
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis import sentences
from lapse.diagnosis.lifetime import lifetime, untraced_sentence
from lapse.diagnosis.result import RuleReport
from lapse.rules.states import State
from lapse.transcript.captions import entry_gist, thread_caption
from lapse.units import counted

_MOST_LISTED = 12
_HOW_TO_EDIT = (
    f"{keys.ADD_RULE.label} edits the rule under the cursor, {keys.CORRECT_TRACE.label} corrects where "
    f"it was stated, {keys.PIN.label} pins it, {keys.LIFT.label} lifts it."
)
_HOW_TO_ADD = (
    f"Press {keys.ADD_RULE.label} on any sentence to make it a rule, "
    f"or {keys.MARK_INCIDENT.label} on an offending line or call."
)


class RulesPane(LinesPane):
    def subject(self, state: InvestigationState) -> object:
        return state.view.thread.id

    def lines(self, state: InvestigationState, colours: theme.Colours) -> Iterator[Line]:
        view, cursor, unread = state.view, state.cursor, state.view.diagnosis.unread
        if not view.judged:
            return
        for report, timeline in view.rules:
            heading = _heading(report, timeline.at(cursor).state, cursor, colours)
            for each in (heading, line(report.rule.text, indent=2), *_story(view, report, colours), BLANK):
                yield each._replace(rule=report.rule)
        if view.diagnosis.unfollowed:
            more = sentences.unfollowed_sentence(view.diagnosis.unfollowed)
            yield line((f"{more} {keys.SUGGESTIONS.label} follows them.", colours.accent))
        if view.rules:
            yield line((f"{_HOW_TO_EDIT} Judge: {view.diagnosis.judge}.", colours.muted))
        else:
            yield line((_HOW_TO_ADD, colours.muted))
        if unread:
            yield BLANK
            yield line((sentences.unread_sentence(len(unread)), colours.warning))
            for call in unread[:_MOST_LISTED]:
                where = (f"line {call.line}: ", colours.muted)
                yield line(where, entry_gist(call, width=100), target=call, indent=2)
        if not view.diagnosis.ledger.rules:
            yield BLANK
            yield from (line((text, colours.muted)) for text in sentences.HOW_TO_MAKE_A_LEDGER.split("\n"))


def _heading(report: RuleReport, state: State, cursor: int, colours: theme.Colours) -> Line:
    broken = bool(report.violations)
    standing = f"{sentences.state_name(state, broken=broken)} as of turn {cursor}"
    parts = [(f"{report.rule.id}  ", "bold"), (standing, colours.of_state(state, broken=broken))]
    if broken:
        parts.append((f", {counted(len(report.violations), 'violation')}", f"bold {colours.bad}"))
    if report.suggested:
        parts.append((f"  suggested: {keys.ADD_RULE.label} accepts it", colours.accent))
    return line(*parts)


def _story(view: View, report: RuleReport, colours: theme.Colours) -> Iterator[Line]:
    moments = lifetime(report, view.thread)
    if len(moments) > _MOST_LISTED:
        moments = [moments[0], *moments[1 - _MOST_LISTED :]]  # Where it was stated, and the latest.
    for moment in moments:
        evidence = moment.evidence
        what = (f"turn {moment.turn}: {moment.what}", colours.of_state(moment.state))
        quote = f", line {evidence.entry.line}: {evidence.sentence}" if evidence else ""
        yield line(what, (quote, colours.muted), target=moment, indent=2)
    if not moments:
        yield line((untraced_sentence(report, view.thread), colours.muted), indent=2)
    for thread in report.unreceived[:_MOST_LISTED]:
        yield line((f"never received by {thread_caption(thread)}", colours.warning), target=thread, indent=2)
    for violation in report.violations[:_MOST_LISTED]:
        told = f"{theme.VIOLATION} {sentences.violation_sentence(violation)}"
        yield line((told, colours.bad), target=violation, indent=2)
    if len(report.violations) > _MOST_LISTED:
        more = counted(len(report.violations) - _MOST_LISTED, "more violation")
        yield line((f"and {more}", colours.bad), indent=2)
    if report.early_actions:
        early = f"{theme.EARLY} {sentences.early_sentence(report)}"
        yield line((early, colours.muted), target=report.early_actions[-1], indent=2)
    if not report.rule.checked:
        yield line(("not checked: it forbids nothing that an action could match", colours.muted), indent=2)
