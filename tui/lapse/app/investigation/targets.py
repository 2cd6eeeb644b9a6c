"""What Enter does, for each sort of thing that a row can lead to."""

from collections.abc import Callable
from functools import partial

from lapse.app.dialogs.base import Reading
from lapse.app.entry_lines import diff_style, readable_text
from lapse.app.investigation.screen import Investigation
from lapse.app.investigation.searching import run_text
from lapse.app.look import colours_of
from lapse.app.widgets.long_text import LongText
from lapse.diagnosis.lifetime import Moment
from lapse.diagnosis.result import Finding, Violation
from lapse.replay.runs import Run
from lapse.rules.timeline import Standing
from lapse.transcript.actions import Edit
from lapse.transcript.captions import entry_caption
from lapse.transcript.entry import Entry
from lapse.transcript.model import Compaction, Thread, Turn


def open_target(screen: Investigation, target: object) -> None:
    view = screen.view
    match target:
        case Entry():
            is_diff = any(isinstance(action, Edit) for action in target.actions)
            _read(screen, entry_caption(target), readable_text(target, view.transcript.project), is_diff)
        case Run():
            _read(screen, f"Run {target.number}", run_text(target), is_diff=True)
        case Turn():
            thread = next((t for t in view.transcript.threads if target in t.turns), view.thread)
            screen.go_to(target.number, thread.id, pane="turn")
            screen.focus_pane()
        case Thread():
            screen.go_to(1, target.id, pane="turn")
        case Compaction():
            screen.go_to(target.turn, pane="compaction")
            screen.focus_pane()
        case Standing() | Moment():
            screen.go_to(target.turn, pane="compaction" if target.turn in view.compactions else "turn")
        case Violation():
            screen.go_to(target.turn, target.thread.id, pane="turn")
        case Finding():
            # The first turn that received the damage, or the last one if only a resume would.
            screen.go_to(target.turns.start, target.thread, pane="turn")


def _read(screen: Investigation, title: str, text: str, is_diff: bool) -> None:
    style_of: Callable[[str], str] = (
        partial(diff_style, colours=colours_of(screen)) if is_diff else lambda _: ""
    )
    screen.app.push_screen(Reading(title, LongText(text, style_of)))
