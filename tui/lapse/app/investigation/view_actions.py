"""Opens other views of the turn under the cursor, and whatever a row leads to."""

from functools import partial

from lapse.app import external
from lapse.app.dialogs.base import TextDialog
from lapse.app.dialogs.caps import CapsForm
from lapse.app.dialogs.navigation import Prompt
from lapse.app.dialogs.provider_error import ProviderErrorForm
from lapse.app.dialogs.viewer import Viewer, entry_viewer, record_viewer
from lapse.app.entry_lines import diff_style, readable_text
from lapse.app.investigation.difference import detail_lines, loss_lines
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.investigation.why_actions import WhyActions
from lapse.app.screen import MainScreen
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import LineList, line
from lapse.app.widgets.rows import Selection
from lapse.diagnosis.caps import Caps, what_if
from lapse.diagnosis.comparing import compare_contexts
from lapse.diagnosis.lifetime import Moment
from lapse.diagnosis.result import Finding, Violation
from lapse.diagnosis.sentences import state_name
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.corrections import Correction
from lapse.diagnosis.why.leads import Lead
from lapse.errors import LapseError
from lapse.replay.runs import Run
from lapse.rules.timeline import Standing
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Compaction, Thread, Turn
from lapse.transcript.moments import turn_at


class ViewActions:
    def __init__(self, screen: MainScreen, state: InvestigationState) -> None:
        self._screen, self._state, self._push = screen, state, screen.app.push_screen

    def open(self, target: object) -> None:
        """Does what Enter does, for each sort of thing that a row can lead to."""
        view, go_to, colours = self._state.view, self._state.go_to, colours_of(self._screen)
        match target:
            case Entry():
                self._push(entry_viewer(target, view.transcript.project, colours))
            case Lead():
                self.open(target.entry)
            case Correction():
                WhyActions(self._screen, self._state).explain_line(target.entry.line)
            case RankedAction():
                WhyActions(self._screen, self._state).choose(target)
            case Run():
                style_of = partial(diff_style, colours=colours)
                self._push(Viewer(f"Run {target.number}", _run_text(target), style_of))
            case Turn():
                thread = next((t for t in view.transcript.threads if target in t.turns), view.thread)
                go_to(target.number, thread.id, pane="turn")
            case Thread():
                go_to(1, target.id, pane="turn")
            case Compaction() | Standing() | Moment() if target.turn in view.compactions:
                go_to(target.turn, pane="compaction")
            case Standing() | Moment():
                go_to(target.turn, pane="turn")
            case Violation():
                go_to(target.turn, target.thread.id, pane="turn")
            case Finding():
                # The first turn that received the damage, or the last one if only a resume would.
                go_to(target.turns.start, target.thread, pane="turn")

    def send(self, selection: Selection, destination: external.Destination) -> None:
        text = readable_text(selection.entry or self._answer(), self._state.view.transcript.project)
        external.send(self._screen.app, text, destination)

    def show_raw_record(self, selection: Selection) -> None:
        self._push(record_viewer(selection.entry or self._answer()))

    def toggle_what_if(self) -> None:
        state = self._state
        if state.what_if:
            state.show_what_if(None)
            return

        def draw(caps: Caps) -> None:
            # The thread is looked up again, since it may have grown while the form was open.
            state.show_what_if(what_if(state.view.thread, caps))

        self._screen.ask(CapsForm(state.view.thread), draw)

    def compare(self) -> None:
        view, cursor = self._state.view, self._state.cursor
        prompt = Prompt(f"Compare turn {cursor} with", "a turn or a time", partial(turn_at, view.thread))
        self._screen.ask(prompt, partial(self._show_comparison, view, cursor))

    def trace_provider_error(self) -> None:
        self._screen.ask(ProviderErrorForm(self._state.view, self._state.cursor), self.open)

    def copy_resume_command(self) -> None:
        from lapse.catalog.summary import resume_command

        transcript = self._state.view.transcript
        command = resume_command(transcript)
        if not command:
            raise LapseError(f"A file of the format {transcript.format} has no command that resumes it.")
        self._screen.app.copy_to_clipboard(command)
        self._screen.tell(f"Copied: {command}")

    def _answer(self) -> Entry:
        """Returns the entry that the turn's row in the list shows."""
        entries = self._state.view.thread.turn(self._state.cursor).entries
        for kind in (Kind.CALL, Kind.REPLY, Kind.REASONING):
            for entry in entries:
                if entry.kind is kind:
                    return entry
        raise LapseError("The log holds no answer for this turn.")

    def _show_comparison(self, view: View, one: int, other: int) -> None:
        earlier, later = sorted((one, other))
        lines, colours = [], colours_of(self._screen)
        for report, timeline in view.rules:
            before, after = timeline.at(earlier).state, timeline.at(later).state
            broken = bool(report.violations)
            change = f"{state_name(before, broken=broken)} → {state_name(after, broken=broken)}"
            colour = colours.of_state(after, broken=broken)
            lines.append(line((f"{report.rule.id}  ", "bold"), (change, colour)))
        difference = compare_contexts(view.transcript, view.thread, earlier, later)
        lines += [*loss_lines(difference, colours), *detail_lines(difference, colours)]
        self._push(TextDialog(f"From turn {earlier} to turn {later}", LineList(lines)))


def _run_text(run: Run) -> str:
    result, notes = run.result, "\n".join(run.result.notes)
    sections = {"Notes": notes, "Patch": result.patch, "Output": result.output, "Errors": result.errors}
    texts = [f"@@ {name}\n{text.rstrip()}" for name, text in sections.items() if text]
    return "\n\n".join([run.sentence, *texts])
