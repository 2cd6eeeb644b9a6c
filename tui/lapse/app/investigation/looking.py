"""Other ways to look at the turn under the cursor. Each opens something over the screen."""

from functools import partial

from lapse.app import outside
from lapse.app.dialogs.base import Reading
from lapse.app.dialogs.caps import CapsForm
from lapse.app.dialogs.prompt import Prompt
from lapse.app.dialogs.provider_error import ProviderErrorForm
from lapse.app.dialogs.viewer import record_viewer
from lapse.app.entry_lines import readable_text
from lapse.app.investigation.difference import difference_lines
from lapse.app.investigation.screen import Investigation
from lapse.app.investigation.targets import open_target
from lapse.app.look import colours_of
from lapse.app.widgets.document import Document, line
from lapse.diagnosis.caps import Caps, what_if
from lapse.diagnosis.comparing import compare_contexts
from lapse.errors import LapseError
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.moments import turn_at


class Looking:
    def __init__(self, screen: Investigation) -> None:
        self._screen, self._view, self._show = screen, screen.view, screen.app.push_screen

    def read(self) -> None:
        from lapse.app.reading.screen import Reader

        self._show(Reader(self._screen))

    def copy(self) -> None:
        self._send("clipboard")

    def pager(self) -> None:
        self._send("PAGER")

    def editor(self) -> None:
        self._send("EDITOR")

    def raw_record(self) -> None:
        self._show(record_viewer(self._entry()))

    def what_if(self) -> None:
        chart = self._screen.chart
        if chart.what_if:
            chart.overlay(None)
        else:
            self._screen.ask(CapsForm(self._view.thread), self._draw_capped)

    def compare(self) -> None:
        label = f"Compare turn {self._screen.cursor} with"
        prompt = Prompt(label, "a turn or a time", partial(turn_at, self._view.thread))
        self._screen.ask(prompt, partial(self._compare, self._screen.cursor))

    def provider_error(self) -> None:
        form = ProviderErrorForm(self._view, self._screen.cursor)
        self._screen.ask(form, partial(open_target, self._screen))

    def resume(self) -> None:
        from lapse.catalog.summary import resume_command

        if not (command := resume_command(self._view.transcript)):
            raise LapseError(
                f"A file of the format {self._view.transcript.format} has no command that resumes it."
            )
        self._screen.app.copy_to_clipboard(command)
        self._screen.tell(f"Copied: {command}")

    def _send(self, destination: outside.Destination) -> None:
        text = readable_text(self._entry(), self._view.transcript.project)
        outside.send(self._screen.app, text, destination)

    def _entry(self) -> Entry:
        """The one under the cursor, or else the one that the turn's row shows."""
        if entry := self._screen.selection.entry:
            return entry
        answer = self._view.thread.turn(self._screen.cursor).entries
        for kind in (Kind.CALL, Kind.REPLY, Kind.REASONING):
            if entry := next((each for each in answer if each.kind is kind), None):
                return entry
        raise LapseError("The log holds no answer for this turn.")

    def _draw_capped(self, caps: Caps) -> None:
        """For the thread as it is now, which may have grown while the form was open."""
        self._screen.chart.overlay(what_if(self._screen.view.thread, caps))

    def _compare(self, one: int, other: int) -> None:
        view, colours = self._view, colours_of(self._screen)
        earlier, later = sorted((one, other))
        lines = []
        for report, timeline in view.rules:
            before, after = timeline.at(earlier).state, timeline.at(later).state
            lines.append(
                line((f"{report.rule.id}  ", "bold"), (f"{before} → {after}", colours.of_state(after)))
            )
        lines += difference_lines(
            compare_contexts(view.thread, earlier, later, view.transcript.project), colours
        )
        self._show(Reading(f"From turn {earlier} to turn {later}", Document(lines)))
