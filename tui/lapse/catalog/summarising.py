"""Reads and judges one session, and boils it down to a summary."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from lapse.catalog.finding import Session, stamp_of
from lapse.catalog.foreign import is_foreign
from lapse.catalog.summary import (
    NotedCorrection,
    RuleTally,
    StampedSummary,
    Subagent,
    Summary,
    resume_command,
)
from lapse.catalog.titles import TITLE_CHARACTERS, is_bare_command, title_of
from lapse.catalog.totals import packed
from lapse.diagnosis.answer import answer
from lapse.diagnosis.changes import edits_in
from lapse.diagnosis.cost.spend import charges_in, total
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.result import Diagnosis, Impact, RuleReport
from lapse.diagnosis.why.corrections import Correction, corrections_in
from lapse.errors import LapseError
from lapse.printable import one_line, printable
from lapse.rules.judges import Judging
from lapse.rules.ledger.finding import find_ledger, ledger_places
from lapse.rules.rule import Ledger
from lapse.rules.states import LOST
from lapse.transcript.entry import Kind
from lapse.transcript.model import Thread, Transcript
from lapse.transcript.storage import Identity, storage_of
from lapse.units import peaks, seconds_of

_CURVE_POINTS = 32
_PROMPT_CHARACTERS = 400


def summarise(session: Session, options: OpenOptions) -> StampedSummary:
    notices: list[str] = []
    options = replace(options, path=session.path, judging=replace(options.judging, on_notice=notices.append))
    try:
        transcript = options.load()
    except LapseError as error:
        if error.__cause__:
            raise  # A disk or a database refused, which may pass, and so is not for the cache.
        return StampedSummary(_unreadable(session, error), session.stamp)
    depends_on = {_encoded(path): stamp_of(path) for path in _other_files(session, transcript, options)}
    return StampedSummary(_judged(transcript, options), session.stamp, depends_on, tuple(notices))


def _unreadable(session: Session, error: LapseError) -> Summary:
    reason = error.cause
    if error.line:
        reason = f"line {error.line}: {reason}"
    return Summary(
        session.path, agent=session.agent, unreadable=one_line(reason), foreign=is_foreign(session.path)
    )


def _other_files(session: Session, transcript: Transcript, options: OpenOptions) -> Iterator[str]:
    """Yields the files that the summary rests on, and that the session's own stamp does not cover."""
    if options.ledger:
        yield str(options.ledger.absolute())
    else:
        yield from map(str, ledger_places(session.path, transcript.project))
    if session.files:
        yield from {thread.file for thread in transcript.threads} - set(session.files)


def _encoded(path: str) -> bytes:
    """Encodes a path. A project's comes from the log, and may be no name that this system can spell."""
    try:
        return os.fsencode(path)
    except UnicodeError:
        return b""


def _judged(transcript: Transcript, options: OpenOptions) -> Summary:
    try:
        # Never the current folder's ledger: it would be held against every project that is gone.
        ledger = find_ledger(transcript.path, transcript.project, options.ledger)
        return _summary(options.diagnose(transcript, ledger=ledger))
    except LapseError as error:
        reason = one_line(f"No rules are followed: {error}")
        if not options.judging.is_text_alone:  # The judge may be what failed, and that may pass.
            options.judging.on_notice(reason)
        without_rules = OpenOptions(judging=Judging("text")).diagnose(transcript, ledger=Ledger())
        return replace(_summary(without_rules), answer=reason, tone="unclear", ledger_fault=True)


def _summary(diagnosis: Diagnosis) -> Summary:
    transcript, told = diagnosis.transcript, answer(diagnosis)
    main, storage = transcript.main, storage_of(transcript.format)
    identity = storage.identity(transcript) if storage else Identity(transcript.session_id)
    entries = [entry for _, entry in main.entries()]
    prompts = [entry for entry in entries if entry.is_human]
    prompts = [entry for entry in prompts if not is_bare_command(entry.words)] or prompts
    first = last = ""
    if prompts:
        first, last = prompts[0].words, prompts[-1].words
    summaries = [entry for entry in entries if entry.kind is Kind.SUMMARY]
    roots = [entry for entry in entries if entry.kind in (Kind.PROMPT, Kind.SUMMARY)][:1]
    roots += [entry for entry in summaries if entry not in roots]
    charges = [charge for of_thread in charges_in(transcript.threads).values() for charge in of_thread]
    return Summary(
        path=transcript.path,
        format=transcript.format,
        agent=transcript.agent,
        session_id=one_line(identity.session_id),
        parent=one_line(identity.parent),
        title=title_of(main),
        project=printable(transcript.project),
        branch=one_line(storage.branch(transcript)) if storage and storage.branch else "",
        model=one_line(next((turn.model for turn in reversed(main.turns) if turn.model), "")),
        times=tuple(seconds_of(turn.time) for turn in main.turns),
        curve=tuple(peaks([turn.input_tokens for turn in main.turns], min(_CURVE_POINTS, len(main.turns)))),
        compactions=len(main.compactions),
        rules=tuple(map(_tally, diagnosis.accepted().rules)),
        findings=len(diagnosis.findings),
        resume_findings=sum(finding.impact is Impact.RESUME for finding in diagnosis.findings),
        context_findings=sum(finding.impact is Impact.CONTEXT for finding in diagnosis.findings),
        answer=printable(told.text),
        tone=told.tone,
        subagents=tuple(
            Subagent(printable(thread.id), one_line(thread.title, TITLE_CHARACTERS), len(thread.turns))
            for thread in transcript.threads[1:]
        ),
        corrections=tuple(_noted(correction, main) for correction in corrections_in(main)),
        edited=_edited(transcript),
        first_prompt=one_line(first, _PROMPT_CHARACTERS),
        last_prompt=one_line(last, _PROMPT_CHARACTERS),
        resume=resume_command(transcript),
        lineage=tuple(map(one_line, storage.lineage(transcript))) if storage and storage.lineage else (),
        spend=total(charges),
        charges=packed(charges),
        roots=tuple(one_line(storage.copied_id(e)) for e in roots) if storage and storage.copied_id else (),
    )


def _noted(correction: Correction, main: Thread) -> NotedCorrection:
    time = seconds_of(main.turn(min(correction.turn, len(main.turns))).time)
    text = one_line(correction.text, _PROMPT_CHARACTERS // 2)
    return NotedCorrection(
        text, correction.turn, correction.entry.line, correction.score, correction.is_likely, time
    )


def _tally(report: RuleReport) -> RuleTally:
    losses = 0
    for timeline in report.timelines.values():
        is_lost = [False, *(standing.state in LOST for standing in timeline.standings)]
        losses += sum(now and not before for before, now in pairwise(is_lost))
    return RuleTally(printable(report.rule.id), losses, len(report.violations), len(report.early_actions))


def _edited(transcript: Transcript) -> dict[str, list[int]]:
    turns_by_file: defaultdict[str, set[int]] = defaultdict(set)
    for thread in transcript.threads:
        started_at = 0
        if thread is not transcript.main:
            started_at = transcript.turn_within(transcript.main, thread) or 1
        for turn, edit in edits_in(thread, transcript.project):
            for path in edit.paths:
                turns_by_file[printable(path)].add(started_at or turn.number)
    return {name: sorted(turns) for name, turns in turns_by_file.items()}
