"""Follows a session that is still being written."""

import os
from collections.abc import Iterable, Iterator
from threading import Lock

from lapse.diagnosis.opening import Opening
from lapse.diagnosis.result import Diagnosis
from lapse.diagnosis.sentences import state_sentence, violation_sentence
from lapse.rules.states import LOST, State
from lapse.transcript.loading import Loading
from lapse.transcript.model import Transcript

POLL_SECONDS = 0.5


class Following:
    """Notices when the transcript, a subagent's file or the ledger has changed."""

    def __init__(self, opening: Opening, loading: Loading) -> None:
        self._opening, self.loading = opening, loading
        self._reading = Lock()
        self._stamps = {loading.file: _stamp(loading.file)}

    def has_changed(self, diagnosis: Diagnosis) -> bool:
        """Since it was last asked. It only looks at the files' sizes and times."""
        stamps = {file: _stamp(file) for file in self._files(diagnosis)}
        known, self._stamps = self._stamps, stamps
        return any(stamp and stamp != known.get(file, stamp) for file, stamp in stamps.items())

    def catch_up(self) -> Transcript:
        """Reads only the new bytes, unless a file was replaced."""
        with self._reading:
            if not self.loading.can_go_on():
                self.loading = self._opening.start_loading()
            return self.loading.finish()

    def _files(self, diagnosis: Diagnosis) -> Iterable[str]:
        ledger = [str(diagnosis.ledger.path)] if diagnosis.ledger.path else []
        subagents = [thread.file for thread in diagnosis.transcript.threads if thread.parent]
        return {self.loading.file, f"{self.loading.file}-wal", *subagents, *ledger}


def news(before: Diagnosis, after: Diagnosis) -> Iterator[str]:
    """The rules that were lost, and those that were broken, at turns that `before` did not have."""
    known = {thread.id: len(thread.turns) for thread in before.transcript.threads}
    for report in after.rules:
        for thread_id, timeline in report.timelines.items():
            for change in timeline.changes:
                if change.turn > max(1, known.get(thread_id, 0)) and change.state in LOST | {State.UNKNOWN}:
                    yield f"{report.rule.id} {state_sentence(change)}"
    yield from (violation_sentence(v) for v in after.violations if v.turn > known.get(v.thread.id, 0))


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = os.stat(file)  # noqa: PTH116 (these are names, and may be no path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
