"""Prices each response, and sums what a thread or a session spent."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from msgspec import Struct

from lapse.diagnosis.cost.prices import PriceList, billed_model, cost_of
from lapse.printable import printable
from lapse.transcript.entry import FROM_MODEL
from lapse.transcript.model import Thread, Turn
from lapse.transcript.usage import NO_USAGE, SideRequest, Usage

Owner = TypeVar("Owner")

# An agent may log the count that a stream starts with, and never the final one.
_LARGEST_PLACEHOLDER = 100
_TEXT_PER_PLACEHOLDER = 4
_LEAST_MISSING_OUTPUT = 20


class Charge(Struct, frozen=True, array_like=True, gc=False):
    """One response, priced."""

    key: str
    """The same for each copy of the response, as in a fork."""
    time: str
    model: str
    usage: Usage
    cost: float | None
    """US dollars at list prices. None if the price is unknown, or the log lacks the input tokens."""
    missing_output: int = 0
    """About how many more tokens its text holds, if the log has only a placeholder for its output."""
    lacks_input: bool = False


class Spend(Struct, frozen=True, array_like=True):
    """The sum of some charges."""

    usage: Usage = NO_USAGE
    responses: int = 0
    known_cost: float = 0.0
    unknown: int = 0
    """How many responses have no known cost."""
    uncounted: int = 0
    """Of those, how many lack their input tokens. The others lack a price."""
    unpriced_models: tuple[str, ...] = ()
    missing_output: int = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.usage + other.usage,
            self.responses + other.responses,
            self.known_cost + other.known_cost,
            self.unknown + other.unknown,
            self.uncounted + other.uncounted,
            tuple(sorted({*self.unpriced_models, *other.unpriced_models})),
            self.missing_output + other.missing_output,
        )

    @property
    def cost(self) -> float | None:
        """US dollars at list prices, or None unless all of it is known."""
        if self.unknown:
            return None
        return self.known_cost


def total(charges: Iterable[Charge]) -> Spend:
    charges = list(charges)
    usages = [charge.usage for charge in charges]
    costs = [charge.cost for charge in charges if charge.cost is not None]
    usage = Usage(
        sum([each.uncached for each in usages]),
        sum([each.cache_read for each in usages]),
        sum([each.cache_write for each in usages]),
        sum([each.output for each in usages]),
        sum([each.cache_write_1h for each in usages]),
    )
    unknown = [charge for charge in charges if charge.cost is None]
    return Spend(
        usage,
        responses=len(charges),
        known_cost=sum(costs),
        unknown=len(unknown),
        uncounted=sum(charge.lacks_input for charge in unknown),
        unpriced_models=tuple(
            sorted({printable(charge.model) for charge in unknown if not charge.lacks_input})
        ),
        missing_output=sum([charge.missing_output for charge in charges]),
    )


def charges_in(threads: Iterable[Thread]) -> dict[Thread, list[Charge]]:
    """Returns one charge for each response, under the first thread that holds it."""
    prices = PriceList()
    return once_each({thread: _charges(thread, prices) for thread in threads})


def once_each(charges: Mapping[Owner, Iterable[Charge]]) -> dict[Owner, list[Charge]]:
    """Leaves each response with its first owner. A later copy can still have the fuller count of output."""
    fullest: dict[str, Charge] = {}
    keys: dict[Owner, list[str]] = {}
    for owner, copies in charges.items():
        own = keys[owner] = []
        for charge in copies:
            known = fullest.setdefault(charge.key, charge)
            if known is charge:
                own.append(charge.key)
            elif charge.usage.output > known.usage.output:
                fullest[charge.key] = charge
    return {owner: [fullest[key] for key in own] for owner, own in keys.items()}


def turn_cost(turn: Turn, prices: PriceList) -> float | None:
    price = prices.of_turn(turn)
    if price is None or not turn.usage.input:
        return None
    return cost_of(turn.usage, price)


def missing_output(turn: Turn) -> int:
    """Returns about how many tokens the turn wrote beyond its count, if that count is a placeholder."""
    logged = turn.usage.output
    if logged > _LARGEST_PLACEHOLDER or not turn.usage.input:
        return 0
    written = sum([entry.tokens for entry in turn.entries if entry.kind in FROM_MODEL])
    if written < logged * _TEXT_PER_PLACEHOLDER + _LEAST_MISSING_OUTPUT:
        return 0
    return written - logged


def _charges(thread: Thread, prices: PriceList) -> Iterator[Charge]:
    has_totals = any(request.covers_turns for request in thread.side_requests)
    has_counts = has_totals or any(turn.usage for turn in thread.turns)
    for turn in thread.turns:
        has_input = turn.usage.input > 0
        if has_counts and not (has_input or turn.usage.output):
            continue  # It was cut off before it was counted, or is a copy whose count was wiped.
        key, cost = _key(turn, thread, turn.number), turn_cost(turn, prices)
        missing = missing_output(turn) if has_input and not has_totals else 0
        yield Charge(key, turn.time, billed_model(turn), turn.usage, cost, missing, not has_input)
    for number, request in enumerate(thread.side_requests, len(thread.turns) + 1):
        price = prices.price(request.model, request.time, 0 if request.covers_turns else request.usage.input)
        cost = cost_of(request.usage, price) if price else None
        yield Charge(_key(request, thread, number), request.time, request.model, request.usage, cost)


def _key(response: Turn | SideRequest, thread: Thread, number: int) -> str:
    """Some gateways give every response the same id, so its input tokens are part of the key."""
    if response.response_id:
        return f"{response.response_id} {response.usage.input}"
    if response.time:
        return f"{response.time} {response.model} {response.usage.input} {response.usage.output}"
    return f"{thread.file} {thread.id} {number}"
