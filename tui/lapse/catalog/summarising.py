"""Reads and judges one session, and boils it down to a summary."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from lapse.catalog.cache import Filed
from lapse.catalog.finding import Session, stamp_of
from lapse.catalog.foreign import is_foreign
from lapse.catalog.summary import RuleTally, Subagent, Summary, resume_command
from lapse.diagnosis.diagnose import diagnose
from lapse.diagnosis.result import Diagnosis, RuleReport
from lapse.diagnosis.sentences import answer
from lapse.errors import LapseError
from lapse.printable import one_line, printable
from lapse.rules.judges import text_judge
from lapse.rules.ledger.finding import find_ledger, ledger_places
from lapse.rules.rule import Ledger
from lapse.rules.states import LOST
from lapse.transcript.actions import Command, Edit
from lapse.transcript.captions import short_path
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.storage import STORAGES
from lapse.transcript.formats.storage.base import Identity
from lapse.transcript.loading import load
from lapse.transcript.model import Transcript
from lapse.transcript.shell import effects_of, may_write
from lapse.units import parse_time, peaks

_CURVE_POINTS = 32
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")
_TITLE_CHARACTERS = 120
_PROMPT_CHARACTERS = 400
_LATEST_SECONDS = 10**10


def summarise(session: Session, ledger: Path | None) -> Filed:
    try:
        transcript = load(session.path)
    except LapseError as error:
        if error.__cause__:
            raise  # A disk or a database refused, which may pass, and so is not for the cache.
        reason = one_line(f"line {error.line}: {error.cause}" if error.line else error.cause)
        failed = Summary(
            session.path, agent=session.agent, unreadable=reason, foreign=is_foreign(session.path)
        )
        return Filed(failed, session.stamp, {})
    others = {thread.file for thread in transcript.threads} - set(session.files) if session.files else set()
    places = [ledger.absolute()] if ledger else ledger_places(session.path, transcript.project)
    depends_on = {_name(path): stamp_of(path) for path in (*map(str, places), *others)}
    return Filed(_judged(transcript, ledger), session.stamp, depends_on)


def _name(path: str) -> bytes:
    """A project's path comes from the log, and may be no name that this system can spell."""
    try:
        return os.fsencode(path)
    except UnicodeError:
        return b""


def _judged(transcript: Transcript, ledger: Path | None) -> Summary:
    judge = text_judge()
    try:
        rules = find_ledger(transcript.path, transcript.project, ledger)
        return _summary(diagnose(transcript, rules, judge))
    except LapseError as error:
        summary = _summary(diagnose(transcript, Ledger(), judge))
        return replace(summary, answer=one_line(f"No rules are followed: {error}"), ledger_fault=True)


def _summary(diagnosis: Diagnosis) -> Summary:
    transcript, told = diagnosis.transcript, answer(diagnosis)
    main, storage = transcript.main, STORAGES.get(transcript.format)
    identity = storage.identity(transcript) if storage else Identity(transcript.session_id)
    entries = [entry for _, entry in main.entries()]
    prompts = [entry for entry in entries if entry.is_human]
    prompts = [entry for entry in prompts if not _BARE_COMMAND.fullmatch(entry.words)] or prompts
    first, last = (prompts[0].words, prompts[-1].words) if prompts else ("", "")
    summaries = [entry for entry in entries if entry.kind is Kind.SUMMARY]
    roots = [entry for entry in entries if entry.kind in (Kind.PROMPT, Kind.SUMMARY)][:1]
    roots += [entry for entry in summaries if entry not in roots]
    return Summary(
        path=transcript.path,
        format=transcript.format,
        agent=transcript.agent,
        session_id=one_line(identity.session_id),
        parent=one_line(identity.parent),
        title=one_line(main.title or first, _TITLE_CHARACTERS),
        project=printable(transcript.project),
        model=one_line(next((turn.model for turn in reversed(main.turns) if turn.model), "")),
        times=tuple(_seconds(turn.time) for turn in main.turns),
        curve=tuple(peaks([turn.input_tokens for turn in main.turns], min(_CURVE_POINTS, len(main.turns)))),
        compactions=len(main.compactions),
        rules=tuple(map(_tally, diagnosis.rules)),
        findings=len(diagnosis.findings),
        answer=printable(told.text),
        tone=told.tone,
        subagents=tuple(
            Subagent(printable(thread.id), one_line(thread.title, _TITLE_CHARACTERS), len(thread.turns))
            for thread in transcript.threads[1:]
        ),
        edited=_edited(transcript),
        first_prompt=one_line(first, _PROMPT_CHARACTERS),
        last_prompt=one_line(last, _PROMPT_CHARACTERS),
        resume=resume_command(transcript),
        roots=tuple(one_line(storage.copied_id(e)) for e in roots) if storage and storage.copied_id else (),
    )


def _tally(report: RuleReport) -> RuleTally:
    losses = 0
    for timeline in report.timelines.values():
        is_lost = [False, *(standing.state in LOST for standing in timeline.standings)]
        losses += sum(now and not before for before, now in pairwise(is_lost))
    return RuleTally(printable(report.rule.id), losses, len(report.violations))


def _seconds(time: str) -> int:
    try:
        seconds = int(parse_time(time).timestamp()) if time else 0
    except LapseError:
        return 0
    return seconds if 0 < seconds < _LATEST_SECONDS else 0


def _edited(transcript: Transcript) -> dict[str, list[int]]:
    turns_by_file: defaultdict[str, set[int]] = defaultdict(set)
    for thread in transcript.threads:
        started_at = 0 if thread is transcript.main else transcript.turn_within(transcript.main, thread) or 1
        for turn in thread.turns:
            for path in (path for entry in turn.entries for path in _changed_by(entry)):
                name = short_path(path, transcript.project).replace("\\", "/").removeprefix("./")
                turns_by_file[printable(name)].add(started_at or turn.number)
    return {name: sorted(turns) for name, turns in turns_by_file.items()}


def _changed_by(entry: Entry) -> Iterator[str]:
    if entry.kind is not Kind.CALL or (entry.result and entry.result.refused):
        return
    for action in entry.actions:
        if isinstance(action, Command) and may_write(action):
            edits = (effect for effect in effects_of(action).actions if isinstance(effect, Edit))
            yield from (path for edit in edits for path in edit.paths)
        elif isinstance(action, Edit) and not (entry.result and entry.result.failed):
            yield from action.paths
