"""Puts a transcript and a ledger together: each rule's timelines, its violations, and their causes."""

from collections.abc import Callable, Iterator

from lapse.diagnosis.causes import cause_of
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.rules.judges.base import Judge
from lapse.rules.matching import Breach, Matcher
from lapse.rules.rule import Ledger
from lapse.rules.states import State
from lapse.rules.timeline import Timeline, Verdicts, trace
from lapse.transcript.actions import Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript

Progress = Callable[[float], None]


def diagnose(
    transcript: Transcript, ledger: Ledger, judge: Judge, on_progress: Progress | None = None
) -> Diagnosis:
    """`on_progress` gets the share that is done, and may raise to stop the work."""
    rules, verdicts = ledger.rules, Verdicts(ledger.rules, judge)
    matcher = Matcher([rule for rule in rules if rule.checked], transcript.project)
    timelines: dict[str, dict[str, Timeline]] = {rule.id: {} for rule in rules}
    violations: dict[str, list[Violation]] = {rule.id: [] for rule in rules}
    total, done = sum(len(thread.turns) for thread in transcript.threads), 0
    inherited: set[tuple[str, int]] = set()

    def on_turn(turn: int) -> None:
        if on_progress:
            on_progress((done + turn) / total)

    for thread in transcript.threads if rules else ():
        for rule, timeline in zip(rules, trace(thread, verdicts, on_turn), strict=True):
            timelines[rule.id][thread.id] = timeline
        found = [
            (call, breach) for call, breach in _breaches(thread, matcher) if _identity(call) not in inherited
        ]
        for call, breach in found:
            violation = _violation(thread, call, breach, timelines[breach.rule.id][thread.id])
            violations[breach.rule.id] += [violation] if violation else []
        # A forked subagent's file repeats its parent's turns.
        inherited.update(_identity(call) for call, _ in found)
        done += len(thread.turns)

    reports = tuple(RuleReport(rule, timelines[rule.id], tuple(violations[rule.id])) for rule in rules)
    findings = tuple(Finding(d.code, d.file, d.line, d.message) for d in transcript.damage)
    return Diagnosis(transcript, ledger, judge.name, reports, findings)


def _identity(call: Entry) -> tuple[str, int]:
    return call.call_id, call.digest


def _breaches(thread: Thread, matcher: Matcher) -> Iterator[tuple[Entry, Breach]]:
    for turn in thread.turns:
        for entry in turn.entries:
            if entry.kind is Kind.CALL:
                for breach in matcher.breaches(entry.actions, entry.name):
                    yield entry, breach


def _violation(thread: Thread, call: Entry, breach: Breach, timeline: Timeline) -> Violation | None:
    standing = timeline.at(call.turn)
    if standing.state is State.LIFTED:
        return None
    cause, distance = cause_of(thread.turn(call.turn), standing)
    return Violation(
        breach.rule, thread, call.turn, call, breach.path, breach.evidence,
        _blocked(call), cause, timeline.since(call.turn), distance,
    )  # fmt: skip


def _blocked(call: Entry) -> bool:
    """A command that fails has still run. Any other tool that fails has done nothing."""
    if call.result is None:
        return False
    ran_command = any(isinstance(action, Command) for action in call.actions)
    return call.result.refused or (call.result.failed and not ran_command)
