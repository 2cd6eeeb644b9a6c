"""What a report is about: one thread, its incident if it has one, and the searches made on that."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.result import Diagnosis, RuleReport, Violation
from lapse.diagnosis.why.explaining import Explainer, Explanation
from lapse.errors import LapseError
from lapse.export.report.results import SearchResult
from lapse.rules.states import Cause
from lapse.transcript.model import Thread


class Subject(Struct, frozen=True, eq=False):
    diagnosis: Diagnosis
    thread: Thread
    violation: Violation | None
    results: Sequence[SearchResult] = ()
    story: Explanation | None = None
    """That of the action which the user marked, if the report is about that."""

    @property
    def turn(self) -> int:
        """The incident's, or 0 if there is none."""
        if self.story:
            return self.story.actions[0].turn
        return self.violation.turn if self.violation else 0

    @property
    def broken(self) -> RuleReport | None:
        rule = self.violation.rule if self.violation else None
        return next((report for report in self.diagnosis.rules if report.rule is rule), None)

    def covers(self, result: SearchResult) -> bool:
        """Says whether the search was made on this incident. With no violation, any turn will do."""
        if result.session not in ("", self.diagnosis.transcript.session_id):
            return False
        if self.story:
            return result.turn == self.turn and result.thread in ("", self.thread.id)
        if self.violation:
            return _is_about(result, self.violation)
        followed = any(report.rule.id == result.rule for report in self.diagnosis.rules)
        is_in_thread = result.thread in ("", self.thread.id) and 0 < result.turn <= len(self.thread.turns)
        return followed and is_in_thread

    def with_results(self, results: Sequence[SearchResult]) -> "Subject":
        """Returns the subject with these results. Raises if one is about something else."""
        for result in results:
            if result.session not in ("", self.diagnosis.transcript.session_id):
                raise LapseError("was measured on another session", result.source)
            if not self.covers(result):
                ours = self.violation
                incident = f"{ours.rule.id} at turn {ours.turn} of {ours.thread.id}" if ours else ""
                if self.story:
                    incident = f"the one marked at turn {self.turn}"
                advice = f"and this report's incident is {incident}"
                if not incident:
                    advice = "which no rule covers; mark that action first, with `lapse why --mark`"
                raise LapseError(f"is about {result.rule} at turn {result.turn}, {advice}", result.source)
        return replace(self, results=results)


def subject_of(diagnosis: Diagnosis, thread: Thread, searched: Sequence[SearchResult] = ()) -> Subject:
    """Picks the marked action, or a violation: one that was searched, a chosen subagent's, or the first."""
    diagnosis = diagnosis.accepted()
    violations = [*diagnosis.violations, *diagnosis.early_actions]
    candidates = [v for result in searched for v in violations if _is_about(result, v)]
    mark = diagnosis.mark
    if mark and all(mark.is_of(v.thread.id, v.entry.line) for v in candidates[:1]):
        story = Explainer(diagnosis.transcript, diagnosis.findings).about_mark(mark)
        broken = next((v for v in violations if v.entry is story.actions[0].entry), None)
        return Subject(diagnosis, story.actions[0].thread, broken, story=story)
    if thread.parent:
        own = (violation for violation in diagnosis.violations if violation.thread is thread)
        candidates += sorted(own, key=lambda violation: violation.cause is Cause.UNSTATED)
    violation = candidates[0] if candidates else diagnosis.incident
    # A rule that was lost matters more than an action that broke nothing.
    if violation and violation.is_early and not candidates and any(r.lost for r in diagnosis.rules):
        violation = None
    return Subject(diagnosis, violation.thread if violation else thread, violation)


def _is_about(result: SearchResult, violation: Violation) -> bool:
    same_place = result.turn == violation.turn and result.thread in ("", violation.thread.id)
    return same_place and result.rule == violation.rule.id
