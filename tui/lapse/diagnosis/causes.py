"""Why a rule was broken: its state at that turn, or what stood in the way of a rule that was kept."""

from itertools import takewhile

from lapse.rules.states import Cause, State
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.model import Turn
from lapse.transcript.tokens import estimate_tokens

BURIED_TOKENS = 20_000


def cause_of(turn: Turn, standing: Standing, buried_tokens: int = BURIED_TOKENS) -> tuple[Cause, int]:
    """The cause, and for a kept rule the tokens that follow its last statement."""
    if standing.state is not State.KEPT or standing.statement is None:
        return Cause(standing.state), 0
    distance = tokens_after(standing.statement, turn)
    return (Cause.BURIED if distance >= buried_tokens else Cause.IGNORED), distance


def tokens_after(statement: Evidence, turn: Turn) -> int:
    """An estimate, scaled to fit within the turn's recorded tokens."""
    entry = statement.entry
    rest = (
        estimate_tokens(entry.text.rpartition(statement.sentence)[2])
        if statement.sentence in entry.text
        else 0
    )
    later = takewhile(lambda other: other is not entry, reversed(list(turn.context)))
    return round((rest + sum(other.tokens for other in later)) * turn.scale)
