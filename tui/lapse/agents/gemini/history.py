"""The list of messages that a session edits, and what each edit or unlogged compaction takes out of it."""

from collections import defaultdict
from collections.abc import Iterable

from lapse.agents.gemini.messages import SESSION_CONTEXT
from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.model import CompactionKind, Turn

Messages = dict[str, list[Entry]]
_UNKNOWN = "(what was left of the earlier history, which this version of Gemini CLI does not log)"
# Without a notice, a smaller fall may be only another model's way of counting.
_TELLING_FALL = 0.05


class Originals:
    """Entries that the log may write out again. A copy gives way to the latest original like it."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._unclaimed: defaultdict[tuple[Kind, str, int], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._unclaimed[_likeness(entry)].append(entry)

    def claim(self, copy: Entry) -> Entry:
        twins = self._unclaimed.get(_likeness(copy))
        return twins.pop() if twins else copy

    def claim_all(self, copies: list[Entry]) -> list[Entry]:
        return [self.claim(copy) for copy in reversed(copies)][::-1]


class History:
    def __init__(self, thread: ThreadBuilder) -> None:
        self.thread = thread
        self.messages: Messages = {}
        """The entries of each message by its id, in the order of the context."""
        self._marked_summaries: set[Entry] = set()

    def extend(self, message_id: str, entries: list[Entry], turn: Turn | None = None) -> None:
        """Adds to the newest message, or starts one."""
        self.messages.setdefault(message_id, []).extend(entries)
        for entry in entries:
            self.thread.append(entry, turn)

    def become(self, messages: Messages, line: int, loss: CompactionKind = CompactionKind.TRUNCATED) -> None:
        """Takes on another list. `loss` is what to call it if more is lost than a summary explains."""
        before, had = self.thread.history, self._what_the_model_had()
        staying = {entry for entries in messages.values() for entry in entries}
        leaving = [entry for entry in before if entry not in staying]
        if leaving:
            _restore_originals(messages, Originals(leaving), had)
        self.messages = messages
        after = [entry for entries in messages.values() for entry in entries]
        if after == before:
            return
        self.thread.replace(after)
        self.thread.calls.update((entry.call_id, entry) for entry in after if entry.kind is Kind.CALL)
        held = set(after)
        lost = [entry for entry in leaving if entry in had and entry not in held and not _is_reloaded(entry)]
        self._mark_losses(lost, [entry for entry in after if entry not in had], line, loss)

    def _what_the_model_had(self) -> set[Entry]:
        turns = self.thread.turns
        return {*turns[-1].context, *turns[-1].entries} if turns else set()

    def _mark_losses(self, lost: list[Entry], new: list[Entry], line: int, loss: CompactionKind) -> None:
        results = {entry.call_id: entry for entry in lost if entry.kind is Kind.RESULT}
        cleared = set()
        for entry in new:
            if entry.kind is Kind.RESULT and (whole := results.get(entry.call_id)):
                entry.cleared, entry.turn = True, whole.turn
                entry.failed, entry.refused = whole.failed, whole.refused
                cleared.add(whole)
        if summaries := [e for e in new if e.kind is Kind.SUMMARY and e not in self._marked_summaries]:
            self._marked_summaries.update(summaries)
            self.thread.mark_compaction(CompactionKind.SUMMARY, summaries[-1].line)
            return
        if cleared:
            self.thread.mark_compaction(CompactionKind.CLEARED, line, "automatic")
        if len(lost) > len(cleared):
            self.thread.mark_compaction(loss, line, "manual" if loss is CompactionKind.REWIND else "")


def _restore_originals(messages: Messages, originals: Originals, had: set[Entry]) -> None:
    """A kept tail comes back under new ids, and a collapse moves entries from one message to another."""
    for entries in reversed(messages.values()):
        for position in reversed(range(len(entries))):
            entry = entries[position]
            is_new_summary = entry.kind is Kind.SUMMARY and position == 0  # Even if it reads as the last did.
            if entry not in had and not is_new_summary:
                entries[position] = originals.claim(entry)


def _likeness(entry: Entry) -> tuple[Kind, str, int]:
    """A copy can have a call's arguments in another order, and white space around a reply."""
    if entry.kind is Kind.CALL:
        return entry.kind, entry.call_id, entry.size
    return entry.kind, entry.call_id, hash(entry.text.strip()) if entry.kind is Kind.REPLY else entry.digest


def _is_reloaded(entry: Entry) -> bool:
    """Each start writes the session context anew, with that day's date and files."""
    return entry.kind is Kind.STEERING or entry.name == SESSION_CONTEXT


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
            self._forget(set(thread.history[notice[1] :]), CompactionKind.SUMMARY, notice[0])
        elif 0 < tokens < self._counted * (1 - _TELLING_FALL):
            self._forget({entry for entry in added if not entry.turn}, CompactionKind.UNEXPLAINED, place)

    def _forget(self, kept: set[Entry], loss: CompactionKind, place: Place) -> None:
        history, unknown = self._history, Entry(Kind.SUMMARY, _UNKNOWN, opaque=True, place=place)
        later = {key: entries for key, entries in history.messages.items() if entries and entries[0] in kept}
        history.messages = {f"unknown {place.key}": [unknown]} | later
        history.thread.replace(entry for entries in history.messages.values() for entry in entries)
        history.thread.mark_compaction(loss, place.line)
        self._counted = 0
