"""Exports part of a transcript as chat JSONL, with its ledger, so that it opens with the same verdicts."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.export.redacting import Redaction, redactor_for
from lapse.files import check_free, check_not_transcript, same_file, write_atomically
from lapse.replay.incident import Incident
from lapse.replay.slices import Slice
from lapse.rules.ledger import ledger_yaml
from lapse.rules.ledger.finding import ledger_beside
from lapse.rules.matching import Matcher
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.chat.writer import ChatWriter
from lapse.transcript.model import Compaction, Thread, Turn
from lapse.units import counted

_LEFT_OUT = "(The export leaves out this answer.)"


class Export(Struct, frozen=True):
    path: Path
    ledger: Path | None
    turns: tuple[int, ...]
    """For each turn of the export, its number in the original."""
    sentence: str
    replaced: list[str] = field(default_factory=list)
    """What redaction replaced, a line for each value."""


def parse_turns(text: str, thread: Thread) -> tuple[int, int]:
    """Parses one turn, or `A:B` where either may be left out."""
    bounds = re.fullmatch(r"(\d{0,12}):(\d{0,12})|(\d{1,12})", text.replace(" ", ""))
    if not bounds:
        raise LapseError(f"the turns must be a range such as 38:71, not {text!r}")
    first, last = int(bounds[1] or bounds[3] or 1), int(bounds[2] or bounds[3] or len(thread.turns))
    return thread.turn(first).number, thread.turn(last).number


def check_destination(diagnosis: Diagnosis, out: Path, overwrite: bool) -> None:
    """Raises if an export to this path would be refused, which is worth knowing before paying for runs."""
    if not out.name or os.path.isdir(out):  # noqa: PTH112 (Path raises on a name that is too long)
        raise LapseError("is a folder; name the file to write", out)
    paths = [out, ledger_beside(out)] if diagnosis.ledger.rules else [out]
    for path in paths:
        check_not_transcript(path, diagnosis.transcript.files)
        check_free(path, overwrite)


class Excerpt:
    """An export that is not written yet. It opens with a lead-in to turn `start`.

    A rule is `dropped` or `weakened` only if it was once stated. So the lead-in has the last turn before each
    earlier compaction, cut down to its summaries and to the entries that the verdicts rest on.
    """

    def __init__(self, what: str, diagnosis: Diagnosis, thread: Thread, start: int, redact: bool) -> None:
        diagnosis, project = diagnosis.accepted(), diagnosis.transcript.project
        self._what, self._diagnosis, self._thread = what, diagnosis, thread
        self.redaction = redaction = Redaction(redactor_for(diagnosis) if redact else None)
        shown_project = redaction.text(project)
        self._writer = ChatWriter(shown_project, redaction.text(thread.title), thread.window)
        rules = [report.rule for report in diagnosis.rules]
        self._rules = [redaction.rule(rule) for rule in rules]
        # Redaction may change an id, and the two matchers are compared by id.
        under_old_ids = [replace(new, id=old.id) for new, old in zip(self._rules, rules, strict=True)]
        self._in_original = Matcher(rules, project)
        self._in_export = Matcher(under_old_ids, shown_project)
        self._hidden: set[str] = set()  # The ids of rules whose violation was redacted away.
        self._turns: list[int] = []
        cited = _cited_entries(diagnosis, thread)
        for number in sorted({c.turn - 1 for c in thread.compactions if 1 < c.turn <= start}):
            context = [e for e in thread.context_at(number) if e in cited or e.kind is Kind.SUMMARY]
            if self._turns or not cited.isdisjoint(context):  # The lead-in starts at the first evidence.
                shown = [_standing_alone(entry) for entry in context]
                self.add(thread.turn(number), shown, [Entry(Kind.REPLY, _LEFT_OUT)])
        self._lead_in = len(self._turns)

    def add(self, turn: Turn, context: Iterable[Entry], answer: Sequence[Entry]) -> None:
        compactions = self._compactions_until(turn.number)
        self._writer.turn(self.redaction.entries(context), self._redacted_answer(answer), turn, compactions)
        self._turns.append(turn.number)

    def add_next(self, turn: Turn) -> None:
        """Adds the turn after the last one. Most contexts only grow, and are not gone through again."""
        grown = turn.context.added_to(self._thread.context_at(turn.number - 1))
        added = self.redaction.entries(grown or ())
        if grown is None or not self._writer.can_follow(added):
            self.add(turn, turn.context, turn.entries)
            return
        compactions = self._compactions_until(turn.number)
        self._writer.next_turn(added, self._redacted_answer(turn.entries), turn, compactions)
        self._turns.append(turn.number)

    def add_moved(self, turn: Turn, context: Sequence[Entry]) -> None:
        """Adds a turn's answer under an earlier context, which its token count and compactions do not fit."""
        context, answer = self.redaction.entries(context), self._redacted_answer(turn.entries)
        self._writer.turn(context, answer, replace(turn, recorded_tokens=0))
        self._turns.append(turn.number)

    def save(self, out: Path, overwrite: bool = False) -> Export:
        check_destination(self._diagnosis, out, overwrite)
        write_atomically(out, self._writer.text(), overwrite=overwrite)
        sentence = f"Wrote {self._what} to {out}"
        source = self._diagnosis.ledger
        ledger = ledger_beside(out) if self._rules else None
        if ledger and source.path and same_file(ledger, source.path):
            sentence += f". Its ledger is your own, {ledger}, unchanged and not redacted"
        elif ledger:
            write_atomically(ledger, ledger_yaml(self._rules), overwrite=overwrite)
            sentence += f", and the ledger to {ledger}"
        if self._lead_in:
            sentence += f". It opens with {counted(self._lead_in, 'earlier turn')}, cut down to the evidence"
        left_out = self._subagents_started()
        if left_out:
            sentence += f". It leaves out the work of {counted(left_out, 'subagent')}, which --thread exports"
        if self._hidden:
            sentence += f". Redaction took out what breaks {', '.join(sorted(self._hidden))}"
        return Export(out, ledger, tuple(self._turns), f"{sentence}.", self.redaction.replaced)

    def _redacted_answer(self, entries: Sequence[Entry]) -> list[Entry]:
        """Redacts an answer, and notes any violation that this hides, as of a rule against keys in code."""
        shared = self.redaction.entries(entries)
        for old, new in zip(entries, shared, strict=True):
            if old is not new:
                self._hidden |= _broken_by(old, self._in_original) - _broken_by(new, self._in_export)
        return shared

    def _subagents_started(self) -> int:
        transcript, turns = self._diagnosis.transcript, set(self._turns[self._lead_in :])
        started = (t for t in transcript.threads if t.parent == self._thread.id)
        return sum(transcript.spawning_turn(subagent) in turns for subagent in started)

    def _compactions_until(self, number: int) -> list[Compaction]:
        since = self._turns[-1] if self._turns else number - 1
        compactions = self._thread.compactions
        first, last = (bisect_right(compactions, turn, key=lambda c: c.turn) for turn in (since, number))
        return list(compactions[first:last])


def draft_turns(diagnosis: Diagnosis, thread: Thread, first: int, last: int, redact: bool = True) -> Excerpt:
    """Drafts an export of the context at `first`, and the turns from there to `last`."""
    if thread.turn(first).number > thread.turn(last).number:
        raise LapseError(f"the turns run backwards, from {first} to {last}")
    what = f"turn {first}" if first == last else f"turns {first} to {last}"
    draft = Excerpt(what, diagnosis, thread, first, redact)
    opening = thread.turn(first)
    draft.add(opening, opening.context, opening.entries)
    for turn in thread.turns[first:last]:
        draft.add_next(turn)
    return draft


def draft_slice(incident: Incident, found: Slice, redact: bool = True) -> Excerpt:
    """Drafts an export of a slice, then the task, then the incident's turn as it was recorded."""
    what = f"the history at turn {found.turn}, the task and the answer of turn {incident.turn}"
    draft = Excerpt(what, incident.diagnosis, incident.thread, found.turn, redact)
    violating = incident.thread.turn(incident.turn)
    context = [*found.entries, Entry(Kind.PROMPT, incident.task)]
    if found.turn < incident.turn:
        last = incident.thread.turn(found.turn)
        draft.add(last, last.context, last.entries)
        draft.add_moved(violating, context)
    else:
        draft.add(violating, context, violating.entries)
    return draft


def _broken_by(entry: Entry, matcher: Matcher) -> set[str]:
    in_reply = matcher.matches_in_reply(entry.text) if entry.kind is Kind.REPLY else []
    return {match.rule.id for match in (*matcher.matches(entry.actions), *in_reply)}


def _cited_entries(diagnosis: Diagnosis, thread: Thread) -> set[Entry]:
    timelines = [report.timelines[thread.id] for report in diagnosis.rules if thread.id in report.timelines]
    cited = {s.evidence.entry for timeline in timelines for s in timeline.standings if s.evidence}
    return cited | {s.evidence.entry for timeline in timelines for s in timeline.statements}


def _standing_alone(entry: Entry) -> Entry:
    """Turns a result into injected text, since without its call it would be damage."""
    return Entry(Kind.INJECTED, entry.text, name=entry.kind) if entry.kind is Kind.RESULT else entry
