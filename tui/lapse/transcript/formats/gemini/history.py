"""The list of messages that a session edits, and what each edit takes out of the context."""

from collections import defaultdict
from collections.abc import Iterable

from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.gemini.messages import SESSION_CONTEXT
from lapse.transcript.model import Loss, Turn

Messages = dict[str, list[Entry]]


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

    def become(self, messages: Messages, line: int, loss: Loss = Loss.TRUNCATED) -> None:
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

    def _mark_losses(self, lost: list[Entry], new: list[Entry], line: int, loss: Loss) -> None:
        results = {entry.call_id: entry for entry in lost if entry.kind is Kind.RESULT}
        cleared = set()
        for entry in new:
            if entry.kind is Kind.RESULT and (whole := results.get(entry.call_id)):
                entry.cleared, entry.turn = True, whole.turn
                entry.failed, entry.refused = whole.failed, whole.refused
                cleared.add(whole)
        if summaries := [e for e in new if e.kind is Kind.SUMMARY and e not in self._marked_summaries]:
            self._marked_summaries.update(summaries)
            self.thread.mark_compaction(Loss.SUMMARY, summaries[-1].line)
            return
        if cleared:
            self.thread.mark_compaction(Loss.CLEARED, line, "automatic")
        if len(lost) > len(cleared):
            self.thread.mark_compaction(loss, line, "manual" if loss is Loss.REWIND else "")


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
