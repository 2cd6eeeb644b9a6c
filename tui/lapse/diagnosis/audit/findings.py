"""Turns the faults of each context, and the damage that the reader met, into findings with their turns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from lapse.diagnosis.audit.checks import Fault, cut_off_entries, faults_in
from lapse.diagnosis.audit.codes import REMEDIES, impact_of
from lapse.diagnosis.audit.provider_error import refusal_finding
from lapse.diagnosis.audit.refusals import faults_as_sent, unaccepted_faults
from lapse.diagnosis.result import Finding, Impact
from lapse.transcript.context import Context
from lapse.transcript.entry import Kind
from lapse.transcript.model import AuditCode, CompactionKind, Damage, Thread, Transcript
from lapse.units import counted, short_count


def audit(transcript: Transcript) -> list[Finding]:
    """Returns every thread's findings, in order of file and line."""
    findings = [_of_damage(damage, transcript) for damage in transcript.damage]
    for thread in transcript.threads:
        findings += _with_refusal(_of_contexts(thread), refusal_finding(thread))
    main = transcript.main.file
    return sorted(findings, key=lambda finding: (finding.file != main, finding.file, finding.line))


def _with_refusal(findings: list[Finding], refusal: Finding | None) -> list[Finding]:
    """Adds the finding for the log's own error. It takes the place of one that says less of the same."""
    if refusal is None:
        return findings
    same = next((f for f in findings if (f.code, f.entry) == (refusal.code, refusal.entry)), None)
    if same is None:
        return [*findings, refusal]
    return [*(finding for finding in findings if finding is not same), replace(refusal, turns=same.turns)]


def _of_contexts(thread: Thread) -> list[Finding]:
    found: dict[object, Finding] = {}
    for fault, turns in _faults(thread):
        code, entry, _, message = fault
        # A result that was cleared is another entry in the same place, and no new finding.
        key = (code, entry.place, entry.part)
        if key not in found:
            file, impact = entry.file or thread.file, impact_of(fault, turns)
            found[key] = Finding(
                code, file, entry.line, message, REMEDIES[code], thread.id, turns, entry, impact
            )
        elif turns:
            found[key] = replace(found[key], turns=range(found[key].turns.start, turns.stop))
    return list(found.values())


def _faults(thread: Thread) -> Iterator[tuple[Fault, range]]:
    """Yields each fault with the turns that received it, once for each stretch that it is in."""
    cut_off = cut_off_entries(thread)
    for first_turn, contexts in _stretches(thread):
        stop = min(first_turn + len(contexts), len(thread.turns) + 1)
        for fault in faults_in(contexts[-1].without_preamble(), cut_off):
            unaffected = bisect_right(contexts, fault.position, key=lambda context: context.length)
            yield fault, range(first_turn + unaffected, stop)
    after = len(thread.turns) + 1
    yield from ((fault, range(after, after)) for fault in unaccepted_faults(thread))
    if thread.refused:
        after, history = _turn_after(thread.refused.line, thread), thread.refused.history
        accepted = set(thread.context_at(after - 1))
        new = (f for f in faults_as_sent(history) if f.entry not in accepted or f.entry.kind is Kind.CALL)
        for fault in (*faults_in(history, cut_off), *new):
            yield fault, range(after, after)


def _turn_after(line: int, thread: Thread) -> int:
    return bisect_left(thread.turns, line, key=lambda turn: turn.line) + 1


def _stretches(thread: Thread) -> Iterator[tuple[int, list[Context]]]:
    """Yields runs of contexts that only grow, each with its first turn. A run's last has all its faults."""
    contexts = [*(turn.context for turn in thread.turns), thread.final_context]
    start = 0
    for end in range(1, len(contexts)):
        earlier, later = contexts[end - 1], contexts[end]
        shared = (
            earlier.history is later.history or earlier.without_preamble() == later.history[: earlier.length]
        )
        if not shared or later.length < earlier.length:
            yield start + 1, contexts[start:end]
            start = end
    yield start + 1, contexts[start:]


def _of_damage(damage: Damage, transcript: Transcript) -> Finding:
    thread = next((thread for thread in transcript.threads if thread.file == damage.file), transcript.main)
    after = _turn_after(damage.line, thread)
    summaries = (c for c in thread.compactions if c.kind is CompactionKind.SUMMARY and c.line > damage.line)
    summary = next(summaries, None)
    message, stop, impact = damage.message, after, Impact.CONTEXT
    if damage.cuts_history and summary:
        message += "; a resume starts at a later summary, and so would lose nothing"
        impact = Impact.MINOR
    elif damage.cuts_history:
        message += f"; {_lost_on_resume(thread, after, damage.line)}"
        impact = Impact.RESUME
    elif damage.code is AuditCode.ZERO_BYTES:
        impact = Impact.RESUME
    if damage.hides_record or damage.code in (AuditCode.BROKEN_CHAIN, AuditCode.MISSING_HISTORY):
        stop = summary.turn if summary else len(thread.turns) + 1
    remedy, turns = REMEDIES[damage.code], range(after, stop)
    return Finding(damage.code, damage.file, damage.line, message, remedy, thread.id, turns, impact=impact)


def _lost_on_resume(thread: Thread, after: int, line: int) -> str:
    """Says what a resume would lose: it follows the links back from the end, and stops at a missing one."""
    held = set(thread.context_at(after).without_preamble())
    if after > 1 and any(compaction.line == line for compaction in thread.compactions):
        # The loss has happened, and only the turn before it shows what there was.
        held.update(thread.context_at(after - 1).without_preamble(), thread.turn(after - 1).entries)
    lost = [entry for entry in held if entry.line < line]
    prompts, tokens = sum(entry.is_human for entry in lost), sum(entry.tokens for entry in lost)
    return (
        f"a resume would lose {counted(len(lost), 'entry', 'entries')} (about {short_count(tokens)} tokens), "
        f"with {prompts:,} of the user's messages"
    )
