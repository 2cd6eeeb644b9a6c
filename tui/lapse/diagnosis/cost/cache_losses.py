"""Finds the turns that paid again for input that had been cached, and those where the model changed."""

from bisect import bisect_right
from itertools import pairwise

from msgspec import Struct

from lapse.diagnosis.cost.prices import PriceList, cost_of
from lapse.transcript.model import Thread, Turn
from lapse.transcript.usage import Usage
from lapse.units import seconds_of

# Smaller misses are routine: the end of a context is rewritten when old reasoning or a reminder leaves it.
_LEAST_TOKENS = 10_000
_LEAST_SHARE = 0.25


class CacheLoss(Struct, frozen=True):
    turn: int
    line: int
    tokens: int
    """Those that the turn before had in the cache, and this one did not read from it."""
    extra_cost: float | None
    """What they cost beyond reading them from the cache. None if the price is unknown."""
    seconds_since_last_turn: int | None
    model_changed: bool


class ModelChange(Struct, frozen=True):
    turn: int
    line: int
    before: str
    after: str


def model_changes(thread: Thread) -> list[ModelChange]:
    named = [turn for turn in thread.turns if turn.model]
    return [
        ModelChange(turn.number, turn.line, before.model, turn.model)
        for before, turn in pairwise(named)
        if turn.model != before.model
    ]


def cache_losses(thread: Thread) -> list[CacheLoss]:
    """After a compaction the context is new, so a miss there is no loss."""
    counted = [turn for turn in thread.turns if turn.recorded_tokens and turn.usage]
    caching_models = {turn.model for turn in counted if turn.usage.cache_read or turn.usage.cache_write}
    compactions = [compaction.turn for compaction in thread.compactions]
    prices, losses = PriceList(), []
    for before, turn in pairwise(counted):
        if turn.recorded_tokens - turn.usage.cache_read < _LEAST_TOKENS:
            continue
        # A response of several passes is billed for more than its context.
        cached = min(before.usage.cache_read + before.usage.cache_write, before.recorded_tokens)
        missed = min(cached, turn.recorded_tokens) - turn.usage.cache_read
        if missed < _LEAST_TOKENS or missed < cached * _LEAST_SHARE or turn.model not in caching_models:
            continue
        if bisect_right(compactions, before.number) == bisect_right(compactions, turn.number):
            extra, pause = _extra_cost(turn, missed, prices), _seconds_between(before, turn)
            losses.append(CacheLoss(turn.number, turn.line, missed, extra, pause, turn.model != before.model))
    return losses


def _extra_cost(turn: Turn, missed: int, prices: PriceList) -> float | None:
    price = prices.of_turn(turn)
    if price is None:
        return None
    written = min(missed, turn.usage.cache_write)
    paid = Usage(
        missed - written, cache_write=written, cache_write_1h=min(written, turn.usage.cache_write_1h)
    )
    return cost_of(paid, price) - cost_of(Usage(cache_read=missed), price)


def _seconds_between(before: Turn, turn: Turn) -> int | None:
    start, end = seconds_of(before.time), seconds_of(turn.time)
    if start and end:
        return end - start
    return None
