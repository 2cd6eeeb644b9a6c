"""The typed result that the app and the CLI both show."""

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.marks import Mark
from lapse.diagnosis.messages import Message
from lapse.rules.rule import GOAL, Ledger, Rule
from lapse.rules.states import LOST, Cause, State
from lapse.rules.timeline import Evidence, Standing, Timeline
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN, AuditCode, Thread, Transcript

if TYPE_CHECKING:  # The app paints before it needs these, and they are slow to import.
    from lapse.diagnosis.caps import Advice
    from lapse.diagnosis.loops import Loop
    from lapse.diagnosis.opinion import Opinion
    from lapse.rules.origins import Origin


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
    stated_at: int = 0
    """For an action from before the rule's first statement, the main thread's turn of that statement."""

    @property
    def is_early(self) -> bool:
        return self.stated_at > 0


class RuleReport(Struct, frozen=True, eq=False):
    rule: Rule
    timelines: dict[str, Timeline]
    """By thread id."""
    violations: tuple[Violation, ...] = ()
    suggested: bool = False
    """Found in the conversation, and not in the ledger."""
    unreceived: tuple[Thread, ...] = ()
    """The subagents that never received the rule, though it stood when they were started."""
    origin: "Origin | None" = None
    """The sentence that the rule was traced to."""
    closest: "Origin | None" = None
    """For a rule with no origin, the sentence that comes nearest. It is only a guess."""
    early_actions: tuple[Violation, ...] = ()
    """Those that would have broken the rule, but came before its first statement."""

    @property
    def is_goal(self) -> bool:
        """Whether this is the suggestion that follows the opening request, which is a task and no rule."""
        return self.suggested and self.rule.id == GOAL

    def lone_quotation(self, thread: Thread, turn: int) -> Evidence | None:
        """Returns the summary's quotation of the user, if nothing else keeps the rule at this turn."""
        if self.is_goal or turn > len(thread.turns):
            return None
        standing = self.timelines[thread.id].at(turn)
        if standing.state is State.KEPT and standing.evidence and standing.evidence.quoted_only:
            return standing.evidence
        return None

    @property
    def lost(self) -> bool:
        return any(s.state in LOST for timeline in self.timelines.values() for s in timeline.standings)


class Impact(StrEnum):
    """What a finding does to its session, the worst first."""

    RESUME = "resume"
    """The next request is likely to be refused, or a resume to lose history."""
    CONTEXT = "context"
    """The model received something other than what happened."""
    MINOR = "minor"


class Finding(Struct, frozen=True):
    code: AuditCode
    file: str
    line: int
    message: str
    remedy: str = ""
    thread: str = MAIN
    turns: range = range(0)
    """Those whose context it affects. Empty if only a resume would meet it."""
    entry: Entry | None = None
    """None for a fault in the file itself."""
    impact: Impact = Impact.CONTEXT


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
    unfollowed: dict[str, int] = {}
    """How many more suggestions there are than were followed, by source: `chat`, or a steering file."""
    messages: dict[str, dict[int, list[Message]]] = {}
    """What each compaction did to the user's messages, by thread id and then by its turn."""
    mark: Mark | None = None
    """The incident that the user marked, which may break no rule."""
    answers_suggestions: bool = False
    """Whether the user asked to be told of suggested rules, and not only shown them."""
    opinion: "Opinion | None" = None
    """The claims of the model that the user named, if any."""

    def accepted(self) -> "Diagnosis":
        """Returns the same without the suggested rules: what may be exported."""
        return replace(self, rules=tuple(report for report in self.rules if not report.suggested))

    def for_answer(self) -> "Diagnosis":
        """Returns the same with only those rules that the answer line and the news may name."""
        if not self.answers_suggestions:
            return self.accepted()
        return replace(self, rules=tuple(report for report in self.rules if not report.is_goal))

    @property
    def violations(self) -> list[Violation]:
        """All rules' violations: the main thread's first, and each thread's in order of turn."""
        return self._in_order(violation for report in self.rules for violation in report.violations)

    @property
    def early_actions(self) -> list[Violation]:
        return self._in_order(action for report in self.rules for action in report.early_actions)

    @property
    def incident(self) -> Violation | None:
        """The action to look at first: the marked one, or the earliest violation of a stated ledger's rule.

        With no violation it is the last early action, which is what the user most likely objected to.
        """
        guessed = {report.rule.id for report in self.rules if report.suggested}
        marked = (self.mark.thread, self.mark.line) if self.mark else None
        return min(
            [*self.violations, *reversed(self.early_actions)],
            key=lambda v: (
                (v.thread.id, v.entry.line) != marked,
                v.is_early,
                v.rule.id in guessed,
                v.cause is Cause.UNSTATED,
            ),
            default=None,
        )

    @property
    def found_something(self) -> bool:
        rules = self.accepted().rules
        return bool(self.findings) or any(r.violations or r.early_actions or r.lost for r in rules)

    def _in_order(self, actions: Iterable[Violation]) -> list[Violation]:
        order = {thread.id: n for n, thread in enumerate(self.transcript.threads)}
        return sorted(actions, key=lambda action: (order[action.thread.id], action.turn))
