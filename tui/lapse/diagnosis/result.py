"""The typed result that the app and the CLI both show."""

from msgspec import Struct

from lapse.rules.rule import Ledger, Rule
from lapse.rules.states import LOST, Cause
from lapse.rules.timeline import Standing, Timeline
from lapse.transcript.entry import Entry
from lapse.transcript.model import Thread, Transcript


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

    @property
    def lost(self) -> bool:
        return any(s.state in LOST for timeline in self.timelines.values() for s in timeline.standings)


class Finding(Struct, frozen=True):
    code: str
    file: str
    line: int
    message: str


class Diagnosis(Struct, frozen=True, eq=False):
    transcript: Transcript
    ledger: Ledger = Ledger()
    judge: str = ""
    rules: tuple[RuleReport, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def violations(self) -> list[Violation]:
        """Main thread first, then in order of turn."""
        order = {thread.id: n for n, thread in enumerate(self.transcript.threads)}
        found = (violation for report in self.rules for violation in report.violations)
        return sorted(found, key=lambda violation: (order[violation.thread.id], violation.turn))

    @property
    def incident(self) -> Violation | None:
        """The violation to look at first: the earliest, passing over those before the rule was stated."""
        return min(self.violations, key=lambda v: v.cause is Cause.UNSTATED, default=None)

    @property
    def found_something(self) -> bool:
        return bool(self.findings) or any(report.violations or report.lost for report in self.rules)
