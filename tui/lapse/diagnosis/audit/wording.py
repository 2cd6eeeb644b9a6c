"""How findings read, on the screen and in the terminal alike."""

from lapse.diagnosis.result import Finding
from lapse.transcript.model import MAIN
from lapse.units import counted


def headline(count: int) -> str:
    return counted(count, "finding") if count else "No damage was found."


def reach(finding: Finding) -> str:
    """Affects turns 8 to 21."""
    turns, thread = finding.turns, "" if finding.thread == MAIN else f" of thread {finding.thread}"
    if not turns:
        return f"Affects no recorded turn{thread}."
    return f"Affects {f'turns {turns[0]} to {turns[-1]}' if len(turns) > 1 else f'turn {turns[0]}'}{thread}."
