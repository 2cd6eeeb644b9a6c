"""Finds the sessions and turns that hold a phrase, edited a file, or fall on a date."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path
from threading import Event

from msgspec import Struct

from lapse.catalog.finding import Session
from lapse.catalog.foreign import is_foreign
from lapse.catalog.sieve import may_hold
from lapse.catalog.summary import Summary
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.actions import Command, Edit
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load

_BEFORE_CHARACTERS = 40
_AFTER_CHARACTERS = 120


class Match(Struct, frozen=True):
    """An entry that holds the phrase."""

    path: Path
    thread: str
    turn: int
    """The turn that first received or wrote it."""
    line: int
    kind: Kind
    snippet: str
    file: str = ""
    """The file that the line is in, which for a subagent may be its own."""


def search(
    sessions: Sequence[Session],
    phrase: str,
    stop: Event | None = None,
    on_unreadable: Callable[[Path, str], None] = lambda _path, _reason: None,
) -> Generator[Match, None, None]:
    """A session's matches come together. Case counts only if the phrase has a capital."""
    from lapse.catalog.workers import Failure, in_parallel

    if not phrase.strip():
        raise LapseError("give a phrase to search for")
    # A file that was named alone is read in any case, so that the user learns if it cannot be.
    work = partial(_matches, phrase=phrase, sift=len(sessions) > 1)
    with closing(in_parallel(work, sessions, stop)) as results:
        for session, result in results:
            if isinstance(result, Failure):
                on_unreadable(session.path, result.reason)
            else:
                yield from result


def edited(summary: Summary, glob: str) -> list[int]:
    """The turns that changed a file which matches the glob, as in a .gitignore in the project."""
    from lapse.rules.patterns import Globs

    globs, turns = Globs([glob]), set[int]()
    for name, numbers in summary.edited.items():
        absolute = name if name.startswith("/") else f"{summary.project}/{name}"
        if globs.match([name], absolute):
            turns.update(numbers)
    return sorted(turns)


def on_date(summary: Summary, day: date) -> list[int]:
    """The turns of that day, in local time."""
    return summary.dates.get(day, [])


def _matches(session: Session, phrase: str, sift: bool) -> list[Match]:
    if sift and session.files and not may_hold(session.files, phrase):
        return []
    try:
        transcript = load(session.path)
    except LapseError:
        if sift and is_foreign(session.path):
            return []
        raise
    matches = []
    for thread in transcript.threads:
        for turn, entry in thread.entries():
            if snippet := next(filter(None, (_snippet(text, phrase) for text in _texts(entry))), ""):
                last = min(turn, len(thread.turns))
                matches.append(
                    Match(session.path, thread.id, last, entry.line, entry.kind, snippet, entry.file)
                )
    return matches


def _texts(entry: Entry) -> Iterator[str]:
    """A call's own text is JSON, in which quotes and line breaks are escaped. Its actions have them plain."""
    for action in entry.actions:
        if isinstance(action, Command):
            yield action.text
        elif isinstance(action, Edit):
            yield from (text for hunk in action.hunks for text in (hunk.new, hunk.old))
    yield entry.text


def _snippet(text: str, phrase: str) -> str:
    searched = text if phrase != phrase.lower() else text.lower()
    if (at := searched.find(phrase)) < 0:
        return ""
    shown = text if len(text) == len(searched) else searched  # A few letters grow in lower case.
    start = max(0, at - _BEFORE_CHARACTERS)
    return "…" * (start > 0) + one_line(shown[start:], at - start + len(phrase) + _AFTER_CHARACTERS)
