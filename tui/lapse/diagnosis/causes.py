"""Why a rule was broken: its state at that turn, or what stood in the way of a rule that was kept."""

from collections.abc import Sequence

from lapse.diagnosis.result import Finding
from lapse.rules.states import Cause, State
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.context import Context
from lapse.transcript.entry import Entry
from lapse.transcript.model import AuditCode, Turn
from lapse.transcript.tokens import estimate_tokens


def cause_of(
    turn: Turn, standing: Standing, findings: Sequence[Finding], buried_tokens: int, distances: "Distances"
) -> tuple[Cause, int]:
    """Returns the cause, and for a kept rule the tokens that follow its last statement."""
    if standing.state is not State.KEPT or standing.statement is None:
        return Cause(standing.state), 0
    distance = distances.tokens_after(standing.statement, turn)
    if damage_behind(turn, standing.statement.entry, findings):
        return Cause.MALFORMED, distance
    if distance >= buried_tokens:
        return Cause.BURIED, distance
    return Cause.IGNORED, distance


def damage_behind(turn: Turn, carrier: Entry, findings: Sequence[Finding]) -> Finding | None:
    """Finds damage to the rule's carrier, the turn's exchange so far, or the reply which led to that."""
    in_context = [finding for finding in findings if turn.number in finding.turns]
    if not in_context:
        return None
    history = turn.context.without_preamble()
    opening = next((at for at in reversed(range(len(history))) if history[at].opens_exchange), 0)
    exchange, just_before = history[opening:], history[opening - 1 : opening]

    def touches(finding: Finding) -> bool:
        if finding.entry is None:
            return finding.line == carrier.line or (bool(exchange) and finding.line >= exchange[0].line)
        cut_short = (
            finding.code in (AuditCode.FRAGMENT, AuditCode.EMPTY_MESSAGE) and finding.entry in just_before
        )
        return cut_short or finding.entry is carrier or finding.entry in exchange

    return next(filter(touches, in_context), None)


def tokens_after(statement: Evidence, turn: Turn) -> int:
    return Distances().tokens_after(statement, turn)


class Distances:
    """Measures how far back statements lie. Thousands of violations can follow one, so it is found once."""

    def __init__(self) -> None:
        self._tokens_through: dict[tuple[object, ...], int] = {}

    def tokens_after(self, statement: Evidence, turn: Turn) -> int:
        """Estimates the tokens that follow a statement, scaled to fit within the turn's recorded ones."""
        # Successive contexts grow in one list, so the same entries precede the statement in each.
        key = (statement.entry, statement.sentence, id(turn.context.history), turn.context.preamble)
        if key not in self._tokens_through:
            self._tokens_through[key] = _tokens_through(statement, turn.context)
        return round(max(0, sum(turn.estimates) - self._tokens_through[key]) * turn.scale)


def _tokens_through(statement: Evidence, context: Context) -> int:
    carrier, tokens = statement.entry, 0
    for entry in context:
        tokens += entry.tokens
        if entry is carrier:
            if statement.sentence in carrier.text:
                tokens -= estimate_tokens(carrier.text.rpartition(statement.sentence)[2])
            return tokens
    return 0
