"""Ties a subagent to the call that started it: the one that has its first prompt as an argument."""

from collections.abc import Iterable

from lapse.transcript import fields, tools
from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.entry import Kind

# A subagent starts while its parent waits, or just after.
_RECENT_TURNS = 2


class SubagentMatcher:
    """The call, or its id, may show only in the parent's next request, so the search is made again then."""

    def __init__(self) -> None:
        self._orphans: dict[ThreadBuilder, set[ThreadBuilder]] = {}
        """Each with the threads that have not taken a turn since it began."""
        self._claimed: set[str] = set()

    def find(self, child: ThreadBuilder, others: Iterable[ThreadBuilder]) -> None:
        parents = [thread for thread in others if thread is not child]
        if not any(self._claim(child, parent) for parent in parents):
            self._orphans[child] = set(parents)

    def settle(self, parent: ThreadBuilder) -> None:
        for child, parents in list(self._orphans.items()):
            if parent in parents:
                parents.remove(parent)
                if self._claim(child, parent) or not parents:
                    del self._orphans[child]

    def _claim(self, child: ThreadBuilder, parent: ThreadBuilder) -> bool:
        tasks = {entry.text for entry in child.turns[0].context if entry.kind is Kind.PROMPT}
        for call in (entry for turn in parent.turns[-_RECENT_TURNS:] for entry in turn.entries):
            if call.kind is Kind.CALL and call.call_id and call.call_id not in self._claimed:
                arguments = tools.arguments_of(call.text)
                if not tasks.isdisjoint(fields.texts(list(arguments.values()))):
                    child.parent, child.spawned_by = parent.id, call.call_id
                    child.title = fields.text(arguments.get("description"))
                    self._claimed.add(call.call_id)
                    return True
        return False
