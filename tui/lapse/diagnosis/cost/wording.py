"""Costs in words, for the app and the CLI alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lapse.diagnosis.cost.spend import Spend
from lapse.printable import one_line
from lapse.transcript.usage import Usage
from lapse.units import counted, short_count

if TYPE_CHECKING:
    from lapse.diagnosis.cost.cache_losses import CacheLoss, ModelChange
    from lapse.diagnosis.cost.costs import Costs

ESTIMATE = "estimated at list prices"
# No provider drops a cache sooner, so a shorter pause explains nothing.
_SHORTEST_CACHE_SECONDS = 300
_MOST_NAMED = 3


def dollars(cost: float | None) -> str:
    """Spells a cost: $12.30, <$0.01, unknown."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.005:
        return "<$0.01"
    return f"${cost:,.2f}"


def about(cost: float) -> str:
    """Spells a cost where no heading says that it is an estimate: ~$12.30."""
    return f"~{dollars(cost)}".replace("~<", "<")


def money(spend: Spend) -> str:
    """Spells a sum, of which a part may be unknown: $12.30 + unknown."""
    if spend.unknown and spend.known_cost:
        return f"{dollars(spend.known_cost)} + unknown"
    return dollars(spend.cost)


def cost_caption(spend: Spend) -> str:
    """Spells a sum to stand among other facts: ~$12.30, or nothing if no part of it is known."""
    if not spend.known_cost:
        return ""
    if spend.unknown:
        return f"{about(spend.known_cost)} + unknown"
    return about(spend.known_cost)


def usage_sentence(usage: Usage) -> str:
    """Spells the tokens of each kind: 12 uncached, 98k cache read, 1.2k cache write, 310 output."""
    parts = []
    if usage.input:
        parts += [f"{short_count(usage.uncached)} uncached", f"{short_count(usage.cache_read)} cache read"]
    if usage.cache_write:
        parts.append(f"{short_count(usage.cache_write)} cache write")
    if usage.cache_write_1h == usage.cache_write > 0:
        parts[-1] += " (1 h)"
    elif usage.cache_write_1h:
        parts[-1] += f" ({short_count(usage.cache_write_1h)} for 1 h)"
    if usage.output:
        parts.append(f"{short_count(usage.output)} output")
    return ", ".join(parts)


def spend_sentence(spend: Spend) -> str:
    return ": ".join(filter(None, [money(spend), usage_sentence(spend.usage)]))


def caveats(spend: Spend) -> Iterator[str]:
    """Yields a sentence for each thing that the sum leaves out."""
    if spend.unpriced_models:
        names = [
            one_line(model, 40) or "a model that the log does not name" for model in spend.unpriced_models
        ]
        listed = ", ".join(names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            listed += f" and {len(names) - _MOST_NAMED:,} more"
        yield f"No price is known for {listed}. Add [prices] to the settings."
    if spend.uncounted:
        yield f"The log lacks the input tokens of {counted(spend.uncounted, 'response')}."
    if spend.missing_output:
        tokens = short_count(spend.missing_output)
        yield f"Some output was logged before it was complete: about {tokens} more tokens are not counted."


def loss_sentence(loss: "CacheLoss") -> str:
    sentence = "cache lost"
    if loss.model_changed:
        sentence += " with the change of model"
    elif (loss.seconds_since_last_turn or 0) > _SHORTEST_CACHE_SECONDS:
        sentence += f" {_duration(loss.seconds_since_last_turn or 0)} after the last turn"
    sentence += f": {short_count(loss.tokens)} tokens paid for again"
    if loss.extra_cost is None:
        return sentence
    return f"{sentence}, {dollars(loss.extra_cost)} extra"


def change_sentence(change: "ModelChange") -> str:
    return f"model changed from {one_line(change.before, 60)} to {one_line(change.after, 60)}"


def events(costs: "Costs") -> list[tuple[int, str]]:
    """Returns each change of model and each loss of the cache, with its turn, in order."""
    found = [(turn, change_sentence(change)) for turn, change in costs.model_changes.items()]
    found += [(turn, loss_sentence(loss)) for turn, loss in costs.cache_losses.items()]
    return sorted(found, key=lambda event: event[0])


def events_title(costs: "Costs") -> str:
    if not costs.cache_losses:
        return "Changes of model"
    title = f"The cache was lost at {counted(len(costs.cache_losses), 'turn')}"
    if costs.cost_of_losses is None:
        return title
    return f"{title}, which cost {dollars(costs.cost_of_losses)} extra"


def _duration(seconds: int) -> str:
    if seconds < 2 * 3600:
        return f"{seconds // 60} min"
    return f"{seconds // 3600} h"
