"""Reads the end of a running session, to learn what the user approved and what was run first."""

import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from lapse.errors import LapseError
from lapse.guard.own_files import KEEP_THE_GUARD, is_asked_for
from lapse.guard.protocol import Event
from lapse.registry import Agent
from lapse.rules.matching import RuleMatch
from lapse.rules.violations import EntryMatcher
from lapse.transcript.actions import Command
from lapse.transcript.builder import TranscriptBuilder
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats import open_reader
from lapse.transcript.input import Input
from lapse.transcript.loading import split_session

_FIRST_BYTES = 256 << 10
_MOST_BYTES = 64 << 20
_MOST_SECONDS_LATE = 0.5
_BYTES_IN_A_MESSAGE = 4 << 10


def still_broken(
    matches: list[RuleMatch], call: Entry, event: Event, agent: Agent, project: str
) -> tuple[list[RuleMatch], str]:
    """Returns those matches that the history does not excuse, and a warning if it could not be read."""
    size = _FIRST_BYTES
    try:
        if not event.transcripts:
            raise LapseError("the agent names no transcript")
        _await_log(event)
        while True:
            logs = [_End(*split_session(path), size) for path in event.transcripts]
            history = [list(_before(call, each)) for log in logs for each in _threads_in(log, agent, event)]
            broken = _broken(matches, call, history, project, was_run=False)
            if not broken or size >= _MOST_BYTES or all(log.is_whole for log in logs):
                return broken, ""
            # What lies further back matters only if it can hold the user's last message, or the last run.
            lacks_message = any(m.rule.unless for m in broken) and not any(e.is_human for e in history[0])
            if not lacks_message and broken == _broken(matches, call, history, project, was_run=True):
                return broken, ""
            size *= 4
    except LapseError as error:
        # Nothing could ever meet a `require` that the guard cannot see.
        seen = [match for match in matches if match.key != "require"]
        return seen, f"Lapse's guard cannot tell what was approved or run first: {error}"


def _await_log(event: Event) -> None:
    log, deadline = event.transcripts[0], min(event.logged_after, time.time()) + _MOST_SECONDS_LATE
    while time.time() < deadline and not (log.exists() and log.stat().st_mtime >= event.logged_after):
        time.sleep(0.02)


def _broken(
    matches: list[RuleMatch], call: Entry, history: list[list[Entry]], project: str, *, was_run: bool
) -> list[RuleMatch]:
    """`was_run` supposes that each required command ran just before the history begins."""
    rules = list({match.rule: None for match in matches if match.rule is not KEEP_THE_GUARD})
    matcher = EntryMatcher(rules, project, follows_cd=True, requirements_met=was_run)
    for entry in history[0]:  # A subagent's prompts are not the user's.
        matcher.note_message(entry)
    if any(rule.require for rule in rules):
        for entry in (entry for entries in history for entry in entries if entry.kind is Kind.CALL):
            matcher.match(entry)
    message = next((entry.words for entry in reversed(history[0]) if entry.is_human), "")
    tampering = [m for m in matches if m.rule is KEEP_THE_GUARD and not is_asked_for(m, message)]
    return [*(each.match for each in matcher.match(call).matched), *tampering]


def _before(call: Entry, entries: Iterator[Entry]) -> Iterator[Entry]:
    """Some agents log a call before they ask the hook about it."""
    for entry in entries:
        if entry.kind is not Kind.CALL:
            yield entry
        elif not _is_same(entry, call):
            yield entry if entry.result else _script_until(call, entry)


def _script_until(call: Entry, running: Entry) -> Entry:
    """A script that makes many calls is logged as one, of which only the part before this call has run."""
    commands = {action.text for action in call.actions if isinstance(action, Command)}
    done = takewhile(lambda a: not (isinstance(a, Command) and a.text in commands), running.actions)
    return running.with_actions(tuple(done))


def _is_same(logged: Entry, call: Entry) -> bool:
    if not call.call_id:
        return logged.result is None and logged.digest == call.digest
    # A call that has not ended can read as an interrupted one. Some providers use an id again.
    return logged.call_id == call.call_id and (logged.result is None or logged.digest == call.digest)


def _threads_in(log: Input, agent: Agent, event: Event) -> list[Iterator[Entry]]:
    """Returns the entries of the main thread, and of the subagent that makes the call."""
    built = TranscriptBuilder(log.path, log.name, agent.name, agent.title)
    reader = open_reader(agent, log, built)
    while reader.advance():
        pass
    main, *others = built.snapshot().threads
    threads = [main, *(thread for thread in others if thread.id == event.thread)]
    return [(entry for _, entry in thread.entries()) for thread in threads]


class _End(Input):
    """The last lines of a log, so that a call costs the same however long the session has grown."""

    wants_subagents = False

    def __init__(self, path: Path, session: str, most_bytes: int) -> None:
        self._start = self._first_message = 0
        self._most_messages = most_bytes // _BYTES_IN_A_MESSAGE
        super().__init__(path, session)
        start = self.size() - most_bytes
        if start > 0 and not self.is_database:
            self._start = start + self.read(start, most_bytes).find(b"\n") + 1

    @property
    def is_whole(self) -> bool:
        return not self._start and not self._first_message

    def first_wanted(self, message_count: int) -> int:
        self._first_message = max(0, message_count - self._most_messages)
        return self._first_message

    def size(self) -> int:
        return super().size() - self._start

    def read(self, offset: int, length: int) -> bytes:
        return super().read(self._start + offset, length)
