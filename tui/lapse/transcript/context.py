"""A context: the entries that a model received, as a view that many turns share."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from msgspec import Struct

from lapse.transcript.entry import Entry, Kind


class Split(NamedTuple):
    """Tokens by source, in the order that the chart stacks them."""

    unrecorded: int = 0
    instructions: int = 0
    summary: int = 0
    conversation: int = 0
    tool_results: int = 0


_BAND = dict.fromkeys(Kind, 3) | {
    Kind.SYSTEM: 1,
    Kind.STEERING: 1,
    Kind.INJECTED: 1,
    Kind.SUMMARY: 2,
    Kind.RESULT: 4,
}


def tally(totals: list[int], entries: Iterable[Entry]) -> list[int]:
    """Adds the entries' estimated tokens to `totals`, which is ordered as `Split` is."""
    for entry in entries:
        totals[_BAND[entry.kind]] += entry.tokens
    return totals


class Context(Struct, frozen=True, eq=False):
    """A preamble, then the first `length` entries of a list that only ever grows.

    Successive turns share one list, so a context costs the same whatever its size.
    The preamble is what is sent apart from the history: the system prompt and the tools.
    """

    history: list[Entry]
    length: int
    preamble: tuple[Entry, ...] = ()

    def __iter__(self) -> Iterator[Entry]:
        return chain(self.preamble, islice(self.history, self.length))

    def __len__(self) -> int:
        return len(self.preamble) + self.length

    def without_preamble(self) -> list[Entry]:
        return self.history[: self.length]

    def added_to(self, earlier: "Context") -> list[Entry] | None:
        """The entries that follow an earlier context, if this one is known to have grown from it."""
        if (
            self.history is earlier.history
            and self.length >= earlier.length
            and self.preamble is earlier.preamble
        ):
            return self.history[earlier.length : self.length]
        return None

    def changes_from(self, earlier: "Context") -> tuple[list[Entry], list[Entry]]:
        """The entries that left and those that came, each in context order."""
        added = self.added_to(earlier)
        if added is not None:
            return [], added
        before, after = set(earlier), set(self)
        return [e for e in earlier if e not in after], [e for e in self if e not in before]


EMPTY = Context([], 0)
