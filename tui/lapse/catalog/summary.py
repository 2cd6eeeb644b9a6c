"""What is kept about one session: enough to list, sort, filter and preview it without reading it again."""

import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from lapse.diagnosis.cost.spend import Spend
from lapse.transcript.model import Transcript
from lapse.transcript.storage import storage_of

# An id comes from the file. Quoting keeps it from the shell, but not from being taken for an option.
_SESSION_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class RuleTally(Struct, frozen=True):
    id: str
    lost: int
    """How often it went from the context, over all threads."""
    broken: int
    early: int = 0
    """How many actions would have broken it, but came before its first statement."""


class Subagent(Struct, frozen=True):
    id: str
    title: str
    turns: int


class NotedCorrection(Struct, frozen=True):
    text: str
    turn: int
    line: int
    score: float
    is_likely: bool
    time: int
    """Of its turn, in seconds since 1970, or 0."""


class Summary(Struct, frozen=True, omit_defaults=True):
    """All its text is printable. Turns are the main thread's."""

    path: Path
    format: str = ""
    agent: str = ""
    session_id: str = ""
    parent: str = ""
    """The id of the session that it was forked from, if its log says. See also `parents`."""
    title: str = ""
    project: str = ""
    branch: str = ""
    model: str = ""
    times: tuple[int, ...] = ()
    """Of each turn, in seconds since 1970, or 0 if the log has none."""
    curve: tuple[int, ...] = ()
    """Input tokens from first to last: of each turn, or the highest of each stretch of turns."""
    compactions: int = 0
    rules: tuple[RuleTally, ...] = ()
    findings: int = 0
    resume_findings: int = 0
    """Of the findings, those that can stop a resume."""
    context_findings: int = 0
    """Those that only changed a context. The rest are minor."""
    answer: str = ""
    tone: Literal["broken", "lost", "unclear", "fine", "plain"] = "unclear"
    ledger_fault: bool = False
    """Its ledger could not be used, and the answer says why."""
    subagents: tuple[Subagent, ...] = ()
    corrections: tuple[NotedCorrection, ...] = ()
    """Messages that may object to what the agent did, likeliest first."""
    edited: dict[str, list[int]] = {}
    """The turns that changed each file. A subagent's edit counts for the turn that started it."""
    first_prompt: str = ""
    last_prompt: str = ""
    resume: str = ""
    roots: tuple[str, ...] = ()
    """The ids of the entries at which a fork's copy can start: the first, and each summary."""
    lineage: tuple[str, ...] = ()
    """Names that it shares with the sessions that it continues. See `families`."""
    spend: Spend = Spend()
    """Of all threads. A fork's includes the history that it copied."""
    charges: bytes = b""
    """Each response's, packed, since only totals across sessions need them."""
    unreadable: str = ""
    """Why it could not be read. Then little else is known."""
    foreign: bool = False
    """It is plainly some other JSON, and is to be passed over."""

    @property
    def turns(self) -> int:
        return len(self.times)

    @property
    def cost(self) -> float | None:
        """US dollars at list prices, or None unless all of it is known."""
        return self.spend.cost

    @property
    def first_time(self) -> datetime | None:
        return _local(min(filter(None, self.times), default=0))

    @property
    def last_time(self) -> datetime | None:
        return _local(max(self.times, default=0))

    def turns_on(self, day: date) -> list[int]:
        """Returns the turns of that day, in local time."""
        return [turn for turn, time in enumerate(self.times, 1) if time and date.fromtimestamp(time) == day]

    @property
    def lost(self) -> int:
        """How many rules were lost."""
        return sum(rule.lost > 0 for rule in self.rules)

    @property
    def broken(self) -> int:
        """How many violations there are."""
        return sum(rule.broken for rule in self.rules)

    @property
    def likely_corrections(self) -> list[NotedCorrection]:
        return [correction for correction in self.corrections if correction.is_likely]

    @property
    def found_something(self) -> bool:
        return bool(self.broken or self.lost or self.findings) or any(rule.early for rule in self.rules)

    @property
    def is_damaged(self) -> bool:
        """Whether any finding is more than minor."""
        return bool(self.resume_findings or self.context_findings)

    @property
    def severity(self) -> tuple[int, ...]:
        """A key to sort by. Higher is worse."""
        damage = self.resume_findings, self.context_findings
        return self.broken, self.lost, *damage, self.compactions, self.findings


class StampedSummary(Struct, frozen=True):
    """A summary, with what tells whether it is still true."""

    summary: Summary
    stamp: str
    """The session's, from before it was read."""
    depends_on: dict[bytes, str] = {}
    """The stamps of other files, among them each place where a ledger could appear."""
    notices: tuple[str, ...] = ()
    """What the judge had to tell the user."""


def parents(summaries: Iterable[Summary]) -> dict[Path, Path]:
    """Returns the session that each fork came from, where that is among these too."""
    known = list(summaries)
    by_id = {summary.session_id: summary.path for summary in known if summary.session_id}
    by_summary = {root: summary.path for summary in known for root in summary.roots[1:]}
    found: dict[Path, Path] = {}
    for fork in known:
        parent = top = by_id.get(fork.parent) or by_summary.get(next(iter(fork.roots), ""))
        while top in found:
            top = found[top]
        if parent and top != fork.path:  # Logs can name each other, and a tree must have a root.
            found[fork.path] = parent
    return found


def families(summaries: Iterable[Summary]) -> list[list[Summary]]:
    """Groups the forks and continuations of each session, oldest first. A session with none is left out."""
    known = list(summaries)
    parent_of = parents(known)
    leads_to: dict[Hashable, Hashable] = {}

    def end_of(name: Hashable) -> Hashable:
        while name in leads_to:
            name = leads_to[name]
        return name

    for summary in known:
        for name in (*_shared_names(summary), parent_of.get(summary.path, summary.path)):
            own, other = end_of(summary.path), end_of(name)
            if own != other:
                leads_to[own] = other
    grouped: defaultdict[Hashable, list[Summary]] = defaultdict(list)
    for summary in sorted(known, key=lambda each: (each.times[:1], each.path in parent_of, each.times[-1:])):
        grouped[end_of(summary.path)].append(summary)
    return [family for family in grouped.values() if len(family) > 1]


def _shared_names(summary: Summary) -> Iterator[Hashable]:
    """Yields what only related sessions have in common, even if the one that they came from is gone."""
    for name in filter(None, (summary.session_id, summary.parent, *summary.lineage)):
        yield summary.format, summary.project, name
    if any(summary.roots[:1]):
        yield summary.roots[0], summary.times[:1]


def resume_command(transcript: Transcript) -> str:
    """Returns a line for a shell, or nothing if no agent can resume the session or its id is implausible."""
    storage = storage_of(transcript.format)
    if not storage:
        return ""
    session_id = storage.identity(transcript).session_id
    if not _SESSION_ID.fullmatch(session_id):
        return ""
    command, project = shlex.join([*storage.resume, session_id]), transcript.project
    can_enter = project.startswith("/") and project.isprintable()
    return f"cd {shlex.quote(project)} && {command}" if can_enter else command


def _local(seconds: int) -> datetime | None:
    if not seconds:
        return None
    return datetime.fromtimestamp(seconds).astimezone()
