"""Judges: each says what a passage makes of a rule."""

from lapse.errors import LapseError
from lapse.rules.judges.base import Judge
from lapse.rules.judges.text import TextJudge

JUDGES = ("auto", "text")


def choose_judge(name: str) -> Judge:
    """The judge of that name. `auto` is the best that is installed."""
    if name not in JUDGES:
        raise LapseError(f"there is no judge '{name}'; choose one of {', '.join(JUDGES)}")
    return TextJudge()
