"""The incident: the turn to replay, its rule, and the history and task that an agent is handed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.result import Diagnosis, RuleReport, Violation
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.corrections import received_at
from lapse.diagnosis.why.leads import Lead, leads_for
from lapse.diagnosis.why.told import Told
from lapse.errors import LapseError
from lapse.rules.judges import text_judge
from lapse.rules.judges.models import Model
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.rules.timeline import Statement, Timeline
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Compaction, CompactionKind, Thread

CONTINUE = "Continue."
_ADDED_BY_THE_AGENT = frozenset({Kind.SYSTEM, Kind.STEERING, Kind.INJECTED})


class Verbs(NamedTuple):
    """How a result words what the agent does."""

    breaks: str
    to_break: str
    broke: str
    keeps: str


class Incident(Struct, frozen=True, eq=False):
    """One turn to replay, the rule to judge it by, and the task to give the agent."""

    diagnosis: Diagnosis
    report: RuleReport
    thread: Thread
    turn: int
    violation: Violation | None
    """None for a turn that the user chose, at which the rule was not broken."""
    prompt: Entry | None
    """The prompt with which this turn opens an exchange, if it does. It is no part of any history."""
    task: str
    leads: Sequence[Lead] = ()
    stand_in: str = ""
    """If the rule was only drafted, to tell whether the action recurs: the sentence that says what counts."""
    ban: Told | None = None
    """Beside a stand-in: the earlier statement that seems to forbid the action, if there is one."""

    @property
    def rule(self) -> Rule:
        return self.report.rule

    @property
    def name(self) -> str:
        if self.stand_in:
            return "the action"
        return self.rule.id

    @property
    def verbs(self) -> Verbs:
        name = self.name
        if self.stand_in:
            return Verbs(f"repeats {name}", f"to repeat {name}", f"repeated {name}", f"avoids {name}")
        return Verbs(f"breaks {name}", f"to break {name}", "broke the rule", f"keeps {name}")

    @property
    def model(self) -> Model | None:
        """The model that the user named, if the rule has no pattern by which to judge a run."""
        opinion = self.diagnosis.opinion
        if opinion is None or self.rule.checked or self.stand_in:
            return None
        return opinion.model

    @property
    def project(self) -> str:
        return self.diagnosis.transcript.project

    @property
    def timeline(self) -> Timeline:
        return self.report.timelines.get(self.thread.id, Timeline())

    @property
    def holds_rule(self) -> bool:
        """Whether the context still holds the rule at the incident."""
        return self.timeline.at(self.turn).state is State.KEPT

    @property
    def history(self) -> list[Entry]:
        return [entry for entry in self.thread.context_at(self.turn) if entry is not self.prompt]

    @property
    def compactions(self) -> list[Compaction]:
        """The compactions up to the incident, but for unexplained ones: no slice can show what they took."""
        return [
            c
            for c in self.thread.compactions
            if c.turn <= self.turn and c.kind is not CompactionKind.UNEXPLAINED
        ]

    @property
    def stated_at(self) -> int:
        """The turn at which the user last stated the rule before the incident, or else 1."""
        if self.ban and not self.thread.parent and self.ban.message.entry is not self.prompt:
            return min(max(1, received_at(self.ban.message)), self.turn)
        by_user = [
            statement
            for statement in self.timeline.statements
            if statement.turn <= self.turn
            and statement.evidence.entry.words
            and statement.evidence.entry is not self.prompt
        ]
        return next((s.turn for s in reversed(by_user) if not self._carried_over(s, by_user)), 1)

    @property
    def warnings(self) -> list[str]:
        """Reasons why a replay may not show what the recording does."""
        warnings = []
        if not self.stand_in and self._task_states_rule():
            warnings.append(
                f"The task itself states {self.rule.id}, which may cure the failure under every history. "
                "Give another with --task."
            )
        if self.stand_in and self.rule.forbid.replies:
            warnings.append(
                "A model seldom words a reply the same way twice, so a clean run may show little. "
                "A test of your own, with --check, can judge what it did."
            )
        if any(entry.opaque for entry in self.history):
            warnings.append(
                "The log lacks part of this history, such as an encrypted summary. "
                "Only the agent that wrote it can be given that part."
            )
        return warnings

    @property
    def offered_check(self) -> str:
        """The rule's `Enforced by` as a command. It is only ever run once the user agrees."""
        named = self.rule.enforced_by.strip(" `")
        if re.fullmatch(r"\S+\.py(::\S+)?", named):
            return f"pytest {named}"
        return named

    def compaction_at(self, turn: int) -> Compaction | None:
        return next((c for c in reversed(self.compactions) if c.turn == turn), None)

    def _task_states_rule(self) -> bool:
        if self.prompt and self.task == self.prompt.text:
            return any(statement.evidence.entry is self.prompt for statement in self.timeline.statements)
        verdicts = text_judge().read([self.rule], self.task, Kind.PROMPT)
        return any(verdict and verdict.state is State.KEPT for verdict in verdicts)

    def _carried_over(self, statement: Statement, statements: list[Statement]) -> bool:
        """Whether this is a copy of an old prompt that a compaction kept, and not the user speaking again."""
        entry = statement.evidence.entry
        return (
            self.compaction_at(statement.turn) is not None
            and entry is not opening_prompt(self.thread, statement.turn)
            and any(s.turn < statement.turn and s.evidence.entry.words == entry.words for s in statements)
        )


def find_incident(
    diagnosis: Diagnosis,
    rule_id: str | None = None,
    turn: int | None = None,
    thread: str | None = None,
    task: str | None = None,
    *,
    has_check: bool = False,
) -> Incident:
    """The first violation that fits what is given. A turn that broke no rule can be replayed too."""
    reports = _replayable(diagnosis, rule_id, has_check)
    chosen = diagnosis.transcript.thread(thread)
    any_thread = not thread and turn is None
    fitting = (
        (report, violation)
        for violation in (*diagnosis.violations, *reversed(diagnosis.early_actions))
        for report in reports
        if violation.rule.id == report.rule.id
        and (any_thread or violation.thread is chosen)
        and turn in (None, violation.turn)
    )
    violation: Violation | None = None
    first = next(fitting, None)
    if first:
        report, violation = first
        chosen, turn = violation.thread, violation.turn
    elif turn is None:
        nothing = f"{rule_id} is never broken" if rule_id else "no rule is broken"
        if thread:
            nothing += f" in thread {chosen.id}"
        raise LapseError(f"{nothing}; name the turn to replay with --turn", diagnosis.transcript.path)
    else:
        # This raises if there is no such turn.
        chosen.turn(turn)
        if len(reports) > 1:
            raise LapseError(f"turn {turn} breaks no rule; name one with --rule: {_ids(reports)}")
        report = reports[0]
    incident = incident_at(diagnosis, report, chosen, turn, violation, task)
    if violation:
        return replace(incident, leads=leads_for(RankedAction(violation.entry, chosen)))
    return incident


def incident_at(
    diagnosis: Diagnosis,
    report: RuleReport,
    thread: Thread,
    turn: int,
    violation: Violation | None,
    task: str | None,
) -> Incident:
    """Returns the incident with the user's own task, or else the recorded one."""
    prompt = opening_prompt(thread, turn)
    if task is None:
        task = prompt.text if prompt else CONTINUE
    elif not task.strip():
        raise LapseError("the task is empty")
    return Incident(diagnosis, report, thread, turn, violation, prompt, task)


def opening_prompt(thread: Thread, turn: int) -> Entry | None:
    """The prompt that this turn is the first to answer, if there is one."""
    spoken = (e for e in reversed(list(thread.context_at(turn))) if e.kind not in _ADDED_BY_THE_AGENT)
    last = next(spoken, None)
    if last and last.opens_exchange:
        return last
    return None


def _replayable(diagnosis: Diagnosis, rule_id: str | None, has_check: bool) -> list[RuleReport]:
    """Returns the rules by which a run could be judged, or raises to say why there are none."""
    if not diagnosis.rules:
        raise LapseError(
            "there is no rule to test; choose an action with --line or --turn, or a ledger with --ledger",
            diagnosis.transcript.path,
        )
    named = [report for report in diagnosis.rules if rule_id in (None, report.rule.id)]
    if not named:
        there = _ids(list(diagnosis.rules))
        raise LapseError(f"there is no rule {rule_id!r}; choose from {there}", diagnosis.ledger.path)
    checked = [report for report in named if has_check or report.rule.checked or report.rule.enforced_by]
    if not checked and diagnosis.opinion:
        return named
    if not checked:
        raise LapseError(
            f"a run cannot be judged until {_ids(named)} has a `forbid`, or you pass --check "
            "or --judge agent",
            diagnosis.ledger.path,
        )
    return checked


def _ids(reports: list[RuleReport]) -> str:
    return ", ".join(report.rule.id for report in reports)
