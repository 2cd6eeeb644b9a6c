"""The Rules pane: how each rule stands at the cursor, and its whole story."""

from collections.abc import Iterator

from lapse.app import look
from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis import sentences


class RulesPane(DocumentPane):
    def subject(self, view: View, cursor: int) -> object:
        return view.thread.id

    def lines(self, view: View, cursor: int, colours: look.Colours) -> Iterator[Line]:
        if view.judged and not view.rules:
            yield from (line(text) for text in sentences.HOW_TO_MAKE_A_LEDGER.split("\n"))
        for report, timeline in view.rules:
            state = timeline.at(cursor).state
            yield line(
                (f"{report.rule.id}  ", "bold"), (f"{state} at turn {cursor}", colours.of_state(state))
            )
            yield line(report.rule.text, indent=2)
            for change in timeline.changes:
                quote = (
                    f"  {sentences.citation(change)}: {change.evidence.sentence}" if change.evidence else ""
                )
                step = (f"turn {change.turn} {change.state}", colours.of_state(change.state))
                yield line(step, (quote, colours.muted), target=change, indent=2)
            for violation in report.violations:
                yield line(
                    (f"{look.VIOLATION} {sentences.violation_sentence(violation)}", colours.bad),
                    target=violation,
                    indent=2,
                )
            if not report.rule.checked:
                yield line(
                    ("not checked: it forbids nothing that an action could match", colours.muted), indent=2
                )
            yield BLANK
