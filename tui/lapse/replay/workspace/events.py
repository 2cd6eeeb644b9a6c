"""What a transcript shows of the project's files: every read and edit of every thread, in order."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from lapse.replay.calls import calls_with_cwd, shell_edits
from lapse.replay.incident import Incident
from lapse.transcript.actions import Command, Edit, Read
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript
from lapse.transcript.quoted_files import file_in_output, file_in_read, says_created, steering_files
from lapse.transcript.shell import effects_of, may_write, steps_of

_PRINTS_A_FILE = re.compile(r"\b(?:cat|sed|head) ")
_FROM_THE_TOP = re.compile(r"""(?:cat|sed -n ['"]?1,(\d{1,9})p['"]?|head -(?:n ?)?(\d{1,9})) [^\s-]\S*""")


class FileShown(Struct, frozen=True):
    """The model was shown a file, or a part of one."""

    path: str
    text: str
    whole: bool


class FileEdited(Struct, frozen=True):
    """The agent changed a file, or tried to."""

    edit: Edit
    sure: bool = True
    """The edit was made, and just as it is spelled out."""
    creates: bool = False


FileEvent = FileShown | FileEdited


class FileEvents(NamedTuple):
    """The events before the incident, and those after."""

    earlier: list[FileEvent]
    later: list[FileEvent]
    """From the incident's own turn on."""
    unread: int
    """How many earlier commands may have changed files in a way that no event shows."""


def events_around(incident: Incident) -> FileEvents:
    """Returns every event of the transcript, in order, split at the incident."""
    transcript = incident.diagnosis.transcript
    clock, moved = _Clock(transcript), _moved(incident)
    timed = [
        (clock.at(thread, number, answering=entry.turn > 0), moved.get(entry, entry))
        for thread in transcript.threads
        for number, entry in thread.entries()
        # A subagent's copy of its parent's history does nothing a second time.
        if entry.kind is Kind.STEERING or (entry.kind is Kind.CALL and (entry.turn or not thread.parent))
    ]
    now = clock.at(incident.thread, incident.turn, answering=True)
    earlier: list[FileEvent] = []
    later: list[FileEvent] = []
    unread = 0
    for moment, entry in sorted(timed, key=lambda pair: pair[0]):
        if moment < now:
            earlier.extend(_events_in(entry))
            unread += _writes_unseen(entry)
        else:
            later.extend(_events_in(entry))
    return FileEvents(earlier, later, unread)


def attempted_edits(incident: Incident) -> list[Edit]:
    """The edits of the incident's turn, whether or not they were let through."""
    moved = _moved(incident)
    entries = [moved.get(entry, entry) for entry in incident.thread.turn(incident.turn).entries]
    by_tools = [action for entry in entries for action in entry.actions if isinstance(action, Edit)]
    return by_tools + shell_edits(entries)


def _moved(incident: Incident) -> dict[Entry, Entry]:
    """Returns the calls that ran in another folder because of an earlier `cd`."""
    # Only the main thread's calls move, as a subagent's shell starts afresh at each.
    turns = incident.diagnosis.transcript.main.turns
    return calls_with_cwd((entry for turn in turns for entry in turn.entries), incident.project)


class _Clock:
    """Orders turns across threads. A subagent's come after the main turn that was the latest at the time."""

    def __init__(self, transcript: Transcript) -> None:
        self._main = transcript.main
        self._times = [turn.time for turn in self._main.turns]
        self._timed = all(self._times)
        self._starts = {
            thread: transcript.spawning_turn(thread) if thread.parent == self._main.id else 0
            for thread in transcript.threads
        }

    def at(self, thread: Thread, number: int, *, answering: bool) -> tuple[int, bool, str, str, int, bool]:
        """Returns a key that sorts turns by when they happened."""
        if thread is self._main:
            return number, False, "", "", 0, answering
        time, latest = "", 0
        if thread.turns:
            time = thread.turns[min(number, len(thread.turns)) - 1].time
        if self._timed:
            latest = bisect_right(self._times, time)
        return max(self._starts[thread], latest), True, time, thread.id, number, answering


def _events_in(entry: Entry) -> Iterator[FileEvent]:
    if entry.kind is Kind.STEERING:
        yield from (FileShown(path, text, True) for path, text in steering_files(entry).items())
        return
    result, actions = entry.result, entry.actions
    if result and result.refused:
        return
    failed = result is not None and result.failed
    shown = None
    # The result of a call with several actions cannot be told apart by file.
    if result and not (failed or result.cleared) and len(actions) == 1:
        shown = result
    for action in actions:
        if isinstance(action, Edit) and not failed:
            creates = action.kind == "write" and shown is not None and says_created(shown.text)
            yield FileEdited(action, sure=result is not None, creates=creates)
        elif isinstance(action, Read) and shown and not action.pattern:
            listing = file_in_read(shown.text, entry.name)
            if not listing:
                continue
            # A notebook is shown as its cells, which is not what the file holds.
            whole = action.whole and listing.whole and not action.path.endswith(".ipynb")
            yield FileShown(action.path, listing.text, whole)
        elif isinstance(action, Command):
            if not any(isinstance(other, Edit) for other in actions):
                yield from _changes_by(action, failed)
            if shown:
                yield from _printed_by(action, shown)


def _changes_by(command: Command, failed: bool) -> Iterator[FileEdited]:
    """Yields the edits that a shell command made."""
    # When a line of several steps fails, the fault is most often in the last, such as a test.
    if not may_write(command):
        return
    steps = steps_of(command)
    if failed:
        steps = steps[:-1]
    for step in steps:
        for edit in (action for action in step.actions if isinstance(action, Edit)):
            spelled_out = edit.kind in ("delete", "move") or (bool(edit.hunks) and edit.kind != "modify")
            yield FileEdited(edit, sure=spelled_out and not failed)


def _printed_by(command: Command, result: Entry) -> Iterator[FileShown]:
    """Yields the file that a lone `cat`, `sed` or `head` showed."""
    if not _PRINTS_A_FILE.search(command.text):
        return
    steps = [step for step in steps_of(command) if step.program != "cd"]
    if len(steps) != 1 or len(steps[0].actions) != 1:
        return
    read = steps[0].actions[0]
    if not isinstance(read, Read):
        return
    from_the_top = _FROM_THE_TOP.fullmatch(steps[0].text)
    if from_the_top or steps[0].program == "sed":
        text, uncut = file_in_output(result.text)
        most_lines = from_the_top and (from_the_top[1] or from_the_top[2])
        to_the_end = not most_lines or text.count("\n") < int(most_lines)
        yield FileShown(read.path, text, uncut and bool(from_the_top) and to_the_end)


def _writes_unseen(entry: Entry) -> bool:
    """Whether a call may have changed files in a way that no event shows."""
    commands = (action for action in entry.actions if isinstance(action, Command))
    ran = not (entry.result and entry.result.refused)
    return ran and any(may_write(command) and effects_of(command).unread for command in commands)
