"""Finds the few units that a failure needs, by a binary search for each."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Unit = TypeVar("Unit")


def binary_reduce(units: Sequence[Unit], enough: Callable[[list[Unit]], bool]) -> list[Unit]:
    """The units that are needed, given that all of them are `enough`.

    Invariant: `undecided + needed` is enough. Each step drops as many undecided units from the end as it can,
    so the one before them is needed. If more units never cure the failure, none of the result can go.

    Cost: about log2(n) questions for each needed unit, and one each where they stand side by side.
    """
    undecided, first_try = list(units), len(units)
    needed: list[Unit] = []

    def can_drop(count: int) -> bool:
        return enough(undecided[:-count] + needed)

    while undecided:
        dropped = _largest(can_drop, len(undecided), first_try)
        del undecided[len(undecided) - dropped :]
        if undecided:
            needed.insert(0, undecided.pop())
        # The last gap is the best guess at the next.
        first_try = dropped + 1
    return needed


def _largest(holds: Callable[[int], bool], most: int, first_try: int) -> int:
    """The largest count up to `most` that holds, given that 0 does: by doubling, then by halving."""
    good, bad = 0, min(first_try, most)
    while holds(bad):
        if bad == most:
            return most
        good, bad = bad, min(2 * bad, most)
    while bad - good > 1:
        middle = (good + bad) // 2
        if holds(middle):
            good = middle
        else:
            bad = middle
    return good
