"""Follows a session that is still being written."""

import os
from collections.abc import Iterable, Iterator
from threading import Lock

from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.result import Diagnosis, Violation
from lapse.diagnosis.sentences import state_sentence, violation_sentence
from lapse.rules.states import LOST, State
from lapse.transcript.loading import Loading
from lapse.transcript.model import Thread, Transcript, Turn
from lapse.units import counted

POLL_SECONDS = 0.5


class Follower:
    """Notices when the transcript, a subagent's file or the ledger has changed."""

    def __init__(self, open_options: OpenOptions, loading: Loading) -> None:
        self._open_options, self.loading = open_options, loading
        self._reading = Lock()
        self._stamps = {loading.file: _stamp(loading.file)}

    def has_changed(self, diagnosis: Diagnosis) -> bool:
        """Whether a file has changed since the last call. It only looks at sizes and times."""
        stamps = {file: _stamp(file) for file in self._files(diagnosis)}
        known, self._stamps = self._stamps, stamps
        return any(stamp and stamp != known.get(file, stamp) for file, stamp in stamps.items())

    def catch_up(self) -> Transcript:
        """Reads only the new bytes, unless a file was replaced or they change what came before."""
        with self._reading:
            if self.loading.can_go_on():
                transcript = self.loading.finish()
                if self.loading.can_go_on():  # The file can change while it is read.
                    return transcript
            self.loading = self._open_options.start_loading()
            return self.loading.finish()

    def _files(self, diagnosis: Diagnosis) -> Iterable[str]:
        files = {self.loading.file, f"{self.loading.file}-wal"}  # SQLite writes to the second one first.
        files.update(thread.file for thread in diagnosis.transcript.threads if thread.parent)
        if diagnosis.ledger.path:
            files.add(str(diagnosis.ledger.path))
        return files


def news(before: Diagnosis, after: Diagnosis) -> Iterator[str]:
    """Yields a sentence for each rule that was lost or broken in what `before` did not have."""
    earlier = {thread.id: thread for thread in before.transcript.threads}
    known = {
        thread.id: _shared_turns(earlier[thread.id], thread)
        for thread in after.transcript.threads
        if thread.id in earlier
    }
    old, new = before.transcript.main, after.transcript.main
    # A reader that goes on keeps its turns, though it can take back the last one.
    if known[new.id] < len(old.turns) and old.turns[:1] != new.turns[:1]:
        turns = counted(len(new.turns), "turn")
        yield f"the file was rewritten from turn {known[new.id] + 1} on, and now has {turns}"
    told = {_key(violation) for report in before.for_answer().rules for violation in report.violations}
    for report in after.for_answer().rules:
        label = "Suggested rule " if report.suggested else ""
        for thread_id, timeline in report.timelines.items():
            for change in timeline.changes:
                if change.turn > max(1, known.get(thread_id, 0)) and change.state in LOST | {State.UNKNOWN}:
                    yield f"{label}{report.rule.id} {state_sentence(change)}"
        for violation in report.violations:
            last_known = known.get(violation.thread.id, 0)
            # The last turn may have been half written, and have gained a call since.
            if violation.turn > last_known or (violation.turn == last_known and _key(violation) not in told):
                yield label + violation_sentence(violation)


def _key(violation: Violation) -> tuple[object, ...]:
    return violation.rule.id, violation.thread.id, violation.turn, violation.entry.digest, violation.path


def _shared_turns(before: Thread, after: Thread) -> int:
    """Counts the turns that both start with. If the file was replaced, those may be few or none."""
    for number, (old, new) in enumerate(zip(before.turns, after.turns, strict=False)):
        if old is not new and _opening(old) != _opening(new):
            return number
    return min(len(before.turns), len(after.turns))


def _opening(turn: Turn) -> tuple[str, list[int]]:
    return turn.time, [entry.digest for entry in turn.entries[:1]]


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = os.stat(file)  # noqa: PTH116 (these are names, and may be no path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
