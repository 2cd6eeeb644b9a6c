"""The passes. Each only proposes histories, and the shrinker decides."""

from collections.abc import Callable, Set
from typing import Protocol

from lapse.replay.minimize.conversation import History, Part, removable_exchanges, removable_turns, without
from lapse.replay.minimize.sift import sift
from lapse.transcript.entry import Entry, Kind

_LARGE_CHARACTERS = 2000
_KEPT_AT_EACH_END = 200
_CUT = "\n[…]\n"


class Shrinking(Protocol):
    @property
    def best(self) -> History: ...

    @property
    def staying(self) -> Set[Entry]: ...

    def accepts(self, history: History) -> bool:
        """Whether the agent still breaks the rule under it. If so, it is the new `best`."""


def remove_exchanges(shrinker: Shrinking) -> None:
    """Invariant: an exchange goes whole, and never what must stay. Cost: log2(n) tries for each kept."""
    _remove(shrinker, removable_exchanges(shrinker.best, shrinker.staying))


def remove_turns(shrinker: Shrinking) -> None:
    """Invariant: a call goes with its results, and no prompt goes. Cost: log2(n) tries for each kept."""
    _remove(shrinker, removable_turns(shrinker.best, shrinker.staying))


def cut_results_to_their_ends(shrinker: Shrinking) -> None:
    """Invariant: only the text of large results changes. Cost: log2(n) tries for each that stays whole."""
    history = shrinker.best
    short = {result: result.with_text(_ends(result.text)) for result in _large_results(shrinker)}

    def enough(whole: list[Entry]) -> bool:
        return shrinker.accepts(tuple(e if e in whole else short.get(e, e) for e in history))

    sift(list(short), enough)


def halve_results(shrinker: Shrinking) -> None:
    """Invariant: as above, for results whose middle matters. Cost: up to two tries for each halving."""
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


def _remove(shrinker: Shrinking, parts: list[Part]) -> None:
    history = shrinker.best
    sift(parts, lambda kept: shrinker.accepts(without(history, set(parts).difference(kept))))


def _large_results(shrinker: Shrinking) -> list[Entry]:
    results = (e for e in shrinker.best if e.kind is Kind.RESULT and e not in shrinker.staying)
    return [result for result in results if result.size > _LARGE_CHARACTERS and not result.is_human]


def _accepted_half(shrinker: Shrinking, result: Entry) -> Entry | None:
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
