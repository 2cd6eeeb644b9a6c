"""How findings and the order of roles read, on the screen and in the terminal alike."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from lapse.diagnosis.result import Finding, Impact
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN
from lapse.units import counted

_ARROW = " → "
_MOST_STEPS = 12
_OPENING_STEPS = 3


def headline(count: int) -> str:
    return counted(count, "finding") if count else "No damage was found."


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Impact).index(finding.impact))


def reach(finding: Finding) -> str:
    """Says what a finding affects: "Affects turns 8 to 21"."""
    if finding.impact is not Impact.RESUME:
        return _affected_turns(finding)
    if finding.turns or finding.thread != MAIN:
        return f"{_affected_turns(finding)} Can stop a resume."
    return "Can stop a resume."


def _affected_turns(finding: Finding) -> str:
    turns, thread = finding.turns, ""
    if finding.thread != MAIN:
        thread = f" of thread {finding.thread}"
    if not turns:
        return f"Affects no recorded turn{thread}."
    if len(turns) == 1:
        return f"Affects turn {turns[0]}{thread}."
    return f"Affects turns {turns[0]} to {turns[-1]}{thread}."


def role_sequence(context: Iterable[Entry]) -> str:
    """Spells the roles, as in "system → user → (assistant → tool)×14". A long one loses its middle."""
    steps = list(_folded(list(_runs(context))))
    if len(steps) > _MOST_STEPS:
        hidden = slice(_OPENING_STEPS, _OPENING_STEPS - _MOST_STEPS + 1)
        steps[hidden] = ["…"]
    return _ARROW.join(steps) or "(empty)"


def _runs(context: Iterable[Entry]) -> Iterator[str]:
    """Yields each run of one role. Only prompts are counted: parallel results and the like are no news."""
    messages = (entry for entry in context if not entry.defines_tools)
    for role, entries in groupby(messages, key=lambda entry: entry.role):
        prompts = len({entry.place for entry in entries if entry.opens_exchange})
        yield f"{role}×{prompts}" if prompts > 1 else role


def _folded(runs: list[str]) -> Iterator[str]:
    """Folds each pair of runs that repeats into one step."""
    at = 0
    while at < len(runs):
        pair, times = runs[at : at + 2], 1
        while runs[at + 2 * times : at + 2 * times + 2] == pair:
            times += 1
        if times > 1:
            yield f"({_ARROW.join(pair)})×{times}"
            at += 2 * times
        else:
            yield runs[at]
            at += 1
