"""Puts a transcript and a ledger together: each rule's timelines, its violations, and their causes."""

from collections.abc import Callable, Sequence

from lapse.diagnosis.audit import audit
from lapse.diagnosis.caps import recommend
from lapse.diagnosis.causes import BURIED_TOKENS, cause_of
from lapse.diagnosis.loops import find_loops
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.rules.conduct import Offence, conduct
from lapse.rules.judges.base import Judge
from lapse.rules.rule import Ledger, Rule
from lapse.rules.states import State
from lapse.rules.timeline import Standing, Timeline
from lapse.rules.tracing import Verdicts, trace
from lapse.transcript.entry import Entry
from lapse.transcript.model import Thread, Transcript

Timelines = dict[str, dict[str, Timeline]]
"""By rule id, and then by thread id."""


def diagnose(
    transcript: Transcript,
    ledger: Ledger,
    judge: Judge,
    on_progress: Callable[[float], None] | None = None,
    *,
    suggest: bool = False,
    buried: int = BURIED_TOKENS,
) -> Diagnosis:
    """`on_progress` gets the share that is done, and may raise to stop the work."""
    suggested = _suggested_rules(transcript, ledger) if suggest else []
    rules = [*ledger.rules, *suggested]
    timelines = _timelines(transcript, Verdicts(rules, judge), on_progress or (lambda _: None))
    findings = tuple(audit(transcript))
    violations, unread = _violations(transcript, rules, timelines, findings, buried)
    reports = tuple(
        RuleReport(
            rule,
            timelines[rule.id],
            tuple(violation for violation in violations if violation.rule is rule),
            suggested=rule in suggested,
            unreceived=() if rule in suggested else _unreceived(transcript, timelines[rule.id]),
        )
        for rule in rules
    )
    loops = tuple(loop for thread in transcript.threads for loop in find_loops(thread, transcript.project))
    caps = {thread.id: recommend(thread) for thread in transcript.threads}
    return Diagnosis(transcript, ledger, judge.name, reports, findings, tuple(unread), loops, caps)


def _suggested_rules(transcript: Transcript, ledger: Ledger) -> list[Rule]:
    from lapse.rules.suggest import suggest

    taken = {rule.id for rule in ledger.rules} | {rule.text.casefold() for rule in ledger.rules}
    goal_last = sorted(suggest(transcript), key=lambda suggestion: suggestion.is_goal)
    return [s.rule for s in goal_last if taken.isdisjoint((s.rule.id, s.rule.text.casefold()))]


def _timelines(transcript: Transcript, verdicts: Verdicts, on_progress: Callable[[float], None]) -> Timelines:
    timelines: Timelines = {rule.id: {} for rule in verdicts.rules}
    total, done = sum(len(thread.turns) for thread in transcript.threads), 0

    def on_turn(turn: int) -> None:
        on_progress((done + turn) / total)

    for thread in transcript.threads if verdicts.rules else ():
        above = {
            rule: at for rule, known in timelines.items() if (at := _at_spawn(transcript, thread, known))
        }
        torn = [fault.line for fault in transcript.damage if fault.hides_record and fault.file == thread.file]
        for rule, timeline in zip(verdicts.rules, trace(thread, verdicts, above, torn, on_turn), strict=True):
            timelines[rule.id][thread.id] = timeline
        done += len(thread.turns)
    return timelines


def _at_spawn(transcript: Transcript, thread: Thread, by_thread: dict[str, Timeline]) -> Standing | None:
    """How a rule stood in a subagent's parent, at the turn that started it."""
    if thread.parent in by_thread and (turn := transcript.spawning_turn(thread)):
        return by_thread[thread.parent].at(turn)
    return None


def _unreceived(transcript: Transcript, by_thread: dict[str, Timeline]) -> tuple[Thread, ...]:
    def stood_above(thread: Thread) -> bool:
        above = _at_spawn(transcript, thread, by_thread)
        return above is not None and above.state not in (State.UNSTATED, State.LIFTED, State.UNKNOWN)

    never_told = (
        t for t in transcript.threads[1:] if by_thread[t.id].changes == [Standing(1, State.UNSTATED)]
    )
    return tuple(filter(stood_above, never_told))


def _violations(
    transcript: Transcript,
    rules: Sequence[Rule],
    timelines: Timelines,
    findings: Sequence[Finding],
    buried: int,
) -> tuple[list[Violation], list[Entry]]:
    """With them, the calls whose commands could not be read."""
    checked = [rule for rule in rules if rule.checked]
    violations: list[Violation] = []
    unread: list[Entry] = []
    for thread in transcript.threads if checked else ():
        parent = next((other for other in transcript.threads if other.id == thread.parent), None)
        found = conduct(thread, checked, transcript.project, parent)
        damage = [finding for finding in findings if finding.thread == thread.id]
        # A forked subagent's file repeats its parent's turns.
        inherited = {(v.entry.call_id, v.entry.digest) for v in violations if v.thread.id == thread.parent}
        for offence in found.offences:
            timeline, entry = timelines[offence.breach.rule.id][thread.id], offence.entry
            if (entry.call_id, entry.digest) not in inherited and timeline.at(
                entry.turn
            ).state is not State.LIFTED:
                violations.append(_violation(thread, offence, timeline, damage, buried))
        unread += found.unread
    return violations, unread


def _violation(
    thread: Thread, offence: Offence, timeline: Timeline, damage: Sequence[Finding], buried: int
) -> Violation:
    turn, breach = offence.entry.turn, offence.breach
    cause, distance = cause_of(thread.turn(turn), timeline.at(turn), damage, buried)
    return Violation(
        rule=breach.rule,
        thread=thread,
        turn=turn,
        entry=offence.entry,
        path=breach.path,
        evidence=breach.evidence,
        blocked=offence.blocked,
        cause=cause,
        standing=timeline.since(turn),
        distance=distance,
    )
