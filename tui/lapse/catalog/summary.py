"""What is kept about one session: enough to list, sort, filter and preview it without reading it again."""

import re
import shlex
from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from lapse.transcript.formats.storage import STORAGES
from lapse.transcript.model import Transcript

# An id comes from the file. Quoting keeps it from the shell, but not from being taken for an option.
_SESSION_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class RuleTally(Struct, frozen=True):
    id: str
    lost: int
    """How often it went from the context, over all threads."""
    broken: int


class Subagent(Struct, frozen=True):
    id: str
    title: str
    turns: int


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
    model: str = ""
    times: tuple[int, ...] = ()
    """Of each turn, in seconds since 1970, or 0 if the log has none."""
    curve: tuple[int, ...] = ()
    """Input tokens from first to last: of each turn, or the highest of each stretch of turns."""
    compactions: int = 0
    rules: tuple[RuleTally, ...] = ()
    findings: int = 0
    answer: str = ""
    tone: Literal["broken", "lost", "unclear", "fine"] = "unclear"
    ledger_fault: bool = False
    """Its ledger could not be used, and the answer says why."""
    subagents: tuple[Subagent, ...] = ()
    edited: dict[str, list[int]] = {}
    """The turns that changed each file. A subagent's edit counts for the turn that started it."""
    first_prompt: str = ""
    last_prompt: str = ""
    resume: str = ""
    roots: tuple[str, ...] = ()
    """The ids of the entries at which a fork's copy can start: the first, and each summary."""
    unreadable: str = ""
    """Why it could not be read. Then little else is known."""
    foreign: bool = False
    """It is plainly some other JSON, and is to be passed over."""

    @property
    def turns(self) -> int:
        return len(self.times)

    @property
    def first_time(self) -> datetime | None:
        return _local(earliest) if (earliest := min(filter(None, self.times), default=0)) else None

    @property
    def last_time(self) -> datetime | None:
        return _local(latest) if (latest := max(self.times, default=0)) else None

    @property
    def dates(self) -> dict[date, list[int]]:
        """The turns of each day, in local time."""
        days: dict[date, list[int]] = {}
        for turn, time in enumerate(self.times, 1):
            if time:
                days.setdefault(date.fromtimestamp(time), []).append(turn)
        return days

    @property
    def lost(self) -> int:
        """How many rules were lost."""
        return sum(rule.lost > 0 for rule in self.rules)

    @property
    def broken(self) -> int:
        """How many violations there are."""
        return sum(rule.broken for rule in self.rules)

    @property
    def found_something(self) -> bool:
        return bool(self.broken or self.lost or self.findings)

    @property
    def severity(self) -> tuple[int, int, int, int]:
        """Higher is worse."""
        return self.broken, self.lost, self.findings, self.compactions


def parents(summaries: Iterable[Summary]) -> dict[Path, Path]:
    """The session that each fork came from, where that is among these too."""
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


def resume_command(transcript: Transcript) -> str:
    """A line for a shell. It is empty if no agent can resume the session, or its id is not plausible."""
    storage = STORAGES.get(transcript.format)
    if not storage or not _SESSION_ID.fullmatch(session_id := storage.identity(transcript).session_id):
        return ""
    command, project = shlex.join([*storage.resume, session_id]), transcript.project
    can_enter = project.startswith("/") and project.isprintable()
    return f"cd {shlex.quote(project)} && {command}" if can_enter else command


def _local(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()
