"""The Replay pane: a search's runs as they finish, and its result."""

from collections.abc import Iterator

from lapse.app import keys
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.state import InvestigationState
from lapse.app.theme import Colours
from lapse.app.widgets.lines import BLANK, Line, line


class ReplayPane(LinesPane):
    def subject(self, state: InvestigationState) -> object:
        return state.search

    def lines(self, state: InvestigationState, colours: Colours) -> Iterator[Line]:
        if state.search:
            yield from state.search.lines(colours, max(20, self.row_width - 2))
            return
        yield line("Run an agent on this history, to prove what led to the incident.")
        yield BLANK
        for key, does in (
            (keys.REPLAY, "replays the task under several histories, and compares them."),
            (keys.BISECT, "bisects, to find the turn at which it starts to go wrong."),
            (keys.MINIMIZE, "minimizes the history, and writes a redacted repro."),
        ):
            yield line((f"{key.label} ", f"bold {colours.accent}"), does)
        yield BLANK
        yield line(("Nothing runs until you have seen the command and agreed.", colours.muted))
