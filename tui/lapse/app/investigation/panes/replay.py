"""The Replay pane: a search's runs as they finish, and its result."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line

if TYPE_CHECKING:
    from lapse.app.investigation.searching import Search


class ReplayPane(DocumentPane):
    search: "Search | None" = None

    def subject(self, view: View, cursor: int) -> object:
        return self.search

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterator[Line]:
        if self.search:
            yield from self.search.lines(colours, max(20, self.row_width - 2))
            return
        yield line("Run an agent on this history, to prove what made it break the rule.")
        yield BLANK
        yield line(
            ("r ", f"bold {colours.accent}"), "replays the task under several histories, and compares them."
        )
        yield line(
            ("b ", f"bold {colours.accent}"), "bisects, to find the turn at which it starts to go wrong."
        )
        yield line(("m ", f"bold {colours.accent}"), "minimizes the history, and writes a redacted repro.")
        yield BLANK
        yield line(("Nothing runs until you have seen the command and agreed.", colours.muted))
