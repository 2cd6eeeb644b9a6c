"""Tries a rule on past sessions, and lists the calls that it would have denied."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from lapse.app import keys
from lapse.app.browser.feed import Feed
from lapse.app.dialogs.base import Dialog, typed_path
from lapse.app.dialogs.navigation import Prompt
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import BLANK, Line, LineList, Opened, line
from lapse.catalog.project import Project
from lapse.catalog.trial import PastCall, SessionTrial, sum_up
from lapse.catalog.trying import sessions_to_try, try_sessions, try_transcript
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.rules.ledger.editing import change_rule
from lapse.rules.rule import APPROVED, Rule


class TrialDialog(Dialog[bool]):
    """Stays open under a session that is opened from it, so that the user can come back for the next.

    It answers only if the user goes on to the guard.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys.QUIT.key, "close"),
        Binding("f", "choose_folder"),
        Binding("u", "allow_approved"),
        Binding(keys.GUARD.key, "guard"),
    ]

    def __init__(self, rule: Rule, diagnosis: Diagnosis, open_call: Callable[[PastCall], None]) -> None:
        if not rule.checked:
            raise LapseError(f"{rule.id} forbids nothing yet. Press {keys.ADD_RULE.label} on it to edit it.")
        super().__init__()
        self._rule, self._diagnosis, self._open_call = rule, diagnosis, open_call
        self._list = LineList()
        self._folder: Path | None = None
        self._results: list[SessionTrial | None] = []
        self._total = 1

    def compose(self) -> ComposeResult:
        hint = f"Enter: open · f: try a folder · {keys.GUARD.label}: install the guard · Esc closes"
        yield self.frame(f"{self._rule.id}, tried on the past", hint, self._list, classes="reading")

    def on_mount(self) -> None:
        self._start()

    def on_unmount(self) -> None:
        self._feed.stop()

    def on_opened(self, message: Opened) -> None:
        message.stop()
        if not (self.is_active and isinstance(message.target, PastCall)):
            return
        if message.target.session == self._diagnosis.transcript.path:
            self.action_close()
        try:
            self._open_call(message.target)
        except LapseError as error:
            self.notify(one_line(str(error)), severity="error", markup=False)

    def action_guard(self) -> None:
        self.answer(True)

    def action_choose_folder(self) -> None:
        def chosen(folder: Path | None) -> None:
            if folder:
                self._feed.stop()
                self._folder = folder
                self._start()

        offered = self._folder or self._diagnosis.transcript.path.absolute().parent
        self.app.push_screen(Prompt("Try on", "a folder of transcripts", typed_path, str(offered)), chosen)

    def action_allow_approved(self) -> None:
        """Writes `unless: approved` into the rule. The screen below follows the ledger's file."""
        ledger = self._diagnosis.ledger
        if ledger.path and self._can_allow_approved:
            self._rule = change_rule(ledger.path, self._rule, replace(self._rule, unless=APPROVED))
            self.notify(one_line(f"Saved {ledger.path}."), markup=False)
            self._take([])

    @property
    def _can_allow_approved(self) -> bool:
        (tried,) = sum_up(self._results, [self._rule]).rules
        return bool(tried.advice) and self._rule in self._diagnosis.ledger.rules

    def _start(self) -> None:
        self._results, self._total = [], 1
        self._feed = Feed(self, partial(self._try, self._folder), self._take)
        self._take([])

    def _try(self, folder: Path | None, stop: Event) -> Iterator[SessionTrial | None]:
        transcript, rules, project = self._diagnosis.transcript, [self._rule], _project_of(self._diagnosis)
        yield try_transcript(transcript, rules, project, self._diagnosis.mark)
        own = transcript.path.resolve()
        others = [session for session in sessions_to_try(project, folder) if session.path.resolve() != own]
        self._total = 1 + len(others)
        yield from try_sessions(others, rules, project, stop, any_project=folder is not None)

    def _take(self, results: list[SessionTrial | None]) -> None:
        self._results += results
        colours = colours_of(self)
        if self._feed.is_running:
            progress = f"Read {len(self._results):,} of {self._total:,} sessions…"
            self._list.set_lines([line((progress, colours.accent))])
        elif self._feed.error:
            self._list.set_lines([line((str(self._feed.error), colours.bad))])
        else:
            self._list.set_lines(self._lines())

    def _lines(self) -> Iterator[Line]:
        trial, colours = sum_up(self._results, [self._rule]), colours_of(self)
        (tried,) = trial.rules
        yield line((tried.sentence, "bold"))
        if tried.advice:
            how = " Press u to add it." if self._can_allow_approved else ""
            yield line((tried.advice + how, colours.warning))
        yield line((trial.coverage, colours.muted))
        for incident in trial.incidents:
            if not incident.caught_by and incident.call.session != self._diagnosis.transcript.path:
                continue  # Another session's incident is seldom what this rule is for.
            colour = colours.good if incident.caught_by else colours.bad
            yield from self._section(incident.verdict, colour, [(incident.call, incident.call.gist, "")])
        matches = [(match.call, match.evidence, tried.remark_on(match)) for match in tried.matches]
        yield from self._section("Matches", "", matches)
        yield from self._section("Could not be read", "", [(call, call.gist, "") for call in trial.unread])
        for each in trial.unreadable:
            yield line((f"Unreadable: {each.path}: {each.unreadable}", colours.warning))

    def _section(self, title: str, colour: str, rows: Sequence[tuple[PastCall, str, str]]) -> Iterator[Line]:
        colours = colours_of(self)
        if rows:
            yield from (BLANK, line((title, f"bold {colour}")))
        for session, group in groupby(rows, lambda row: row[0].session):
            calls = list(group)
            name = "this session" if session == self._diagnosis.transcript.path else session.name
            yield line((name, colours.accent), target=calls[0][0], indent=1)
            for call, text, remark in calls:
                parts = [(f"{call.place}  {call.tool or 'reply'}  ", colours.muted), (text, "")]
                if remark:
                    parts.append((f"  ({remark})", colours.warning))
                yield line(*parts, target=call, indent=3)


def _project_of(diagnosis: Diagnosis) -> Project:
    """Returns the ledger's project, or the session's own if the ledger lies elsewhere."""
    cwd, ledger = diagnosis.transcript.project, diagnosis.ledger.path
    if ledger:
        project = Project.at(str(ledger.absolute().parent))
        if project.root_of(cwd) or not cwd:
            return project
    return Project.at(cwd)
