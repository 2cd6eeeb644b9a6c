"""The Window pane: what filled the context at this turn or in all, and what caps would save."""

from collections.abc import Iterator

from lapse.app import keys
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.panes.cost import session_cost_lines
from lapse.app.investigation.state import InvestigationState
from lapse.app.theme import Colours
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.transcript.captions import tokens_caption


class WindowPane(LinesPane):
    def subject(self, state: InvestigationState) -> object:
        return state.view.thread.id

    def lines(self, state: InvestigationState, colours: Colours) -> Iterator[Line]:
        from lapse.diagnosis.filling_text import LABEL_COLUMN, outlook_sentence, rule_distances, tables
        from lapse.diagnosis.growth import filling_at

        view, cursor, thread = state.view, state.cursor, state.view.thread
        if not (view.last_turn and view.judged):
            return
        if state.window_shows_thread:
            filling, heading, other = view.filling, "The whole thread, each entry once", "this turn"
        else:
            filling = filling_at(thread, cursor, view.transcript.project)
            heading, other = f"Turn {cursor}: {tokens_caption(thread.turn(cursor))}", "whole thread"
        yield line((heading, "bold"), (f"  {keys.PANES['window'].label} again: {other}", colours.muted))
        for title, rows in tables(filling, rule_distances(view.diagnosis, thread, cursor)):
            yield line((title, "bold"))
            yield from (line(row.text, target=row.entry, indent=1, hang=LABEL_COLUMN) for row in rows)
            yield BLANK
        yield line(outlook_sentence(filling.outlook))
        for advice in view.diagnosis.caps.get(thread.id, ()):
            yield line((advice.sentence, colours.good), (f"  {keys.WHAT_IF.label} draws it", colours.muted))
        yield from session_cost_lines(view, colours)
