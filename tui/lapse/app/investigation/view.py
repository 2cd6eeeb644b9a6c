"""What the screen shows: one thread of a diagnosis, indexed by turn."""

from collections import defaultdict
from functools import cached_property

from lapse.diagnosis.growth import Filling, chart_ceiling, filling_of
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.rules.states import State
from lapse.rules.timeline import Timeline
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN, Compaction, Thread

Row = tuple[int, Compaction | Entry | Thread | None]


class View:
    """Built in a worker and never changed, so that no index is computed while the user waits."""

    def __init__(self, diagnosis: Diagnosis, thread_id: str = MAIN) -> None:
        self.diagnosis, self.transcript = diagnosis, diagnosis.transcript
        self.thread = next((t for t in self.transcript.threads if t.id == thread_id), self.transcript.main)
        self.last_turn = len(self.thread.turns)
        self.tokens = [turn.input_tokens for turn in self.thread.turns]
        self.ceiling = chart_ceiling(self.thread)
        self.rules: list[tuple[RuleReport, Timeline]] = [
            (report, report.timelines.get(self.thread.id, Timeline())) for report in diagnosis.rules
        ]
        self.violations: dict[int, list[Violation]] = defaultdict(list)
        for violation in diagnosis.violations:
            if violation.thread is self.thread:
                self.violations[violation.turn].append(violation)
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
        flagged = (*self.violations, *self.compactions, *self.losses, *self.findings, *self.loops)
        self.flags = sorted({self.clamp(turn) for turn in flagged})
        self.outline = self._outline()

    @property
    def judged(self) -> bool:
        return bool(self.diagnosis.judge)

    @cached_property
    def filling(self) -> Filling:
        return filling_of(self.thread, self.transcript.project)

    def violation_for(self, turn: int) -> Violation | None:
        """The one at this turn, or else the incident."""
        here = self.violations.get(turn)
        return here[0] if here else self.diagnosis.incident

    def spawned_at(self, turn: int) -> list[Thread]:
        calls = self.thread.turns[turn - 1].entries if self.subagents and 1 <= turn <= self.last_turn else []
        ids = dict.fromkeys(
            entry.call_id for entry in calls if entry.call_id in self.subagents and entry.call_id
        )
        return [self.subagents[call_id] for call_id in ids]

    def clamp(self, turn: int) -> int:
        return max(1, min(turn, self.last_turn))

    def _outline(self) -> list[Row]:
        """Each turn (None), after the compactions and prompts that precede it, and before its subagents."""
        rows: list[Row] = []
        for number in range(1, self.last_turn + 2):
            rows += [(number, compaction) for compaction in self.compactions.get(number, ())]
            rows += [(number, entry) for entry in self.thread.new_at(number) if entry.is_human][-3:]
            rows += [(number, None)] if number <= self.last_turn else []
            rows += [(number, thread) for thread in self.spawned_at(number)]
        return rows
