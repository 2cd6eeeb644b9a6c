"""What a session changed: the files that any of its threads edited, its commits and its pushes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.commits import Commit, Outcome, Push, commits_and_pushes
from lapse.rules.matching import Matcher
from lapse.rules.shell_cwd import ShellCwd
from lapse.transcript.actions import Action, Command, Edit
from lapse.transcript.dialect import starts_subagent
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript, Turn
from lapse.transcript.shell import effects_of, may_write


class Call(NamedTuple):
    """A tool call, and where it stands in the session."""

    thread: Thread
    turn: Turn
    entry: Entry


class Change(Struct, frozen=True):
    call: Call
    edit: Edit
    """Its paths start at the project's root, if they lie inside it."""
    outcome: Outcome
    added: int
    removed: int


class ChangedFile(Struct, frozen=True):
    path: str
    in_project: bool
    changes: list[Change]
    """In the order in which they were made. A move stands under both of its paths."""

    @property
    def added(self) -> int:
        return sum(change.added for change in self._own)

    @property
    def removed(self) -> int:
        return sum(change.removed for change in self._own)

    @property
    def _own(self) -> list[Change]:
        return [change for change in self.changes if change.edit.paths[-1] == self.path]


class Changes(Struct, frozen=True):
    files: list[ChangedFile]
    """By path, and those in the project first."""
    git: list[tuple[Call, Commit | Push]]
    unread: list[Call]
    """Commands that may have changed files in a way that cannot be told from their words."""
    left_out: int
    """Calls that would have changed something, but were refused, or failed as a whole."""
    unlogged_subagents: int
    """Those that were started, but whose work is not in the files that were read."""

    def only(self, is_wanted: Callable[[str], bool]) -> "Changes":
        """Keeps the files whose paths are wanted. The log does not say which commits hold them."""
        return replace(self, files=[file for file in self.files if is_wanted(file.path)], git=[], left_out=0)


def changes_of(transcript: Transcript, threads: Sequence[Thread] = ()) -> Changes:
    """Returns what these threads changed, or by default what all did."""
    matcher = Matcher([], transcript.project)
    by_path: dict[str, list[Change]] = {}
    git: list[tuple[Call, Commit | Push]] = []
    unread: list[Call] = []
    left_out = 0
    for call, actions in _calls_in_order(transcript, threads or transcript.threads, matcher):
        result = call.entry.result
        commands = [action for action in actions if isinstance(action, Command)]
        edits = list(_edits_made(call.entry, actions, matcher))
        events = commits_and_pushes(call.entry, commands)
        if result and result.refused:
            left_out += bool(events) or any(_edits_meant(actions))
            continue
        if result and result.failed and not edits:
            left_out += any(_edits_meant(actions))
        for edit in edits:
            change = _change(call, edit)
            for path in dict.fromkeys(edit.paths):
                by_path.setdefault(path, []).append(change)
        git += [(call, event) for event in events]
        if any(may_write(command) and effects_of(command).unread for command in commands):
            unread.append(call)
    files = [ChangedFile(path, matcher.in_project(path), changes) for path, changes in by_path.items()]
    files.sort(key=lambda file: (not file.in_project, file.path))
    return Changes(files, git, unread, left_out, _unlogged_subagents(transcript))


def edits_in(thread: Thread, project: str) -> Iterator[tuple[Turn, Edit]]:
    """Yields the edits that `changes_of` lists for a thread, without the cost of their diffs."""
    matcher = Matcher([], project)
    for call, actions in _calls(thread, matcher):
        for edit in _edits_made(call.entry, actions, matcher):
            yield call.turn, edit


def _unlogged_subagents(transcript: Transcript) -> int:
    entries = (entry for thread in transcript.threads for turn in thread.turns for entry in turn.entries)
    starts = (entry for entry in entries if entry.kind is Kind.CALL and starts_subagent(entry))
    started = sum(not (call.result and call.result.failed) for call in starts)
    return max(0, started - (len(transcript.threads) - 1))


def _calls_in_order(
    transcript: Transcript, threads: Sequence[Thread], matcher: Matcher
) -> Iterator[tuple[Call, Sequence[Action]]]:
    """Merges the threads' calls by the clock, or without one by the turns that started the subagents."""
    has_clock = all(turn.time for thread in transcript.threads for turn in thread.turns)

    def when(call: Call) -> tuple[str, int]:
        if has_clock:
            return call.turn.time, 0
        return "", transcript.turn_within(transcript.main, call.thread, call.turn.number)

    return merge(*(_calls(thread, matcher) for thread in threads), key=lambda pair: when(pair[0]))


def _calls(thread: Thread, matcher: Matcher) -> Iterator[tuple[Call, Sequence[Action]]]:
    """Yields each call with its actions, whose commands have the folder that the shell was in."""
    shell = ShellCwd(matcher)
    for turn in thread.turns:
        for entry in turn.entries:
            actions = entry.actions if entry.kind is Kind.CALL else ()
            if not actions:
                continue
            yield Call(thread, turn, entry), shell.with_cwd(actions)
            if not (entry.result and entry.result.refused):
                shell.follow(entry, actions)


def _edits_made(call: Entry, actions: Sequence[Action], matcher: Matcher) -> Iterator[Edit]:
    if call.result and call.result.refused:
        return
    if call.result and call.result.failed:  # A tool then changes nothing, but a command may have got halfway.
        actions = [action for action in actions if isinstance(action, Command)]
    for edit in _edits_meant(actions):
        moved_to = edit.moved_to and matcher.relative(edit.moved_to)
        yield replace(edit, path=matcher.relative(edit.path), moved_to=moved_to)


def _edits_meant(actions: Sequence[Action]) -> Iterator[Edit]:
    for action in actions:
        if isinstance(action, Edit):
            yield action
        elif isinstance(action, Command) and may_write(action):
            effects = effects_of(action).actions
            yield from (effect for effect in effects if isinstance(effect, Edit) and _names_files(effect))


def _names_files(edit: Edit) -> bool:
    """`mkdir` and `tar -x` are read as writes to `FOLDER/*`, and `git reset --hard` as a change to `.`."""
    return edit.path != "." and not (edit.kind == "write" and edit.path.endswith("*"))


def _change(call: Call, edit: Edit) -> Change:
    result, outcome = call.entry.result, Outcome.DONE
    if result is None:
        outcome = Outcome.UNCONFIRMED
    elif result.failed:
        outcome = Outcome.FAILED
    signs = Counter(line[0] for line in edit.diff_lines())
    return Change(call, edit, outcome, signs["+"], signs["-"])
