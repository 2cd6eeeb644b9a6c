"""List prices: from the settings, or else from the table that comes with genai-prices."""

import re
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from lapse.cache import Cache, code_digest
from lapse.settings import Price, settings
from lapse.transcript.model import Turn
from lapse.transcript.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

# What a gateway or a cloud puts before a model's own name, as in `openai/` and `us.anthropic.`.
_ROUTE = re.compile(r"^(?:.*/)?(?:[a-z-]+\.)*")
_LONGEST_NAME = 200
_TIERS = ("fast", "priority", "flex")


class _Listing(Struct, frozen=True):
    """A price, and the requests that it is for. Of several that fit, the last one holds."""

    price: Price
    since: str = ""
    """A date in ISO 8601."""
    from_tokens: int = 0
    """Some models cost more from this size of context on."""


class PriceList:
    def __init__(self) -> None:
        self._listings = {model: [_Listing(price)] for model, price in settings().prices.items()}

    def price(self, model: str, when: str, context_tokens: int) -> Price | None:
        """Returns the price at a time in ISO 8601, or the latest if there is no time. None if unknown."""
        if model not in self._listings:
            self._listings[model] = listings_of(model)
        for listing in reversed(self._listings[model]):
            if listing.from_tokens <= context_tokens and (listing.since <= when or not when):
                return listing.price
        return None

    def of_turn(self, turn: Turn) -> Price | None:
        # A response of several passes is billed for the context each time, but the context sets the price.
        return self.price(billed_model(turn), turn.time, turn.recorded_tokens)


def billed_model(turn: Turn) -> str:
    """Returns the name under which a turn is priced: `gpt-5.5`, or `gpt-5.5 (priority)`."""
    if turn.tier in _TIERS:
        return f"{turn.model} ({turn.tier})"
    return turn.model


def cost_of(usage: Usage, price: Price) -> float:
    """Returns US dollars. Cached tokens with no price of their own cost the same as other input."""
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    write_1h = write if price.cache_write_1h is None else price.cache_write_1h
    return (
        usage.uncached * price.input
        + usage.cache_read * read
        + (usage.cache_write - usage.cache_write_1h) * write
        + usage.cache_write_1h * write_1h
        + usage.output * price.output
    ) / 1_000_000


def is_looked_up(model: str) -> bool:
    return not model or _disk_cache().get(model) is not None


@cache
def listings_of(model: str) -> list[_Listing]:
    """The library takes longer to import than most sessions take to read, so its answers are kept."""
    if not model:
        return []
    known = _disk_cache()
    listings = known.get(model)
    if listings is None:
        listings = _look_up(model[:_LONGEST_NAME])
        known.put(model, listings)
    return listings


def _disk_cache() -> Cache[list[_Listing]]:
    library = find_spec("genai_prices")
    installed = library and Path(str(library.origin)).stat().st_mtime_ns
    return Cache("prices", list[_Listing], f"{code_digest(__file__, 'settings.py')} {installed}")


def _look_up(model: str) -> list[_Listing]:
    # This reads the bundled table. The library fetches a newer one only when it is told to.
    from genai_prices import Usage as LibraryUsage
    from genai_prices import calc_price

    name, _, tier = model.lower().removesuffix(")").partition(" (")
    try:
        found = calc_price(LibraryUsage(), _ROUTE.sub("", name)).model
    except LookupError:
        return []
    listings = []
    for day in _days_of_change(found):
        noon = datetime.combine(day, time(12), UTC)
        prices = found.get_prices(noon, {"speed": tier, "service_tier": tier})
        # The library falls back on the standard price, which can be a fraction of the true one.
        if not tier or prices != found.get_prices(noon):
            listings += _by_context_size(prices, "" if day == date.min else day.isoformat())
    return listings


def _days_of_change(model: "ModelInfo") -> list[date]:
    constraints = [variant.constraint for variant in model.price_variants or ()]
    if isinstance(model.prices, list):
        constraints += [each.constraint for each in model.prices]
    return sorted({date.min, *(getattr(each, "start_date", date.min) for each in constraints)})


def _by_context_size(prices: "ModelPrice", since: str) -> list[_Listing]:
    from genai_prices.types import TieredPrices

    steps: dict[str, dict[int, float]] = {}
    for kind in Price.__struct_fields__:
        rate = getattr(prices, f"{kind}_mtok", None)
        if isinstance(rate, TieredPrices):
            steps[kind] = {0: float(rate.base)} | {tier.start + 1: float(tier.price) for tier in rate.tiers}
        elif rate is not None:
            steps[kind] = {0: float(rate)}
    if not {"input", "output"} <= steps.keys():
        return []
    listings = []
    rates: dict[str, float] = {}
    for from_tokens in sorted({start for starts in steps.values() for start in starts}):
        rates |= {kind: starts[from_tokens] for kind, starts in steps.items() if from_tokens in starts}
        listings.append(_Listing(Price(**rates), since, from_tokens))
    return listings
