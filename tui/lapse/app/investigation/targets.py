"""What Enter does, for each sort of thing that a row can lead to."""

from functools import partial

from lapse.app.dialogs.viewer import Viewer, entry_viewer
from lapse.app.entry_lines import diff_style
from lapse.app.investigation.screen import Investigation
from lapse.app.investigation.searching import run_text
from lapse.app.look import colours_of
from lapse.diagnosis.lifetime import Moment
from lapse.diagnosis.result import Finding, Violation
from lapse.replay.runs import Run
from lapse.rules.timeline import Standing
from lapse.transcript.entry import Entry
from lapse.transcript.model import Compaction, Thread, Turn


def open_target(screen: Investigation, target: object) -> None:
    view, colours = screen.view, colours_of(screen)
    match target:
        case Entry():
            screen.app.push_screen(entry_viewer(target, view.transcript.project, colours))
        case Run():
            style_of = partial(diff_style, colours=colours)
            screen.app.push_screen(Viewer(f"Run {target.number}", run_text(target), style_of))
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
