"""The order of roles in a context, on one line."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from lapse.transcript.entry import Entry

_ARROW = " → "
_MOST_STEPS = 12
_OPENING_STEPS = 3


def role_sequence(context: Iterable[Entry]) -> str:
    """system → user → (assistant → tool)×14 → assistant → user×2. A long one loses its middle."""
    steps = list(_folded(list(_runs(context))))
    if len(steps) > _MOST_STEPS:
        hidden = slice(_OPENING_STEPS, _OPENING_STEPS - _MOST_STEPS + 1)
        steps[hidden] = ["…"]
    return _ARROW.join(steps) or "(empty)"


def _runs(context: Iterable[Entry]) -> Iterator[str]:
    """Blocks of one answer, parallel results and injected notes are no news, so only prompts are counted."""
    messages = (entry for entry in context if not entry.defines_tools)
    for role, entries in groupby(messages, key=lambda entry: entry.role):
        prompts = len({entry.place for entry in entries if entry.opens_exchange})
        yield f"{role}×{prompts}" if prompts > 1 else role


def _folded(runs: list[str]) -> Iterator[str]:
    at = 0
    while at < len(runs):
        pair, times = runs[at : at + 2], 1
        while runs[at + 2 * times : at + 2 * times + 2] == pair:
            times += 1
        yield f"({_ARROW.join(pair)})×{times}" if times > 1 else runs[at]
        at += 2 * times if times > 1 else 1
