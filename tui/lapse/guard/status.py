"""Says whether a guard is really live. Several agents skip a hook in silence, so a file proves little."""

import json
import re
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from lapse.errors import LapseError
from lapse.files import read_text
from lapse.guard import journal
from lapse.guard.installing import guarded_files, hooks_of
from lapse.guard.protocol import Trust
from lapse.registry import Agent
from lapse.rules.ledger.finding import nearest_ledger_file
from lapse.rules.ledger.loading import rules_in
from lapse.units import counted

_LATEST_NOTES = 5
_PAST_TENSE = {"deny": "denied", "ask": "asked about", "log": "logged", "problem": "problem"}


class Status(Struct, frozen=True):
    agent: Agent
    file: Path
    trust: Trust
    last_heard: float | None
    """In seconds since 1970. None if the agent has not called it in this project since it was installed."""
    is_this_lapse: bool
    """Whether it runs the Python that runs now. Another may have been removed."""
    notes: list[journal.Note]
    ledger_fault: str
    is_for_another_folder: bool
    """Whether it came here with a project that was moved or copied, and still names the old one."""

    @property
    def problem(self) -> str:
        """What is wrong with its ledger, or else went wrong at its latest call."""
        if self.is_for_another_folder:
            return "it keeps the ledger of another folder"
        if self.ledger_fault:
            return self.ledger_fault
        last = self.notes[-1] if self.notes else None
        is_latest = last and self.last_heard and last.time >= self.last_heard
        return last.text if last and is_latest and last.outcome == "problem" else ""

    @property
    def is_live(self) -> bool:
        is_sound = self.is_this_lapse and self.trust.is_trusted is not False and not self.problem
        return is_sound and self.last_heard is not None

    @property
    def headline(self) -> str:
        if self.trust.is_trusted is False:
            return "installed, but the agent skips it"
        if self.is_for_another_folder:
            return f"installed, but {self.problem}; install it again"
        if self.ledger_fault:
            return f"letting every call pass, since {self.ledger_fault}"
        if not self.is_this_lapse:
            return "installed by another Lapse, which may be gone; install it again"
        if self.last_heard is None:
            return "installed, but not heard from yet"
        state = "running, with a problem" if self.problem else "live"
        return f"{state}; last heard from at {_clock(self.last_heard)}"

    def details(self) -> Iterator[str]:
        yield f"In {self.file}"
        if self.trust.advice and not (self.is_live or self.is_for_another_folder):
            yield self.trust.advice
        for outcome, verb in _PAST_TENSE.items():
            count = sum(note.outcome == outcome for note in self.notes)
            if count and outcome != "problem":
                yield f"It has {verb} {counted(count, 'call')}."
        for note in self.notes[-_LATEST_NOTES:]:
            what = " ".join(filter(None, [_PAST_TENSE.get(note.outcome, note.outcome), note.rule]))
            yield f"{_clock(note.time)}  {what}: {note.text}"
        for blind_spot in hooks_of(self.agent).blind_spots:
            yield f"Limit: {blind_spot}"


def statuses_of(agent: Agent, project: Path) -> list[Status]:
    """Returns one for each file that guards this project. There may be none."""
    files = dict.fromkeys([*guarded_files(agent, project), *guarded_files(agent, None)])
    return [status_of(agent, project, file) for file in files]


def status_of(agent: Agent, project: Path, file: Path) -> Status:
    heard, text = journal.last_heard(agent.name, project), read_text(file)
    receipts = [journal.receipt_file(agent.name, owner, file) for owner in (project, Path.home())]
    own = journal.read_receipt(receipts[0])
    installed = max((receipt.stat().st_mtime for receipt in receipts if receipt.exists()), default=0)
    return Status(
        agent,
        file,
        hooks_of(agent).trust(file, project),
        heard if heard and heard >= installed else None,
        _names(text, sys.executable),
        journal.notes_of(agent.name, project),
        _fault_in(own.ledger if own else "", project),
        own is None and "--project" in text and not _names(text, str(project.absolute())),
    )


def _names(settings: str, path: str) -> bool:
    """Whether the settings hold this path, and not only a longer one that starts with it."""
    spellings = (json.dumps(each, ensure_ascii=False)[1:-1] for each in (path, shlex.quote(path)))
    return any(re.search(rf"{re.escape(each)}(?![\w./-])", settings) for each in spellings)


def _fault_in(named: str, project: Path) -> str:
    try:
        ledger = Path(named) if named else nearest_ledger_file(project)
        if ledger is None:
            return "there is no ledger here"
        rules_in(ledger)
    except LapseError as error:
        return f"the ledger cannot be read: {error}"
    return ""


def _clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
