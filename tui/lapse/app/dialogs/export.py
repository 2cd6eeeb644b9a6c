"""The forms that write something to share: a small transcript, and the incident report."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from textual.widget import Widget

from lapse.app.dialogs.base import Form, TextCheckbox, listed
from lapse.app.investigation.state import InvestigationState
from lapse.export.report.subject import subject_of
from lapse.export.report.writing import IncidentReport, check_report_destination
from lapse.export.transcript import Excerpt, check_destination, draft_slice, draft_turns, parse_turns
from lapse.replay.incident import Incident
from lapse.replay.slices import Slice
from lapse.transcript.model import Transcript
from lapse.transcript.redacting import private_in_transcript
from lapse.units import counted

_MOST_PREVIEWED = 4
_TURNS_BEFORE_CURSOR = 5


class SharingForm(Form[str]):
    """Offers redaction and previews it. Its answer is the sentence that says what was written."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, heading: str, verb: str, transcript: Transcript) -> None:
        super().__init__(heading, verb)
        self._transcript, self._searched = transcript, False
        self._stem = transcript.path.name.partition(".")[0].strip("-")  # Empty for standard input.

    def on_mount(self) -> None:
        self.run_worker(self._search_the_session())

    async def _search_the_session(self) -> None:
        """Finds the private values, which takes seconds in a large session. They are cached for previews."""
        await asyncio.to_thread(private_in_transcript, self._transcript)
        self._searched = True
        self.show_preview()

    def redaction_checkbox(self) -> TextCheckbox:
        return TextCheckbox("Redact keys, passwords, addresses and account names", True, id="redact")

    def redaction_preview(self, replacements: Callable[[], Sequence[str]]) -> str:
        if not self.is_checked("redact"):
            return "Nothing is redacted."
        if not self._searched:
            return "Looking for what to redact…"
        replaced = replacements()
        return listed(f"Replaces {counted(len(replaced), 'value')}.", replaced, _MOST_PREVIEWED)


class ExportForm(SharingForm):
    def __init__(self, state: InvestigationState) -> None:
        super().__init__("Export a transcript", "Export", state.view.transcript)
        self._view, self._cursor = state.view, state.cursor
        self._found = state.search.found if state.search else None
        self._replaced: dict[str, list[str]] = {}
        """By the text of the turns field, since the preview is redrawn at every key."""

    def fields(self) -> Iterator[Widget]:
        stem, first = self._stem or "transcript", max(1, self._cursor - _TURNS_BEFORE_CURSOR)
        if self._found:
            yield self.field("out", "To file", f"{stem}-repro.jsonl")
            yield self.field("turns", "Turns", placeholder="the slice that the bisect found; or type A:B")
        else:
            yield self.field("out", "To file", f"{stem}-excerpt.jsonl")
            yield self.field("turns", "Turns", f"{first}:{self._cursor}")
        yield self.redaction_checkbox()
        yield TextCheckbox("Replace an existing file", id="force")

    def preview(self) -> str:
        found = self._slice()
        if found:
            what = f"the history at turn {found[1].turn}, the task and the violating turn"
        else:
            what = "the context at turn {} and the turns up to {}".format(*self._turns())
        writes = f"Writes {what} to {self._out().absolute()}, with the ledger beside it."
        return f"{writes}\n{self.redaction_preview(self._replacements)}"

    def submit(self) -> str:
        out = self._out()
        return self._draft(self.is_checked("redact")).save(out, self.is_checked("force")).sentence

    def _draft(self, redact: bool) -> Excerpt:
        found = self._slice()
        if found:
            return draft_slice(*found, redact)
        return draft_turns(self._view.diagnosis, self._view.thread, *self._turns(), redact)

    def _replacements(self) -> list[str]:
        turns = self.value("turns")
        if turns not in self._replaced:
            self._replaced[turns] = self._draft(redact=True).redaction.replaced
        return self._replaced[turns]

    def _turns(self) -> tuple[int, int]:
        return parse_turns(self.value("turns"), self._view.thread)

    def _slice(self) -> tuple[Incident, Slice] | None:
        """Returns what the bisect found, unless the user has typed a range instead."""
        return None if self.value("turns") else self._found

    def _out(self) -> Path:
        out = self.path("out", "file")
        check_destination(self._view.diagnosis, out, self.is_checked("force"))
        return out


class ReportForm(SharingForm):
    def __init__(self, state: InvestigationState) -> None:
        super().__init__("Write the incident report", "Write", state.view.transcript)
        results = [result for search in state.searches for result in search.results]
        # The latest search decides which incident is meant.
        subject = subject_of(state.view.diagnosis, state.view.thread, results[::-1])
        self._subject = subject.with_results([result for result in results if subject.covers(result)])
        self._left_out = len(results) - len(self._subject.results)
        self._usual_name = f"{self._stem or 'incident'}-report.md"
        if self._subject.story:  # A session can hold several incidents.
            self._usual_name = f"{self._stem or 'incident'}-turn-{self._subject.turn}.md"

    def fields(self) -> Iterator[Widget]:
        yield self.field("out", "To file", self._usual_name)
        yield self.redaction_checkbox()
        yield TextCheckbox("Replace existing files", id="force")

    def preview(self) -> str:
        violation, results = self._subject.violation, self._subject.results
        about = f"{violation.rule.id} at turn {violation.turn}" if violation else "this session"
        if self._subject.story:
            about = f"the incident at turn {self._subject.turn}"
        lines = [f"Writes a report on {about} to {self._out().absolute()}, with the chart beside it."]
        lines.append(f"It holds {counted(len(results), 'replay result')}.")
        if self._left_out:
            lines[-1] += f" It leaves out {self._left_out} about another incident."
        return "\n".join([*lines, self.redaction_preview(lambda: self._replaced)])

    def submit(self) -> str:
        report = IncidentReport(self._subject, self._out(), self.is_checked("redact"))
        return report.write(self.is_checked("force"))

    @cached_property
    def _replaced(self) -> list[str]:
        return IncidentReport(self._subject, Path(self._usual_name)).replaced

    def _out(self) -> Path:
        out = self.path("out", "file")
        check_report_destination(self._subject.diagnosis, out, self.is_checked("force"))
        return out
