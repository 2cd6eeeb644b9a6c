"""Asks why of a correction, a call or a reply, and keeps the one that the user marks as the incident."""

from collections.abc import Callable
from functools import partial

from lapse.app import keys
from lapse.app.dialogs.navigation import Prompt
from lapse.app.investigation.state import InvestigationState
from lapse.app.screen import MainScreen
from lapse.diagnosis.marks import save_mark
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.explaining import Explanation
from lapse.errors import LapseError
from lapse.transcript.entry import Entry


class WhyActions:
    def __init__(self, screen: MainScreen, state: InvestigationState) -> None:
        self._screen, self._state, self._explainer = screen, state, state.view.explainer

    def explain(self, entry: Entry | None) -> None:
        """Explains this entry, or else the cursor's turn."""
        self._show(partial(self._about, entry))

    def explain_line(self, line: int) -> None:
        self._show(partial(self._explainer.about_line, line, self._state.view.transcript.main))

    def ask(self) -> None:
        def asked(question: str) -> None:
            if question:
                self._show(partial(self._explainer.about_question, question))

        self._screen.ask(Prompt("Why did it", "a few words about what it did", str.strip), asked)

    def choose(self, action: RankedAction) -> None:
        """Tells the same complaint's story with another of its actions."""
        if self._state.explanation:
            self._show(partial(self._explainer.with_action, self._state.explanation, action))

    def mark(self, entry: Entry | None, note: str | None = None) -> Explanation:
        """Marks the action whose story is shown, or else this entry or the cursor's turn."""
        explanation = self._state.shown_explanation or self._about(entry)
        mark = self._explainer.mark_for(explanation, self._state.view.diagnosis.mark, note)
        self._state.show_view(self._state.view.with_mark(mark))
        save_mark(self._state.view.transcript.path, mark)
        return explanation

    def add_note(self, entry: Entry | None) -> None:
        view = self._state.view
        explanation = self._state.shown_explanation or self._about(entry)
        known = self._explainer.mark_for(explanation, view.diagnosis.mark).note

        def noted(note: str) -> None:
            self.mark(explanation.actions[0].entry, note)
            self._screen.tell(f"Noted. {keys.REPORT.label} writes the report.")

        self._screen.ask(Prompt("Note", "for the incident report", str.strip, known), noted)

    def _about(self, entry: Entry | None) -> Explanation:
        view, cursor, mark = self._state.view, self._state.cursor, self._state.view.diagnosis.mark
        if entry and (entry.is_human or entry.turn):
            found = self._explainer.about_entry(entry, view.thread)
        elif mark and (mark.thread, mark.turn) == (view.thread.id, cursor):
            return self._explainer.about_mark(mark)
        else:
            found = self._explainer.about_turn(cursor, view.thread)
        return self._explainer.with_complaint(found)

    def _show(self, explain: Callable[[], Explanation]) -> None:
        """Explains in a worker, since a long context takes a second to search."""

        def work() -> None:
            try:
                self._screen.call_later(self._state.show_explanation, explain())
            except LapseError as error:
                self._screen.call_later(self._screen.tell, error.cause, problem=True)

        self._screen.run_worker(work, thread=True, group="why")
