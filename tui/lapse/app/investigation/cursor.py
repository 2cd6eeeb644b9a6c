"""The half of the investigation screen that looks: its regions, and the one cursor that moves them all."""

from bisect import bisect_left, bisect_right

from textual.app import ComposeResult
from textual.containers import Container
from textual.signal import Signal
from textual.widgets import Static

from lapse.app.investigation import heading, keys
from lapse.app.investigation.chart import Chart, TurnPicked
from lapse.app.investigation.lanes import phrase_lane
from lapse.app.investigation.panes.tabs import Panes
from lapse.app.investigation.turn_list import TurnList
from lapse.app.investigation.view import View
from lapse.app.look import colours_of
from lapse.app.screen import MainScreen
from lapse.app.widgets.text_line import Hints, TextLine
from lapse.diagnosis import sentences
from lapse.diagnosis.phrases import Hits, find_phrase

_PANES_TO_ACT_IN = ("rules", "findings", "replay")


class CursorScreen(MainScreen):
    AUTO_FOCUS = "TurnList"

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.cursor = view, 1
        self.status = "reading"
        self.has_moved = False
        self.hits: Hits | None = None
        self._phrase = ""
        """The latest that was asked for. Searches can end in any order."""
        self.changed: Signal[None] = Signal(self, "changed")
        """Published for a new view, and for new hits."""
        self.chart, self.panes = Chart(), Panes()
        self._title, self._answer, self._turns = TextLine(id="title"), Static(id="answer"), TurnList()
        self._pane_follows_cursor = True
        """Until the user picks a pane, the one that suits the turn is shown."""

    def compose(self) -> ComposeResult:
        yield from (self._title, self._answer, self.chart)
        yield Container(self._turns, self.panes, id="lower")
        yield Hints(keys.HINTS)

    def on_mount(self) -> None:
        self.show_view(self.view)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.show_view(self.view))

    def on_turn_picked(self, message: TurnPicked) -> None:
        self.go_to(message.turn)

    def show_view(self, view: View) -> None:
        is_new, self.view, self.cursor = view.thread is not self.view.thread, view, view.clamp(self.cursor)
        if is_new and self._phrase:
            self._find(self._phrase, jump=False)
        self.changed.publish(None)
        self.show_heading()
        self.show_cursor()

    def show_heading(self) -> None:
        colours = colours_of(self)
        self._title.show(*heading.title(self.view, self.status, colours))
        self._answer.update(heading.answer(self.view, colours))

    def show_cursor(self) -> None:
        for region in (self.chart, self._turns, self.panes.current):
            region.show(self.view, self.cursor)

    def go_to(self, turn: int, thread_id: str | None = None, pane: str | None = None) -> None:
        self.has_moved = True
        if thread_id and thread_id != self.view.thread.id:
            self.show_view(View(self.view.diagnosis, thread_id))
        self.cursor = self.view.clamp(turn)
        self._pane_follows_cursor |= bool(pane)
        if self._pane_follows_cursor:
            is_compaction = self.cursor in self.view.compactions and self.cursor not in self.view.violations
            self.panes.switch_to(pane or ("compaction" if is_compaction else "turn"))
        self.show_cursor()

    def focus_pane(self) -> None:
        self.panes.current.focus()

    def jump_to(self, turn: int | None, thread_id: str | None = None) -> None:
        """Goes there, and shows the pane that suits the turn."""
        if turn:
            self._pane_follows_cursor = True
            self.go_to(turn, thread_id)

    def action_step(self, turns: int) -> None:
        self.go_to(self.cursor + turns)

    def action_flag(self, direction: int) -> None:
        self.jump_to(_neighbour(self.view.flags, self.cursor, direction))

    def action_incident(self) -> None:
        answer = sentences.answer(self.view.diagnosis)
        self.jump_to(answer.turn, answer.thread)

    def action_where_lost(self) -> None:
        if violation := self.view.violation_for(self.cursor):
            self.jump_to(violation.standing.turn, violation.thread.id)
        else:
            self.action_incident()

    def action_go_to(self) -> None:
        from lapse.app.dialogs.prompt import turn_prompt

        self.ask(turn_prompt(self.view.thread), self.jump_to)

    def action_parent_thread(self) -> None:
        child = self.view.thread
        self.go_to(self.view.transcript.spawning_turn(child), child.parent)

    def action_show(self, name: str) -> None:
        self._pane_follows_cursor = False
        if self.panes.by_name[name] is self.panes.current is self.panes.window:
            self.panes.window.whole_thread ^= True
        self.panes.switch_to(name)
        self.show_cursor()
        if name in _PANES_TO_ACT_IN:
            self.focus_pane()

    def action_zoom(self, factor: float) -> None:
        self.chart.zoom(factor)

    def action_pan(self, direction: int) -> None:
        self.go_to(self.cursor + self.chart.pan(direction))

    def action_find(self) -> None:
        from lapse.app.dialogs.prompt import phrase_prompt

        self.ask(phrase_prompt(self.hits), self.find)

    def action_hit(self, direction: int) -> None:
        if turns := sorted(self.hits.by_turn) if self.hits else []:
            wrapped = turns[0 if direction > 0 else -1]
            self.go_to(_neighbour(turns, self.cursor, direction) or wrapped, pane="turn")

    def find(self, phrase: str) -> None:
        self._phrase = phrase
        if phrase:
            self._find(phrase, jump=True)
        else:
            self._show_hits(None, jump=False)

    def _find(self, phrase: str, *, jump: bool) -> None:
        thread = self.view.thread

        def work() -> None:
            self.call_later(self._show_hits, find_phrase(thread, phrase), jump=jump)

        self.run_worker(work, thread=True, group="find")

    def _show_hits(self, hits: Hits | None, *, jump: bool) -> None:
        if hits and hits.phrase != self._phrase:
            return
        self.hits = self.panes.turn.hits = hits
        self.changed.publish(None)
        self.chart.set_lane("phrase", phrase_lane(hits) if hits else None)
        if jump and hits and not hits.by_turn:
            self.tell(f"{hits.phrase!r} is not in this thread.")
        elif jump and hits and self.cursor not in hits.by_turn:
            self.action_hit(1)
        elif jump:
            self.go_to(self.cursor, pane="turn")
        self.show_cursor()


def _neighbour(turns: list[int], cursor: int, direction: int) -> int | None:
    index = bisect_right(turns, cursor) if direction > 0 else bisect_left(turns, cursor) - 1
    return turns[index] if 0 <= index < len(turns) else None
