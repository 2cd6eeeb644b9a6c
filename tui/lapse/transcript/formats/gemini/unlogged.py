"""Finds the compactions of versions that log neither the summary nor what it replaced."""

from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.gemini.history import History
from lapse.transcript.model import Loss

_UNKNOWN = "(what was left of the earlier history, which this version of Gemini CLI does not log)"
# Without a notice, a smaller fall may be only another model's way of counting.
_TELLING_FALL = 0.05


class UnloggedCompactions:
    """All that came before one becomes a single opaque entry, since any part of it may be gone."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._notice: tuple[Place, int] | None = None
        self._counted = 0
        """The input tokens of the last turn that has them."""

    def note(self, text: str, place: Place) -> None:
        if not text or "compress" in text.lower():
            self._notice = (place, len(self._history.thread.history))

    def check(self, tokens: int, place: Place) -> None:
        """Looks at the input tokens of the turn that is about to be marked."""
        thread, notice, self._notice = self._history.thread, self._notice, None
        if not thread.turns:
            return
        last = thread.turns[-1]
        self._counted = last.recorded_tokens or self._counted
        if thread.just_compacted:
            self._counted = 0
        added = thread.history[last.context.length :]
        # Estimates are rough, so only half of what was added is counted on.
        if notice and (not self._counted or tokens < self._counted + sum(e.tokens for e in added) // 2):
            self._forget(set(thread.history[notice[1] :]), Loss.SUMMARY, notice[0])
        elif 0 < tokens < self._counted * (1 - _TELLING_FALL):
            self._forget({entry for entry in added if not entry.turn}, Loss.UNEXPLAINED, place)

    def _forget(self, kept: set[Entry], loss: Loss, place: Place) -> None:
        history, unknown = self._history, Entry(Kind.SUMMARY, _UNKNOWN, opaque=True, place=place)
        later = {key: entries for key, entries in history.messages.items() if entries and entries[0] in kept}
        history.messages = {f"unknown {place.key}": [unknown]} | later
        history.thread.replace(entry for entries in history.messages.values() for entry in entries)
        history.thread.mark_compaction(loss, place.line)
        self._counted = 0
