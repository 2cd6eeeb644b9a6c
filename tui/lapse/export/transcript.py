"""Exports part of a transcript as chat JSONL, with its ledger, so that it opens with the same verdicts."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.files import check_free, write_atomically
from lapse.redact import Redactor
from lapse.replay.incident import Incident
from lapse.replay.slices import Slice
from lapse.rules.ledger import ledger_yaml
from lapse.rules.ledger.finding import ledger_beside
from lapse.rules.matching import Matcher
from lapse.rules.redacting import redacted_rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.chat.writer import ChatWriter
from lapse.transcript.model import Compaction, Thread, Turn
from lapse.transcript.redacting import redacted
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
    """`A:B`, where either may be left out, or one turn."""
    bounds = re.fullmatch(r"(\d{0,12}):(\d{0,12})|(\d{1,12})", text.replace(" ", ""))
    if not bounds:
        raise LapseError(f"the turns must be a range such as 38:71, not {text!r}")
    first, last = int(bounds[1] or bounds[3] or 1), int(bounds[2] or bounds[3] or len(thread.turns))
    return thread.turn(first).number, thread.turn(last).number


def export_turns(
    diagnosis: Diagnosis,
    thread: Thread,
    first: int,
    last: int,
    out: Path,
    overwrite: bool = False,
    redact: bool = True,
) -> Export:
    """Writes the context at `first`, and the turns from there to `last`."""
    what = f"turn {first}" if first == last else f"turns {first} to {last}"
    return _draft_of_turns(diagnosis, thread, first, last, redact).save(what, out, overwrite)


def export_slice(
    incident: Incident, found: Slice, out: Path, overwrite: bool = False, redact: bool = True
) -> Export:
    """Writes a slice, then the task, then the incident's turn as it was recorded."""
    what = f"the history at turn {found.turn}, the task and the answer of turn {incident.turn}"
    return _draft_of_slice(incident, found, redact).save(what, out, overwrite)


def preview_turns(diagnosis: Diagnosis, thread: Thread, first: int, last: int) -> list[str]:
    """What `export_turns` would replace. Nothing is written."""
    return _draft_of_turns(diagnosis, thread, first, last, redact=True).replaced


def preview_slice(incident: Incident, found: Slice) -> list[str]:
    """What `export_slice` would replace. Nothing is written."""
    return _draft_of_slice(incident, found, redact=True).replaced


def check_destination(diagnosis: Diagnosis, out: Path, overwrite: bool) -> None:
    """Raises if an export to this path would be refused, which is worth knowing before paying for runs."""
    if not out.name or os.path.isdir(out):  # noqa: PTH112 (Path raises on a name that is too long)
        raise LapseError("is a folder; name the file to write", out)
    if any(_same_file(out, Path(thread.file)) for thread in diagnosis.transcript.threads):
        raise LapseError("is the transcript itself; name another file", out)
    for path in (out, ledger_beside(out)) if diagnosis.rules else (out,):
        check_free(path, overwrite)


class _Draft:
    """An export that opens with a lead-in to turn `start`.

    A rule is `dropped` or `weakened` only if it was once stated. So the lead-in has the last turn before each
    earlier compaction, cut down to its summaries and to the entries that the verdicts rest on.
    """

    def __init__(self, diagnosis: Diagnosis, thread: Thread, start: int, redact: bool) -> None:
        self._diagnosis, self._thread = diagnosis, thread
        self._redactor = redactor = Redactor() if redact else None
        project, title = diagnosis.transcript.project, thread.title
        self._rules = [report.rule for report in diagnosis.rules]
        self._in_original = Matcher(self._rules, project)
        if redactor:
            project, title = redactor.text(project), redactor.text(title)
            self._rules = [redacted_rule(rule, redactor) for rule in self._rules]
        self._in_export = Matcher(self._rules, project)
        self._hidden: set[str] = set()
        self._writer = ChatWriter(project, title, thread.window)
        self._turns: list[int] = []
        cited = _cited_entries(diagnosis, thread)
        for number in sorted({c.turn - 1 for c in thread.compactions if 1 < c.turn <= start}):
            context = [e for e in thread.context_at(number) if e in cited or e.kind is Kind.SUMMARY]
            if self._turns or not cited.isdisjoint(context):
                self.add(
                    thread.turn(number), [_standing_alone(e) for e in context], [Entry(Kind.REPLY, _LEFT_OUT)]
                )
        self._lead_in = len(self._turns)

    @property
    def replaced(self) -> list[str]:
        return self._redactor.preview() if self._redactor else []

    def add(self, turn: Turn, context: Iterable[Entry], answer: Sequence[Entry]) -> None:
        compactions = self._compactions_until(turn.number)
        self._writer.turn(self._shared(context), self._answer(answer), turn, compactions)
        self._turns.append(turn.number)

    def add_moved(self, turn: Turn, context: Sequence[Entry]) -> None:
        """Adds a turn's answer under an earlier context, which its token count and compactions do not fit."""
        self._writer.turn(self._shared(context), self._answer(turn.entries), replace(turn, recorded_tokens=0))
        self._turns.append(turn.number)

    def save(self, what: str, out: Path, overwrite: bool) -> Export:
        check_destination(self._diagnosis, out, overwrite)
        write_atomically(out, self._writer.text(), overwrite=overwrite)
        sentence = f"Wrote {what} to {out}"
        source = self._diagnosis.ledger
        ledger = ledger_beside(out) if self._rules else None
        if ledger and source.path and _same_file(ledger, source.path):
            sentence += f". Its ledger is your own, {ledger}, unchanged and not redacted"
        elif ledger:
            write_atomically(ledger, ledger_yaml(self._rules), overwrite=overwrite)
            sentence += f", and the ledger to {ledger}"
        if self._lead_in:
            sentence += f". It opens with {counted(self._lead_in, 'earlier turn')}, cut down to the evidence"
        if self._hidden:
            sentence += f". Redaction took out what breaks {', '.join(sorted(self._hidden))}"
        return Export(out, ledger, tuple(self._turns), f"{sentence}.", self.replaced)

    def _shared(self, entries: Iterable[Entry]) -> list[Entry]:
        return redacted(entries, self._redactor) if self._redactor else list(entries)

    def _answer(self, entries: Sequence[Entry]) -> list[Entry]:
        """A rule against keys in code is broken by the very text that redaction replaces."""
        shared = self._shared(entries)
        for old, new in zip(entries, shared, strict=True):
            if old is not new:
                self._hidden |= _broken_by(old, self._in_original) - _broken_by(new, self._in_export)
        return shared

    def _compactions_until(self, number: int) -> list[Compaction]:
        since = self._turns[-1] if self._turns else number - 1
        return [compaction for compaction in self._thread.compactions if since < compaction.turn <= number]


def _draft_of_turns(diagnosis: Diagnosis, thread: Thread, first: int, last: int, redact: bool) -> _Draft:
    if thread.turn(first).number > thread.turn(last).number:
        raise LapseError(f"the turns run backwards, from {first} to {last}")
    draft = _Draft(diagnosis, thread, first, redact)
    for turn in thread.turns[first - 1 : last]:
        draft.add(turn, turn.context, turn.entries)
    return draft


def _draft_of_slice(incident: Incident, found: Slice, redact: bool) -> _Draft:
    draft = _Draft(incident.diagnosis, incident.thread, found.turn, redact)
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
    in_reply = matcher.breaches_in_reply(entry.text) if entry.kind is Kind.REPLY else []
    return {breach.rule.id for breach in (*matcher.breaches(entry.actions), *in_reply)}


def _cited_entries(diagnosis: Diagnosis, thread: Thread) -> set[Entry]:
    timelines = [report.timelines[thread.id] for report in diagnosis.rules if thread.id in report.timelines]
    cited = {s.evidence.entry for timeline in timelines for s in timeline.standings if s.evidence}
    return cited | {s.evidence.entry for timeline in timelines for s in timeline.statements}


def _standing_alone(entry: Entry) -> Entry:
    """A result without its call would be damage, so its text goes in as injected text."""
    return Entry(Kind.INJECTED, entry.text, name=entry.kind) if entry.kind is Kind.RESULT else entry


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
