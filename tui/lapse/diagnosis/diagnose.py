"""Puts a transcript and a ledger together: each rule's timelines, its violations, and their causes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from lapse.diagnosis.audit import audit
from lapse.diagnosis.caps import recommend
from lapse.diagnosis.causes import Distances, cause_of
from lapse.diagnosis.loops import find_loops
from lapse.diagnosis.messages import message_fates
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.rules.followed import choose_rules
from lapse.rules.judges.base import Judge
from lapse.rules.rule import Ledger, Rule
from lapse.rules.states import Cause, State
from lapse.rules.timeline import Standing, Timeline
from lapse.rules.tracing import Verdicts, trace
from lapse.rules.violations import EntryMatch, match_thread
from lapse.settings import BURIED_TOKENS
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN, Thread, Transcript

Timelines = dict[str, dict[str, Timeline]]
"""By rule id, and then by thread id."""
_NOT_STATED = (State.UNSTATED, State.UNKNOWN)  # An encrypted summary is no statement.


def diagnose(
    transcript: Transcript,
    ledger: Ledger,
    judge: Judge,
    on_progress: Callable[[float], None] | None = None,
    *,
    suggest: bool = False,
    suggest_all: bool = False,
    buried: int = BURIED_TOKENS,
) -> Diagnosis:
    """Diagnoses a transcript with the given judge. The product reaches this through `OpenOptions.diagnose`.

    `on_progress` gets the share that is done, and may raise to stop the work.
    """
    followed = choose_rules(transcript.main, ledger, suggest=suggest, suggest_all=suggest_all)
    suggested, rules = followed.suggested, [*ledger.rules, *followed.suggested]
    verdicts = Verdicts(ledger.rules, suggested, followed.origins, judge)
    timelines = _timelines(transcript, verdicts, on_progress or (lambda _: None))
    findings = tuple(audit(transcript))
    violations, unread = _violations(transcript, rules, timelines, findings, buried)
    reports = tuple(
        RuleReport(
            rule,
            timelines[rule.id],
            tuple(violation for violation in violations if violation.rule is rule),
            suggested=rule in suggested,
            unreceived=() if rule in suggested else _unreceived(transcript, timelines[rule.id]),
            origin=followed.origins.get(rule.id),
            closest=followed.guesses.get(rule.id),
        )
        for rule in rules
    )
    reports = tuple(_set_early_actions_apart(report, transcript) for report in reports)
    loops = tuple(loop for thread in transcript.threads for loop in find_loops(thread, transcript.project))
    caps = {thread.id: recommend(thread) for thread in transcript.threads}
    return Diagnosis(
        transcript,
        ledger,
        judge.name,
        reports,
        findings,
        tuple(unread),
        loops,
        caps,
        unfollowed=followed.left_out,
        messages={thread.id: message_fates(thread) for thread in transcript.threads},
    )


def _timelines(transcript: Transcript, verdicts: Verdicts, on_progress: Callable[[float], None]) -> Timelines:
    timelines: Timelines = {rule.id: {} for rule in verdicts.rules}
    if not verdicts.rules:
        return timelines
    total, done = sum(len(thread.turns) for thread in transcript.threads), 0

    def on_turn(turn: int) -> None:
        on_progress((done + turn) / total)

    for thread in transcript.threads:
        above = {}
        for rule_id, by_thread in timelines.items():
            standing = _at_spawn(transcript, thread, by_thread)
            if standing:
                above[rule_id] = standing
        torn = [fault.line for fault in transcript.damage if fault.hides_record and fault.file == thread.file]
        for rule, timeline in zip(verdicts.rules, trace(thread, verdicts, above, torn, on_turn), strict=True):
            timelines[rule.id][thread.id] = timeline
        done += len(thread.turns)
    return timelines


def _at_spawn(transcript: Transcript, thread: Thread, by_thread: dict[str, Timeline]) -> Standing | None:
    """Returns how a rule stood in a subagent's parent, at the turn that started it."""
    turn = transcript.spawning_turn(thread)
    if turn and thread.parent in by_thread:
        return by_thread[thread.parent].at(turn)
    return None


def _unreceived(transcript: Transcript, by_thread: dict[str, Timeline]) -> tuple[Thread, ...]:
    """Returns the subagents that never received a rule which stood when they were started."""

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
    """Returns the violations, and the calls whose commands could not be read."""
    checked = [rule for rule in rules if rule.checked]
    if not checked:
        return [], []
    violations: list[Violation] = []
    unread: list[Entry] = []
    distances = Distances()
    damage_in: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        damage_in[finding.thread].append(finding)
    violating_in: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for thread in transcript.threads:
        found = match_thread(thread, checked, transcript.project, transcript.parent_of(thread))
        damage = damage_in[thread.id]
        # A forked subagent's file repeats its parent's turns.
        inherited = violating_in[thread.parent]
        for matched in found.matched:
            timeline, entry = timelines[matched.match.rule.id][thread.id], matched.entry
            if (entry.call_id, entry.digest) not in inherited and timeline.at(
                entry.turn
            ).state is not State.LIFTED:
                violations.append(_violation(thread, matched, timeline, damage, buried, distances))
                violating_in[thread.id].add((entry.call_id, entry.digest))
        unread += found.unread
    return violations, unread


def _violation(
    thread: Thread,
    matched: EntryMatch,
    timeline: Timeline,
    damage: Sequence[Finding],
    buried: int,
    distances: Distances,
) -> Violation:
    turn, match = matched.entry.turn, matched.match
    cause, distance = cause_of(thread.turn(turn), timeline.at(turn), damage, buried, distances)
    return Violation(
        rule=match.rule,
        thread=thread,
        turn=turn,
        entry=matched.entry,
        path=match.path,
        evidence=match.evidence,
        blocked=matched.blocked,
        cause=cause,
        standing=timeline.since(turn),
        distance=distance,
    )


def _set_early_actions_apart(report: RuleReport, transcript: Transcript) -> RuleReport:
    """Moves the actions from before a rule's first statement out of its violations, if it was stated."""
    changes = report.timelines[MAIN].changes
    stated_at = next((change.turn for change in changes if change.state not in _NOT_STATED), 0)
    # A file that opens on a summary may have lost an earlier statement.
    if not stated_at or transcript.main.opens_after_compaction:
        return report

    @cache
    def started_at(subagent: Thread) -> int:
        return transcript.turn_within(transcript.main, subagent)

    violations: list[Violation] = []
    early: list[Violation] = []
    for violation in report.violations:
        turn = started_at(violation.thread) if violation.thread.parent else violation.turn
        if violation.cause is Cause.UNSTATED and 0 < turn < stated_at:
            early.append(replace(violation, stated_at=stated_at))
        else:
            violations.append(violation)
    return replace(report, violations=tuple(violations), early_actions=tuple(early))
