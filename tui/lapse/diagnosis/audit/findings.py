"""Turns the faults of each context, and the damage that the reader met, into findings with their turns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from lapse.diagnosis.audit.checks import Fault, faults_in
from lapse.diagnosis.audit.codes import REMEDIES, Code
from lapse.diagnosis.audit.fragments import cut_off_entries
from lapse.diagnosis.result import Finding
from lapse.transcript.context import Context
from lapse.transcript.model import Damage, Loss, Thread, Transcript
from lapse.units import counted, short_count

_HEALED = "a resume starts at a later summary, and so would lose nothing"


def audit(transcript: Transcript) -> list[Finding]:
    """Every thread's findings, in order of file and line."""
    findings = [_of_damage(damage, transcript) for damage in transcript.damage]
    for thread in transcript.threads:
        findings += _of_contexts(thread)
    main = transcript.main.file
    return sorted(findings, key=lambda finding: (finding.file != main, finding.file, finding.line))


def _of_contexts(thread: Thread) -> list[Finding]:
    found: dict[object, Finding] = {}
    for (code, entry, _, message), turns in _faults(thread):
        # A result that was cleared is another entry in the same place, and no new finding.
        key = (code, entry.place, entry.part)
        if key not in found:
            file = entry.file or thread.file
            found[key] = Finding(code, file, entry.line, message, REMEDIES[code], thread.id, turns, entry)
        elif turns:
            found[key] = replace(found[key], turns=range(found[key].turns.start, turns.stop))
    return list(found.values())


def _faults(thread: Thread) -> Iterator[tuple[Fault, range]]:
    """Each fault with the turns that received it, once for each stretch that it is in."""
    cut_off = cut_off_entries(thread)
    for first_turn, contexts in _stretches(thread):
        stop = min(first_turn + len(contexts), len(thread.turns) + 1)
        for fault in faults_in(contexts[-1].without_preamble(), cut_off):
            unaffected = bisect_right(contexts, fault.position, key=lambda context: context.length)
            yield fault, range(first_turn + unaffected, stop)
    if thread.refused:
        after = _turn_after(thread.refused.line, thread)
        yield from ((fault, range(after, after)) for fault in faults_in(thread.refused.history, cut_off))


def _turn_after(line: int, thread: Thread) -> int:
    return bisect_left(thread.turns, line, key=lambda turn: turn.line) + 1


def _stretches(thread: Thread) -> Iterator[tuple[int, list[Context]]]:
    """Runs of contexts that only grow, each with its first turn. The last of a run has all its faults."""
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
    summaries = (c for c in thread.compactions if c.kind is Loss.SUMMARY and c.line > damage.line)
    summary = next(summaries, None)
    message, stop = damage.message, after
    if damage.cuts_history:
        message += f"; {_HEALED if summary else _lost_on_resume(thread, after, damage.line)}"
    if damage.hides_record or damage.code in (Code.BROKEN_CHAIN, Code.MISSING_HISTORY):
        stop = summary.turn if summary else len(thread.turns) + 1
    remedy = REMEDIES[damage.code]
    return Finding(damage.code, damage.file, damage.line, message, remedy, thread.id, range(after, stop))


def _lost_on_resume(thread: Thread, after: int, line: int) -> str:
    """A resume follows the links back from the end of the file, and stops where one is missing."""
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
