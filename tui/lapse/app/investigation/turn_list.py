"""The list of turns, with the prompts and compactions between them."""

from bisect import bisect_right
from typing import ClassVar

from rich.text import Text

from lapse.app import theme
from lapse.app.investigation.chart import TurnPicked
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.widgets.lines import Opened
from lapse.app.widgets.rows import RowList, Selection, spread
from lapse.transcript.captions import entry_gist, thread_caption, turn_gist
from lapse.transcript.entry import Entry
from lapse.transcript.model import Compaction, Thread
from lapse.units import signed_count


class TurnList(RowList):
    BORDER_TITLE = "Turns"
    shows_cursor_unfocused: ClassVar[bool] = True

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view

    def draw(self, state: InvestigationState) -> None:
        view, cursor = state.view, state.cursor
        if view is not self._view or not self.count:
            self._view = view
            self.set_count(len(view.outline))
        elif view.clamp(view.outline[self.index][0]) == cursor:
            return  # The user may be on the turn's prompt or subagent, and stays there.
        end = bisect_right(view.outline, cursor, key=lambda row: row[0])
        self.place_cursor(end - 1 - len(view.spawned_at(cursor)), centre=True)

    def on_resize(self) -> None:
        self.call_after_refresh(lambda: self.place_cursor(self.index, centre=True))

    def moved(self) -> None:
        self.post_message(TurnPicked(self._view.outline[self.index][0]))

    def selection(self) -> Selection:
        item = self._view.outline[self.index][1] if self.count else None
        return Selection(entry=item if isinstance(item, Entry) else None)

    def chosen(self) -> None:
        number, item = self._view.outline[self.index]
        self.post_message(Opened(item or self._view.thread.turn(number)))

    def row(self, index: int) -> Text:
        view, colours = self._view, theme.colours_of(self)
        number, item = view.outline[index]
        pointer, digits = "▶" if index == self.index else " ", len(str(view.last_turn))
        if isinstance(item, Entry):
            sign, colour = "❯", colours.good
            if item in view.corrections:
                sign, colour = theme.CORRECTION, colours.warning
            return Text.assemble(pointer, (f"{sign:>{digits}} {entry_gist(item)}", colour))
        if isinstance(item, Thread):
            return Text.assemble(pointer, (f"{'↳':>{digits}} {thread_caption(item)}", colours.special))
        if isinstance(item, Compaction):
            left = Text.assemble(pointer, (f"{'─' * digits}── {item.kind} ───", f"bold {colours.warning}"))
            return spread(left, Text(_growth(view, number - 1), colours.muted), self.row_width)
        tool, gist = turn_gist(view.thread.turns[number - 1], view.transcript.project)
        left = Text.assemble(pointer, (f"{number:>{digits}} ", colours.muted))
        if number in view.violations:
            violations = view.violations[number]
            sign = theme.violation_sign(all(violation.blocked for violation in violations))
            if all(violation.rule.id in view.suggested for violation in violations):
                left.append(f"?{sign} ", colours.muted)
            else:
                left.append(f"{sign} ", f"bold {colours.bad}")
        elif number in view.early_actions:
            left.append(f"{theme.EARLY} ", colours.muted)
        if number in view.findings:
            left.append(f"{theme.FINDING} ", f"bold {colours.warning}")
        if number in view.loops:
            left.append(f"{theme.LOOP} ", colours.special)
        if tool:
            left.append(f"{tool} ", colours.accent)
        left.append(gist)
        return spread(left, Text(_added(view, number), colours.muted), self.row_width)


def _added(view: View, number: int) -> str:
    """Says what a turn added to the context. Where the next turn's count cannot tell, its entries do."""
    if number < view.last_turn and number + 1 not in view.compactions:
        return _growth(view, number)
    return "~" + signed_count(sum(entry.tokens for entry in view.thread.turns[number - 1].entries))


def _growth(view: View, number: int) -> str:
    """Says how the context grew from this turn to the next."""
    if not 1 <= number < view.last_turn:
        return ""
    estimated = any(turn.estimated for turn in view.thread.turns[number - 1 : number + 1])
    return ("~" if estimated else "") + signed_count(view.tokens[number] - view.tokens[number - 1])
