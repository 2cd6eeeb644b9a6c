"""A rule's state at each turn of a thread, with the evidence."""

from bisect import bisect_right

from msgspec import Struct

from lapse.rules.states import State
from lapse.transcript.entry import Entry


class Evidence(Struct, frozen=True):
    """A sentence, and the entry that carries it."""

    sentence: str
    entry: Entry
    quoted_only: bool = False
    """A summary holds the rule only by quoting the user."""
    by_model: bool = False
    """The state that rests on it is a model's reading of a summary."""


class Standing(Struct, frozen=True):
    """How a rule stands from `turn` until the next standing."""

    turn: int
    state: State
    evidence: Evidence | None = None
    """What the state rests on. For `dropped`, the statement that left."""
    statement: Evidence | None = None
    """The latest faithful statement that is in the context, if there is one."""


class Statement(Struct, frozen=True):
    """A faithful statement of a rule, and the turn that first received it."""

    turn: int
    evidence: Evidence


class Timeline(Struct, frozen=True):
    """How one rule stands over the turns of one thread."""

    standings: tuple[Standing, ...] = (Standing(1, State.UNSTATED),)
    """One at turn 1, and one wherever the state or its evidence changes."""
    statements: tuple[Statement, ...] = ()

    def at(self, turn: int) -> Standing:
        return self.standings[max(0, bisect_right(self.standings, turn, key=lambda s: s.turn) - 1)]

    @property
    def changes(self) -> list[Standing]:
        """The standing at turn 1, and each whose state differs from the one before."""
        pairs = zip(self.standings, (None, *self.standings), strict=False)
        return [now for now, before in pairs if before is None or now.state is not before.state]

    def since(self, turn: int) -> Standing:
        """The change that began the state at this turn."""
        return [change for change in self.changes if change.turn <= max(turn, 1)][-1]

    def last_stated_by_user(self, turn: int) -> Statement | None:
        by_user = (s for s in reversed(self.statements) if s.turn <= turn and s.evidence.entry.is_human)
        return next(by_user, None)
