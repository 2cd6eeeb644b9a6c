"""The states that a rule can be in at a turn, and the causes of a violation."""

from enum import StrEnum


class State(StrEnum):
    UNSTATED = "unstated"
    KEPT = "kept"
    WEAKENED = "weakened"
    CONTRADICTED = "contradicted"
    DROPPED = "dropped"
    UNSURE = "unsure"
    UNKNOWN = "unknown"
    LIFTED = "lifted"


LOST = frozenset({State.WEAKENED, State.CONTRADICTED, State.DROPPED})
"""The states that count as something found."""

BEST_TO_WORST = (
    State.UNSTATED, State.KEPT, State.LIFTED, State.UNKNOWN,
    State.UNSURE, State.WEAKENED, State.DROPPED, State.CONTRADICTED,
)  # fmt: skip


def worse(one: State, other: State) -> State:
    """The one that a chart shows where turns share a column."""
    return max(one, other, key=BEST_TO_WORST.index)


class Cause(StrEnum):
    """The rule's state at the violation, or for a kept rule one of the last three."""

    UNSTATED = "unstated"
    WEAKENED = "weakened"
    CONTRADICTED = "contradicted"
    DROPPED = "dropped"
    UNSURE = "unsure"
    UNKNOWN = "unknown"
    MALFORMED = "malformed"
    BURIED = "buried"
    IGNORED = "ignored"
