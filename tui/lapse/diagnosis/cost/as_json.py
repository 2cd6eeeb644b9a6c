"""Costs as the JSON that scripts depend on. Money is in US dollars at list prices."""

from lapse.diagnosis.cost.spend import Spend
from lapse.transcript.usage import Usage


def usage_json(usage: Usage, cost: float | None) -> dict[str, object]:
    return {
        "uncached_input_tokens": usage.uncached,
        "cache_read_tokens": usage.cache_read,
        "cache_write_tokens": usage.cache_write,
        "cache_write_1h_tokens": usage.cache_write_1h,
        "output_tokens": usage.output,
        "cost": cost and round(cost, 8),
    }


def spend_json(spend: Spend) -> dict[str, object]:
    return usage_json(spend.usage, spend.cost) | {
        "known_cost": round(spend.known_cost, 8),
        "responses": spend.responses,
        "uncounted_responses": spend.uncounted,
        "unpriced_models": spend.unpriced_models,
        "missing_output_tokens": spend.missing_output,
    }
