"""The state of an investigation. Actions change it, and the regions of the screen draw it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.signal import Signal

from lapse.app.investigation.view import View
from lapse.app.screen import MainScreen
from lapse.diagnosis.caps import WhatIf
from lapse.diagnosis.phrases import Hits, find_phrase

if TYPE_CHECKING:
    from lapse.app.investigation.search import Search
    from lapse.diagnosis.why.explaining import Explanation


class InvestigationState:
    """Each `show_*` and `go_to*` method ends by calling `redraw`. `screen` runs the workers."""

    def __init__(self, view: View, screen: MainScreen, redraw: Callable[[], None]) -> None:
        self.screen, self._redraw = screen, redraw
        self.view, self.cursor = view, 1
        self.has_moved = False
        self.pane = "turn"
        self._pane_follows_cursor = True
        """Until the user picks a pane, the one that suits the turn is shown."""
        self.window_shows_thread = False
        self.is_full_screen = False
        self.explanation: Explanation | None = None
        """What the Why pane tells of. With none, it lists the corrections."""
        self.status = "reading"
        """What the loader is doing. Empty when it is idle."""
        self.hits: Hits | None = None
        self._phrase = ""
        self.what_if: WhatIf | None = None
        self.searches: list[Search] = []
        self.changed: Signal[None] = Signal(screen, "changed")
        """Tells the reader of a new view, and of new hits."""

    @property
    def search(self) -> "Search | None":
        """The latest replay, bisect or minimize."""
        return self.searches[-1] if self.searches else None

    @property
    def is_searching(self) -> bool:
        return bool(self.search and self.search.active)

    @property
    def shown_explanation(self) -> "Explanation | None":
        """The story that the user is looking at, which the keys then act on."""
        has_action = self.explanation is not None and bool(self.explanation.actions)
        return self.explanation if self.pane == "why" and has_action else None

    def allows(self, action: str) -> bool:
        """Says whether an action has anything to work on."""
        applies = {
            "stop": self.is_searching or self.is_full_screen,
            "threads": len(self.view.transcript.threads) > 1,
            "parent_thread": bool(self.view.thread.parent),
            "hit": self.hits is not None,
        }
        return applies.get(action, True)

    def show_view(self, view: View) -> None:
        is_other_thread = view.thread is not self.view.thread
        self.view, self.cursor = view, view.clamp(self.cursor)
        if is_other_thread:  # Or the same one grown. The curve and the hits are stale either way.
            self.what_if = None
            if self._phrase:
                self.find(self._phrase, jump=False)
        self.changed.publish(None)
        self._redraw()

    def show_pane(self, name: str) -> None:
        if name == self.pane == "window":
            self.window_shows_thread = not self.window_shows_thread
        self.pane, self._pane_follows_cursor = name, False
        self._redraw()

    def show_full_screen(self, is_full: bool) -> None:
        self.is_full_screen = is_full
        self._redraw()

    def show_explanation(self, explanation: "Explanation | None") -> None:
        """Opens the Why pane on this story, or on the corrections, with the cursor at the action."""
        self.explanation, self.is_full_screen = explanation, True
        if explanation and explanation.actions:
            self.go_to(explanation.actions[0].turn, explanation.actions[0].thread.id)
        self.show_pane("why")

    def show_what_if(self, what_if: WhatIf | None) -> None:
        self.what_if = what_if
        self._redraw()

    def show_search(self, search: "Search") -> None:
        """Shows a search's progress, and goes to the turn that it found, if any."""
        if search is not self.search:
            self.searches.append(search)
        if search.found:
            incident, found = search.found
            self.go_to(found.turn, incident.thread.id)
        self._redraw()

    def go_to(self, turn: int, thread_id: str | None = None, pane: str | None = None) -> None:
        self.has_moved = True
        if thread_id and thread_id != self.view.thread.id:
            self.show_view(self.view.of_thread(thread_id))
        self.cursor = self.view.clamp(turn)
        if pane:
            self.pane, self._pane_follows_cursor = pane, True
        elif self._pane_follows_cursor:
            is_compaction = self.cursor in self.view.compactions and self.cursor not in self.view.violations
            self.pane = "compaction" if is_compaction else "turn"
        self._redraw()

    def jump_to(self, turn: int | None, thread_id: str | None = None) -> None:
        """Goes to the turn, if there is one, and shows the pane that suits it."""
        if turn:
            self._pane_follows_cursor, self.is_full_screen = True, False
            self.go_to(turn, thread_id)

    def go_to_hit(self, direction: int) -> None:
        """Goes to the next or the previous hit, and wraps around at the ends."""
        if self.hits and self.hits.by_turn:
            turns = sorted(self.hits.by_turn)
            wrapped = turns[::direction][0]
            self.go_to(next_turn(turns, self.cursor, direction) or wrapped, pane="turn")

    def find(self, phrase: str, *, jump: bool = True) -> None:
        """Searches the thread in a worker. An empty phrase clears the hits."""
        self._phrase, thread = phrase, self.view.thread

        def work() -> None:
            self.screen.call_later(self._on_found, find_phrase(thread, phrase), jump)

        if phrase:
            self.screen.run_worker(work, thread=True, group="find")
        else:
            self._show_hits(None)

    def _on_found(self, hits: Hits, jump: bool) -> None:
        if hits.phrase != self._phrase:  # A slow search can end after a later one.
            return
        self._show_hits(hits)
        if not jump:
            return
        if not hits.by_turn:
            self.screen.tell(f"{hits.phrase!r} is not in this thread.")
        elif self.cursor in hits.by_turn:
            self.go_to(self.cursor, pane="turn")
        else:
            self.go_to_hit(1)

    def _show_hits(self, hits: Hits | None) -> None:
        self.hits = hits
        self.changed.publish(None)
        self._redraw()


def next_turn(turns: list[int], cursor: int, direction: int) -> int | None:
    """Returns the nearest of these sorted turns after the cursor, or before it."""
    index = bisect_right(turns, cursor) if direction > 0 else bisect_left(turns, cursor) - 1
    return turns[index] if 0 <= index < len(turns) else None
