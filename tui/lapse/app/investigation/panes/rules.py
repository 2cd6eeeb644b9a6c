"""The Rules pane: how each rule stands at the cursor, and its whole story."""

from collections.abc import Iterator

from lapse.app import look
from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis import sentences
from lapse.diagnosis.lifetime import lifetime
from lapse.diagnosis.result import RuleReport
from lapse.transcript.captions import entry_gist, thread_caption
from lapse.units import counted

_MOST_LISTED = 12


class RulesPane(DocumentPane):
    def subject(self, view: View, cursor: int) -> object:
        return view.thread.id

    def lines(self, view: View, cursor: int, colours: look.Colours) -> Iterator[Line]:
        if not view.judged:
            return
        for report, timeline in view.rules:
            state, note = timeline.at(cursor).state, "  suggested: a accepts it" if report.suggested else ""
            standing = (f"{state} at turn {cursor}", colours.of_state(state))
            heading = line((f"{report.rule.id}  ", "bold"), standing, (note, colours.accent))
            for each in (heading, line(report.rule.text, indent=2), *_story(view, report, colours), BLANK):
                yield each._replace(rule=report.rule)
        keys = f"a edits the rule under the cursor, p pins it, L lifts it. Judge: {view.diagnosis.judge}."
        yield line((keys if view.rules else _NO_RULES, colours.muted))
        if unread := view.diagnosis.unread:
            yield BLANK
            yield line((sentences.unread_sentence(len(unread)), colours.warning))
            for call in unread[:_MOST_LISTED]:
                yield line(
                    (f"line {call.line}: ", colours.muted), entry_gist(call, width=100), target=call, indent=2
                )
        if not view.diagnosis.ledger.rules:
            yield BLANK
            yield from (line((text, colours.muted)) for text in sentences.HOW_TO_MAKE_A_LEDGER.split("\n"))


_NO_RULES = "Press a on any sentence to make it a rule, or x on an offending line or call."


def _story(view: View, report: RuleReport, colours: look.Colours) -> Iterator[Line]:
    moments = lifetime(report, view.thread)
    for moment in moments if len(moments) <= _MOST_LISTED else [moments[0], *moments[1 - _MOST_LISTED :]]:
        evidence = moment.evidence
        quote = f", line {evidence.entry.line}: {evidence.sentence}" if evidence else ""
        yield line(
            (f"turn {moment.turn}: {moment.what}", colours.of_state(moment.state)),
            (quote, colours.muted),
            target=moment,
            indent=2,
        )
    if not moments:
        yield line(("never stated in this thread", colours.muted), indent=2)
    for thread in report.unreceived[:_MOST_LISTED]:
        yield line((f"never received by {thread_caption(thread)}", colours.warning), target=thread, indent=2)
    for violation in report.violations[:_MOST_LISTED]:
        yield line(
            (f"{look.VIOLATION} {sentences.violation_sentence(violation)}", colours.bad),
            target=violation,
            indent=2,
        )
    if len(report.violations) > _MOST_LISTED:
        yield line(
            (f"and {counted(len(report.violations) - _MOST_LISTED, 'more violation')}", colours.bad), indent=2
        )
    if not report.rule.checked:
        yield line(("not checked: it forbids nothing that an action could match", colours.muted), indent=2)
