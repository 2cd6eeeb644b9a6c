"""What a report is about: one thread, its incident if it has one, and the searches made on that."""

from collections.abc import Sequence

from msgspec import Struct

from lapse.diagnosis.result import Diagnosis, RuleReport, Violation
from lapse.errors import LapseError
from lapse.export.report.results import Result
from lapse.rules.states import Cause
from lapse.transcript.model import Thread


class Subject(Struct, frozen=True, eq=False):
    diagnosis: Diagnosis
    thread: Thread
    violation: Violation | None
    results: Sequence[Result] = ()

    @property
    def broken(self) -> RuleReport | None:
        return next((report for report in self.diagnosis.rules if self.violation in report.violations), None)

    def covers(self, result: Result) -> bool:
        """Whether the search was made on this incident. With no violation, any turn of the thread will do."""
        if result.session not in ("", self.diagnosis.transcript.session_id):
            return False
        if self.violation:
            return _is_about(result, self.violation)
        followed = any(report.rule.id == result.rule for report in self.diagnosis.rules)
        return (
            followed and result.thread in ("", self.thread.id) and 0 < result.turn <= len(self.thread.turns)
        )

    def with_results(self, results: Sequence[Result]) -> "Subject":
        for result in results:
            if result.session not in ("", self.diagnosis.transcript.session_id):
                raise LapseError("was measured on another session", result.source)
            if not self.covers(result):
                ours = self.violation
                incident = f"{ours.rule.id} at turn {ours.turn} of {ours.thread.id}" if ours else "not that"
                raise LapseError(
                    f"is about {result.rule} at turn {result.turn}, and this report's incident is {incident}",
                    result.source,
                )
        return Subject(self.diagnosis, self.thread, self.violation, results)


def subject_of(diagnosis: Diagnosis, thread: Thread, searched: Sequence[Result] = ()) -> Subject:
    """The first violation that was searched, or else a chosen subagent's own, or else the diagnosis's."""
    violations = diagnosis.violations
    candidates = [v for result in searched for v in violations if _is_about(result, v)]
    if thread.parent:
        own = (violation for violation in violations if violation.thread is thread)
        candidates += sorted(own, key=lambda violation: violation.cause is Cause.UNSTATED)
    violation = candidates[0] if candidates else diagnosis.incident
    return Subject(diagnosis, violation.thread if violation else thread, violation)


def _is_about(result: Result, violation: Violation) -> bool:
    same_place = result.turn == violation.turn and result.thread in ("", violation.thread.id)
    return same_place and result.rule == violation.rule.id
