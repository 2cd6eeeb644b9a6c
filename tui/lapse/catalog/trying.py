"""Tries rules on past sessions, on all cores, with the matcher that reports use."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from lapse.catalog.finding import Session, find_sessions
from lapse.catalog.foreign import is_foreign
from lapse.catalog.project import Project
from lapse.catalog.searching import may_hold
from lapse.catalog.trial import PastCall, PastMatch, SessionTrial
from lapse.catalog.workers import Failure, in_parallel
from lapse.diagnosis.marks import Mark, load_mark
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.rules.matching import RuleMatch
from lapse.rules.patterns import required_word
from lapse.rules.rule import APPROVED, Forbid, Rule
from lapse.rules.violations import EntryMatch, match_thread
from lapse.transcript.captions import entry_gist
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats import choose_format
from lapse.transcript.input import Input
from lapse.transcript.loading import load
from lapse.transcript.model import Thread, Transcript
from lapse.transcript.storage import storage_of

# A shorter id is a counter, such as `item_3`, which unrelated sessions share.
_SHORTEST_RANDOM_ID = 20
_EXCERPT_CHARACTERS = 120
_LEAD_CHARACTERS = 25


def sessions_to_try(project: Project, folder: Path | None) -> list[Session]:
    """Returns the folder's sessions, or else those in the agents' usual folders that may be the project's."""
    if folder is not None:
        return find_sessions(folder)
    return [session for session in find_sessions() if project.may_hold(session)]


def try_sessions(
    sessions: Sequence[Session],
    rules: Sequence[Rule],
    project: Project,
    stop: Event | None = None,
    *,
    any_project: bool = False,
) -> Generator[SessionTrial | None, None, None]:
    """Yields a result for each session: None for another project's, and for JSON that is no transcript."""
    work = partial(_try_session, rules=tuple(rules), project=project, any_project=any_project)
    with closing(in_parallel(work, sessions, stop)) as results:
        for session, result in results:
            if isinstance(result, Failure):
                yield SessionTrial(session.path, unreadable=one_line(result.reason))
            else:
                yield result


def try_transcript(
    transcript: Transcript, rules: Sequence[Rule], project: Project, mark: Mark | None
) -> SessionTrial:
    """Tries the rules as if they had always held, and on what the user asked for too."""
    strict = [replace(rule, since=None, until=None, unless="") for rule in rules]
    lenient = [replace(rule, unless=APPROVED) for rule in strict]
    root = project.root_of(transcript.project) or transcript.project
    match = partial(match_thread, project=root, cwd=transcript.project)
    words = _required_words(rules)
    matches: dict[tuple[str, Entry], PastMatch] = {}
    unread, incident = [], None
    for thread in transcript.threads:
        parent, past_call = transcript.parent_of(thread), partial(_past_call, transcript, thread)
        found = match(thread, strict, parent=parent)
        if found.matched:
            unasked = set(map(_rule_and_entry, match(thread, lenient, parent=parent).matched))
            for each in found.matched:
                key, evidence = _rule_and_entry(each), _excerpt(each.match)
                call = past_call(each.entry)
                matches.setdefault(key, PastMatch(key[0], call, evidence, key not in unasked, each.blocked))
        # A call that never names the command is left out, as is a whole session that never does.
        unread += [past_call(e) for e in found.unread if not words or any(w in e.text.lower() for w in words)]
        if mark and mark.thread == thread.id:
            incident = next(map(past_call, _marked(thread, mark)), None)
    started = next((turn.time for turn in transcript.main.turns), "")
    return SessionTrial(transcript.path, started, tuple(matches.values()), tuple(unread), incident)


def _try_session(
    session: Session, rules: Sequence[Rule], project: Project, any_project: bool
) -> SessionTrial | None:
    mark = load_mark(session.path)
    try:
        if not mark and (any_project or project.is_named_by(session)) and _cannot_match(session, rules):
            return SessionTrial(session.path)
        transcript = load(session.path)
    except LapseError:
        if is_foreign(session.path):
            return None
        raise
    if any_project or project.root_of(transcript.project):
        return try_transcript(transcript, rules, project, mark)
    return None


def _cannot_match(session: Session, rules: Sequence[Rule]) -> bool:
    """Whether the session's raw bytes lack the words that the rules need, so that it need not be parsed."""
    words = _required_words(rules)
    if not (words and session.files):
        return False
    files = [Input(Path(file)) for file in session.files]
    if not session.agent:  # Raises for a file that is no transcript, which must not count as tried.
        choose_format(files[0])
    return not any(may_hold(files, word) for word in words)


def _required_words(rules: Sequence[Rule]) -> set[str]:
    """Returns words of which any match holds one. It is empty unless all the rules are about commands."""
    if any(replace(rule.forbid, commands=()) != Forbid() for rule in rules):
        return set()
    sources = [source for rule in rules for source in rule.forbid.commands]
    sources += [rule.require.before for rule in rules if rule.require]
    words = {required_word(source).lower() for source in sources}
    return set() if "" in words else words


def _excerpt(match: RuleMatch) -> str:
    """Returns the evidence, from shortly before what matched if that comes late in a long line."""
    lead = max(0, match.evidence.find(match.subject) - _LEAD_CHARACTERS)
    start = match.evidence.rfind(" ", max(0, lead - _LEAD_CHARACTERS), lead) + 1 or lead
    if start > 0 and len(match.evidence) > _EXCERPT_CHARACTERS:
        return "…" + one_line(match.evidence[start:], _EXCERPT_CHARACTERS)
    return one_line(match.evidence, _EXCERPT_CHARACTERS)


def _rule_and_entry(found: EntryMatch) -> tuple[str, Entry]:
    return found.match.rule.id, found.entry


def _marked(thread: Thread, mark: Mark) -> Iterator[Entry]:
    """Yields the entries on the marked line. Where a reply and its calls share one, the calls come first."""
    entries = [entry for turn in thread.turns for entry in turn.entries if entry.line == mark.line]
    for kind in (Kind.CALL, Kind.REPLY):
        yield from (entry for entry in entries if entry.kind is kind)


def _past_call(transcript: Transcript, thread: Thread, entry: Entry) -> PastCall:
    identity = _identity(transcript, thread, entry)
    tool = one_line(entry.name, 60) if entry.kind is Kind.CALL else ""
    gist = entry_gist(entry, transcript.project, _EXCERPT_CHARACTERS)
    return PastCall(transcript.path, thread.id, entry.turn, entry.file, entry.line, tool, gist, identity)


def _identity(transcript: Transcript, thread: Thread, entry: Entry) -> str:
    """Returns a digest of what an entry keeps when a fork copies it."""
    kept = [entry.call_id, entry.text]
    if len(entry.call_id) < _SHORTEST_RANDOM_ID:
        kept.append(thread.turn(entry.turn).time or f"{entry.file}:{entry.line}")
        storage = storage_of(transcript.format)
        if storage and storage.copied_id:
            kept.append(storage.copied_id(entry))
    return hashlib.sha256(ascii(kept).encode()).hexdigest()
