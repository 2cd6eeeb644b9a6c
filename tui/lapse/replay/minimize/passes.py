"""The passes. Each only proposes histories, and the shrinker decides."""

from collections.abc import Callable, Set
from typing import Protocol

from lapse.replay.minimize.conversation import History, Part, removable_exchanges, removable_turns, without
from lapse.transcript.entry import Entry, Kind

_LARGE_CHARACTERS = 2000
_KEPT_AT_EACH_END = 200
_CUT = "\n[…]\n"


class Shrinking(Protocol):
    """What a pass needs of the shrinker."""

    @property
    def best(self) -> History: ...

    @property
    def staying(self) -> Set[Entry]: ...

    def accepts(self, history: History) -> bool:
        """Whether the agent still breaks the rule under it. If so, it is the new `best`."""

    def reduce(self, parts: list[Part], history_with: Callable[[list[Part]], History]) -> None:
        """Makes `best` the history with only the parts that are needed."""


def remove_exchanges(shrinker: Shrinking) -> None:
    """Removes the exchanges that the failure does not need.

    Invariant: an exchange goes whole, and never what must stay. Cost: log2(n) tries for each kept.
    """
    _remove(shrinker, removable_exchanges(shrinker.best, shrinker.staying))


def remove_turns(shrinker: Shrinking) -> None:
    """Removes the turns that the failure does not need.

    Invariant: a call goes with its results, and no prompt goes. Cost: log2(n) tries for each kept.
    """
    _remove(shrinker, removable_turns(shrinker.best, shrinker.staying))


def cut_results_to_their_ends(shrinker: Shrinking) -> None:
    """Cuts the middle out of large tool results.

    Invariant: only the text of large results changes. Cost: log2(n) tries for each that stays whole.
    """
    history = shrinker.best
    short = {result: result.with_text(_ends(result.text)) for result in _large_results(shrinker)}

    def history_with(whole: list[Part]) -> History:
        cut = {result: ends for result, ends in short.items() if (result,) not in whole}
        return tuple(cut.get(entry, entry) for entry in history)

    shrinker.reduce([(result,) for result in short], history_with)


def halve_results(shrinker: Shrinking) -> None:
    """Halves the large results that are left.

    Invariant: only their text changes. Cost: up to two tries for each halving.
    """
    for result in _large_results(shrinker):
        left: Entry | None = result
        while left and left.size > _LARGE_CHARACTERS:
            left = _accepted_half(shrinker, left)


PASSES: tuple[Callable[[Shrinking], None], ...] = (
    remove_exchanges,
    remove_turns,
    cut_results_to_their_ends,
    halve_results,
)


def is_large_result(entry: Entry) -> bool:
    return entry.kind is Kind.RESULT and entry.size > _LARGE_CHARACTERS and not entry.is_human


def _remove(shrinker: Shrinking, parts: list[Part]) -> None:
    history = shrinker.best
    shrinker.reduce(parts, lambda kept: without(history, set(parts).difference(kept)))


def _large_results(shrinker: Shrinking) -> list[Entry]:
    return [entry for entry in shrinker.best if is_large_result(entry) and entry not in shrinker.staying]


def _accepted_half(shrinker: Shrinking, result: Entry) -> Entry | None:
    """Returns the half of a result with which the agent still breaks the rule, if there is one."""
    text = result.text
    middle = _cut_near(text, len(text) // 2)
    for half in map(result.with_text, (text[:middle] + _CUT, _CUT + text[middle:])):
        if shrinker.accepts(tuple(half if entry is result else entry for entry in shrinker.best)):
            return half
    return None


def _ends(text: str) -> str:
    head, tail = _cut_near(text, _KEPT_AT_EACH_END), _cut_near(text, len(text) - _KEPT_AT_EACH_END)
    return text[:head] + _CUT + text[tail:]


def _cut_near(text: str, position: int) -> int:
    """The end of a line or a word just before the position, if there is one."""
    breaks = (text.rfind(mark, position - _KEPT_AT_EACH_END, position) for mark in "\n ")
    return next((found for found in breaks if found >= 0), position)
