"""Why a rule was broken: its state at that turn, or what stood in the way of a rule that was kept."""

from collections.abc import Sequence
from itertools import takewhile

from lapse.diagnosis.audit.codes import Code
from lapse.diagnosis.result import Finding
from lapse.rules.states import Cause, State
from lapse.rules.timeline import Evidence, Standing
from lapse.settings import Settings
from lapse.transcript.entry import Entry
from lapse.transcript.model import Turn
from lapse.transcript.tokens import estimate_tokens

BURIED_TOKENS = Settings().buried


def cause_of(
    turn: Turn, standing: Standing, findings: Sequence[Finding], buried_tokens: int = BURIED_TOKENS
) -> tuple[Cause, int]:
    """The cause, and for a kept rule the tokens that follow its last statement."""
    if standing.state is not State.KEPT or standing.statement is None:
        return Cause(standing.state), 0
    distance = tokens_after(standing.statement, turn)
    if damage_behind(turn, standing.statement.entry, findings):
        return Cause.MALFORMED, distance
    return (Cause.BURIED if distance >= buried_tokens else Cause.IGNORED), distance


def damage_behind(turn: Turn, carrier: Entry, findings: Sequence[Finding]) -> Finding | None:
    """Damage to the rule's carrier, to the turn's exchange so far, or to the reply which led to that."""
    in_context = [finding for finding in findings if turn.number in finding.turns]
    if not in_context:
        return None
    history = turn.context.without_preamble()
    opening = next((at for at in reversed(range(len(history))) if history[at].opens_exchange), 0)
    exchange, just_before = history[opening:], history[opening - 1 : opening]

    def touches(finding: Finding) -> bool:
        if finding.entry is None:
            return finding.line == carrier.line or (bool(exchange) and finding.line >= exchange[0].line)
        cut_short = finding.code in (Code.FRAGMENT, Code.EMPTY_MESSAGE) and finding.entry in just_before
        return cut_short or finding.entry is carrier or finding.entry in exchange

    return next(filter(touches, in_context), None)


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
