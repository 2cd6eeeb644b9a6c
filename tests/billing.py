"""Conversations with billed tokens, and prices that no update of the library changes."""

from lapse.settings import settings_path
from tests.talk import Talk

PRICES = """
[prices.large]
input = 10
output = 50
cache_read = 1
cache_write = 12.5
cache_write_1h = 20

[prices.small]
input = 1
output = 5
"""


def set_prices(text=PRICES):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_text(text)


def billed(uncached=0, read=0, write=0, output=0, hour=0):
    return {
        "input_tokens": uncached,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
        "output_tokens": output,
    }


def turns(*usages, model="large", talk=None, **extra):
    talk = talk or Talk()
    for usage in usages:
        talk.user("Go on.").reply("Done.", model=model, usage=usage, **extra)
    return talk


def lunch_break():
    """Costs $2.60. Turn 3 comes after an hour, and writes 100k tokens to the cache again."""
    talk = turns(billed(write=100_000), billed(read=100_000), timestamp="2026-05-04T12:00:00Z")
    return turns(billed(write=100_000), talk=talk, timestamp="2026-05-04T13:00:00Z")
