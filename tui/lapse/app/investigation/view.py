"""What the screen shows: one thread of a diagnosis, indexed by turn."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lapse.diagnosis.answer import answer
from lapse.diagnosis.cost.costs import Costs
from lapse.diagnosis.growth import Filling, chart_ceiling, filling_of
from lapse.diagnosis.marks import Mark
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.rules.timeline import Timeline
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN, Compaction, Thread

if TYPE_CHECKING:
    from lapse.diagnosis.why.explaining import Explainer

OutlineRow = tuple[int, Compaction | Entry | Thread | None]


class View:
    """Built in a worker and never changed, so that no index is computed while the user waits."""

    def __init__(self, diagnosis: Diagnosis, thread_id: str = MAIN, like: "View | None" = None) -> None:
        """`like` is a view of the same transcript, whose work on it is used again."""
        self.diagnosis, self.transcript = diagnosis, diagnosis.transcript
        if like and like.judged:
            self.explainer = like.explainer
        self.thread = next((t for t in self.transcript.threads if t.id == thread_id), self.transcript.main)
        self.last_turn = len(self.thread.turns)
        self.tokens = [turn.input_tokens for turn in self.thread.turns]
        self.ceiling = chart_ceiling(self.thread)
        self.answer = answer(diagnosis)
        self.rules: list[tuple[RuleReport, Timeline]] = [
            (report, report.timelines.get(self.thread.id, Timeline()))
            for report in sorted(diagnosis.rules, key=self._precedence)
        ]
        self.violations = self._by_turn(diagnosis.violations)
        self.early_actions = self._by_turn(diagnosis.early_actions)
        self.suggested = {report.rule.id for report in diagnosis.rules if report.suggested}
        self.compactions: dict[int, list[Compaction]] = defaultdict(list)
        for compaction in self.thread.compactions:
            self.compactions[compaction.turn].append(compaction)
        self.subagents = {t.spawned_by: t for t in self.transcript.threads if t.parent == self.thread.id}
        """By the id of the call that started each."""
        self.losses = {
            change.turn
            for _, timeline in self.rules
            for change in timeline.changes
            if change.state not in (State.KEPT, State.UNSTATED)
        }
        self.loops = {
            turn: loop for loop in diagnosis.loops if loop.thread == self.thread.id for turn in loop.turns
        }
        self.findings: dict[int, list[Finding]] = defaultdict(list)
        for finding in diagnosis.findings:
            if finding.thread == self.thread.id and finding.turns:
                self.findings[self.clamp(finding.turns[0])].append(finding)
        self.corrections: dict[Entry, int] = {}
        """The likely ones, with their turns."""
        if self.judged and self.thread is self.transcript.main:
            self.corrections = {c.entry: c.turn for c in self.explainer.corrections if c.is_likely}
        flagged = (
            self.corrections.values(),
            self.violations,
            self.early_actions,
            self.compactions,
            self.findings,
            self.loops,
        )
        self.flags = sorted({self.clamp(turn) for turn in self.losses.union(*flagged)})
        self.costs = Costs(self.transcript, self.thread) if self.judged else None
        """The first paint does not wait for prices."""
        self.outline = self._outline()

    @property
    def judged(self) -> bool:
        return bool(self.diagnosis.judge)

    @cached_property
    def filling(self) -> Filling:
        return filling_of(self.thread, self.transcript.project)

    @cached_property
    def explainer(self) -> "Explainer":
        from lapse.diagnosis.why.explaining import Explainer  # The first paint does not wait for it.

        return Explainer(self.transcript, self.diagnosis.findings)

    def of_thread(self, thread_id: str) -> "View":
        return View(self.diagnosis, thread_id, self)

    def with_mark(self, mark: Mark) -> "View":
        return View(replace(self.diagnosis, mark=mark), self.thread.id, self)

    def violation_for(self, turn: int) -> Violation | None:
        """Returns the violation at this turn, or else the incident."""
        here = self.violations.get(turn) or self.early_actions.get(turn)
        return here[0] if here else self.diagnosis.for_answer().incident

    def spawned_at(self, turn: int) -> list[Thread]:
        """Returns the subagents that this turn started."""
        if not (self.subagents and 1 <= turn <= self.last_turn):
            return []
        ids = dict.fromkeys(entry.call_id for entry in self.thread.turns[turn - 1].entries if entry.call_id)
        return [self.subagents[call_id] for call_id in ids if call_id in self.subagents]

    def name_of(self, rule: Rule) -> str:
        return f"suggested rule {rule.id}" if rule.id in self.suggested else rule.id

    def clamp(self, turn: int) -> int:
        return max(1, min(turn, self.last_turn))

    def _precedence(self, report: RuleReport) -> tuple[bool, ...]:
        """Puts first the answer's rule, then the ledger's before the suggested, the broken and the lost."""
        is_named = report.rule.id == self.answer.rule
        return not is_named, report.suggested, report.is_goal, not report.violations, not report.lost

    def _by_turn(self, actions: list[Violation]) -> dict[int, list[Violation]]:
        by_turn: dict[int, list[Violation]] = {}
        for action in actions:
            if action.thread is self.thread:
                by_turn.setdefault(action.turn, []).append(action)
        return by_turn

    def _outline(self) -> list[OutlineRow]:
        """Lists each turn (as None), after its compactions and last prompts, and before its subagents."""
        rows: list[OutlineRow] = []
        for number in range(1, self.last_turn + 2):  # The log may end with an unanswered prompt.
            rows += [(number, compaction) for compaction in self.compactions.get(number, ())]
            rows += [(number, entry) for entry in self.thread.new_at(number) if entry.is_human][-3:]
            if number <= self.last_turn:
                rows.append((number, None))
            rows += [(number, thread) for thread in self.spawned_at(number)]
        return rows
