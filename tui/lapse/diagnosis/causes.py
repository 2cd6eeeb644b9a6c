"""Why a rule was broken: its state at that turn, or what stood in the way of a rule that was kept."""

from itertools import takewhile

from lapse.rules.states import Cause, State
from lapse.rules.timeline import Standing
from lapse.transcript.entry import Entry
from lapse.transcript.model import Turn

BURIED_TOKENS = 20_000


def cause_of(turn: Turn, standing: Standing, buried_tokens: int = BURIED_TOKENS) -> tuple[Cause, int]:
    """The cause, and for a kept rule the tokens that follow its last statement."""
    if standing.state is not State.KEPT or standing.statement is None:
        return Cause(standing.state), 0
    distance = tokens_after(standing.statement.entry, turn)
    return (Cause.BURIED if distance >= buried_tokens else Cause.IGNORED), distance


def tokens_after(entry: Entry, turn: Turn) -> int:
    """An estimate, scaled to fit within the turn's recorded tokens."""
    later = takewhile(lambda other: other is not entry, reversed(list(turn.context)))
    return round(sum(other.tokens for other in later) * turn.scale)
