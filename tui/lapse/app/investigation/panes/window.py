"""The Window pane: what filled the context at this turn or in all, and what caps would save."""

from collections.abc import Iterator

from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line
from lapse.transcript.captions import tokens_caption


class WindowPane(DocumentPane):
    whole_thread = False

    def subject(self, view: View, cursor: int) -> object:
        return view.thread.id

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterator[Line]:
        from lapse.diagnosis.filling_text import outlook_sentence, rule_distances, tables
        from lapse.diagnosis.growth import filling_at

        if not (view.last_turn and view.judged):
            return
        thread = view.thread
        if self.whole_thread:
            filling, heading = view.filling, "The whole thread, each entry once"
        else:
            filling = filling_at(thread, cursor, view.transcript.project)
            heading = f"Turn {cursor}: {tokens_caption(thread.turn(cursor))}"
        yield line(
            (heading, "bold"),
            (f"  6 again shows {'this turn' if self.whole_thread else 'the whole thread'}", colours.muted),
        )
        yield line(outlook_sentence(filling.outlook), (" Tokens below are estimates.", colours.muted))
        for advice in view.diagnosis.caps.get(thread.id, ()):
            yield line((advice.sentence, colours.good), ("  c draws it", colours.muted))
        for title, rows in tables(filling, rule_distances(view.diagnosis, thread, cursor)):
            yield BLANK
            yield line((title, "bold"))
            yield from (line(row.text, target=row.entry, indent=1) for row in rows)
