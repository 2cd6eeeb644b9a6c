"""The Context pane: each entry that the model received, and which of them carry a rule."""

from rich.text import Text

from lapse.app.entry_lines import entry_colour
from lapse.app.investigation.panes.base import Pane
from lapse.app.investigation.state import InvestigationState
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import Opened
from lapse.app.widgets.rows import Selection, spread
from lapse.diagnosis.result import RuleReport
from lapse.diagnosis.sentences import state_name
from lapse.printable import one_line
from lapse.rules.states import State
from lapse.transcript.captions import entry_gist, entry_label, tokens_caption
from lapse.transcript.entry import Entry
from lapse.units import counted, short_count


class ContextPane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._entries: list[Entry] = []
        self._carried: dict[Entry, list[tuple[RuleReport, State]]] = {}
        self._heading = self._project = ""

    def draw(self, state: InvestigationState) -> None:
        view, cursor = state.view, state.cursor
        self._entries, self._project = list(view.thread.context_at(cursor)), view.transcript.project
        self._heading = counted(len(self._entries), "entry", "entries")
        if view.last_turn:
            turn = view.thread.turn(cursor)
            self._heading += f" · {tokens_caption(turn)}"
            if turn.split.unrecorded:
                self._heading += f", {short_count(turn.split.unrecorded)} not recorded"
        self._carried = {}
        for report, timeline in view.rules:
            standing = timeline.at(cursor)
            if standing.evidence:
                self._carried.setdefault(standing.evidence.entry, []).append((report, standing.state))
        self.set_count(len(self._entries) + 1)  # The first row is the heading.

    def row(self, index: int) -> Text:
        colours = colours_of(self)
        if index == 0:
            return Text(f" {self._heading}", "bold")
        entry = self._entries[index - 1]
        left = Text.assemble(
            (f"{entry.line:>5} ", colours.muted), (entry_label(entry), entry_colour(entry, colours)), " "
        )
        for report, state in self._carried.get(entry, ()):
            broken = bool(report.violations)
            tag = f"[{one_line(report.rule.id)}: {state_name(state, broken=broken)}] "
            left.append(tag, f"bold {colours.of_state(state, broken=broken)}")
        left.append(entry_gist(entry, self._project))
        return spread(left, Text(f"~{short_count(entry.tokens)}", colours.muted), self.row_width)

    def selection(self) -> Selection:
        return Selection(entry=self._entries[self.index - 1] if self.index else None)

    def chosen(self) -> None:
        if self.index:
            self.post_message(Opened(self._entries[self.index - 1]))
