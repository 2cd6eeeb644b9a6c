"""The typed result that the app and the CLI both show."""

from typing import TYPE_CHECKING

from msgspec import Struct

from lapse.rules.rule import Ledger, Rule
from lapse.rules.states import LOST, Cause
from lapse.rules.timeline import Standing, Timeline
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN, Thread, Transcript

if TYPE_CHECKING:  # The app paints before it needs these, and they are slow to import.
    from lapse.diagnosis.caps import Advice
    from lapse.diagnosis.loops import Loop


class Violation(Struct, frozen=True, eq=False):
    rule: Rule
    thread: Thread
    turn: int
    entry: Entry
    """The call or reply that broke the rule."""
    path: str | None
    """Relative to the project."""
    evidence: str
    """The added line, command or tool name that matched."""
    blocked: bool
    cause: Cause
    standing: Standing
    """The change that began the rule's state at this turn."""
    distance: int = 0
    """For a kept rule, the tokens that follow its last statement."""


class RuleReport(Struct, frozen=True, eq=False):
    rule: Rule
    timelines: dict[str, Timeline]
    """By thread id."""
    violations: tuple[Violation, ...] = ()
    suggested: bool = False
    """Found in the conversation, and not in the ledger."""
    unreceived: tuple[Thread, ...] = ()
    """The subagents that never received the rule, though it stood when they were started."""

    @property
    def lost(self) -> bool:
        return any(s.state in LOST for timeline in self.timelines.values() for s in timeline.standings)


class Finding(Struct, frozen=True):
    code: str
    file: str
    line: int
    message: str
    remedy: str = ""
    thread: str = MAIN
    turns: range = range(0)
    """Those whose context it affects. Empty if only a resume would meet it."""
    entry: Entry | None = None
    """None for a fault in the file itself."""


class Diagnosis(Struct, frozen=True, eq=False):
    transcript: Transcript
    ledger: Ledger = Ledger()
    judge: str = ""
    rules: tuple[RuleReport, ...] = ()
    findings: tuple[Finding, ...] = ()
    unread: tuple[Entry, ...] = ()
    """Calls whose commands may have changed files in ways that could not be read."""
    loops: "tuple[Loop, ...]" = ()
    caps: "dict[str, list[Advice]]" = {}
    """The caps on output that would save most, by thread id."""

    @property
    def violations(self) -> list[Violation]:
        """Main thread first, then in order of turn."""
        order = {thread.id: n for n, thread in enumerate(self.transcript.threads)}
        found = (violation for report in self.rules for violation in report.violations)
        return sorted(found, key=lambda violation: (order[violation.thread.id], violation.turn))

    @property
    def incident(self) -> Violation | None:
        """The violation to look at first: the earliest of a ledger's rule, once that was stated."""
        guessed = {report.rule.id for report in self.rules if report.suggested}
        return min(
            self.violations, key=lambda v: (v.rule.id in guessed, v.cause is Cause.UNSTATED), default=None
        )

    @property
    def found_something(self) -> bool:
        return bool(self.findings) or any(r.violations or r.lost for r in self.rules if not r.suggested)
