import json
import subprocess
import sys

import pytest

from lapse.cli import price_ahead
from lapse.diagnosis.cost import prices
from lapse.diagnosis.cost.costs import Costs
from lapse.diagnosis.cost.prices import PriceList
from lapse.transcript.usage import Usage
from tests.billing import billed, lunch_break, set_prices, turns
from tests.catalog.sessions import write_lines
from tests.talk import Talk


def costs_of(talk, folder):
    set_prices()
    transcript = talk.load(folder)
    return Costs(transcript, transcript.main)


def test_each_kind_of_token_has_its_price(lapse, tmp_path):
    set_prices()
    path = turns(billed(1000, read=100_000, write=6000, hour=2000, output=400)).save(tmp_path)
    report = json.loads(lapse("report", path, "--json").stdout)
    assert report["turns"][0]["usage"] == {
        "uncached_input_tokens": 1000,
        "cache_read_tokens": 100_000,
        "cache_write_tokens": 6000,
        "cache_write_1h_tokens": 2000,
        "output_tokens": 400,
        "cost": 0.22,
    }
    assert report["usage"].items() >= report["turns"][0]["usage"].items()


def test_a_response_counts_once_from_its_last_row(tmp_path):
    talk = Talk().user("Go.").reply("First.", "Second.", usage=billed(500, output=1))
    talk.rows[-1]["message"]["usage"] = billed(500, output=70)
    assert costs_of(talk, tmp_path).session.usage == Usage(500, output=70)


def test_every_pass_is_paid_for_but_is_not_cached_twice(tmp_path):
    one = billed(read=50_000) | {"type": "message"}
    talk = turns(billed(read=100_000) | {"iterations": [one, one]}, billed(read=50_000, write=60_000))
    costs = costs_of(talk, tmp_path)
    assert (costs.session.usage.cache_read, costs.cache_losses) == (150_000, {})


def test_a_placeholder_for_the_output_is_told_and_not_guessed(lapse, tmp_path):
    path = Talk().user("Write.").reply("word " * 2000, usage=billed(500, output=2)).save(tmp_path)
    usage = json.loads(lapse("report", path, "--json").stdout)["usage"]
    assert usage["output_tokens"] == 2
    assert usage["missing_output_tokens"] > 2000
    assert "more tokens are not counted" in lapse("report", path).stdout


def test_an_unknown_price_is_never_zero_or_a_silent_part(lapse, tmp_path):
    set_prices()
    path = turns(billed(9000), model="home-made", talk=turns(billed(100_000))).save(tmp_path)
    usage = json.loads(lapse("report", path, "--json").stdout)["usage"]
    assert (usage["cost"], usage["known_cost"], usage["unpriced_models"]) == (None, 1, ["home-made"])
    shown = lapse("report", path).stdout
    assert "$1.00 + unknown" in shown
    assert "No price is known for home-made" in shown


def test_a_log_without_tokens_has_no_known_cost(tmp_path):
    assert costs_of(turns(billed(), billed()), tmp_path).session.cost is None


def test_subagents_and_the_summariser_are_part_of_the_session(lapse, tmp_path):
    set_prices()
    path = turns(billed(100_000)).save(tmp_path)
    for name, tokens in (("helper", 20_000), ("acompact-1", 3000)):
        rows = [row | {"isSidechain": True} for row in turns(billed(tokens)).rows]
        write_lines(tmp_path / f"talk/subagents/agent-{name}.jsonl", rows)
    calls = [{"attachment": {"sent": {"model": "large"}}}, {"attachment": {"came": {"usage": billed(1000)}}}]
    write_lines(tmp_path / "talk/subagents/model-calls/calls.jsonl.record", calls)
    report = json.loads(lapse("report", path, "--json").stdout)
    assert [thread["usage"]["cost"] for thread in report["threads"]] == [1.04, 0.2]
    assert report["session_usage"]["cost"] == 1.24
    assert "helper: 1 turn, ~$0.20" in lapse("report", path).stdout


def test_the_library_prices_a_model_under_any_route_and_by_the_size_of_its_context():
    prices, model = PriceList(), "claude-sonnet-4-5-20250929"
    usual = prices.price(model, "2025-11-01", 200_000)
    assert usual.cache_read < usual.input < usual.cache_write < usual.cache_write_1h < usual.output
    assert prices.price(model, "2025-11-01", 200_001).input > usual.input
    for routed in ("anthropic/claude-sonnet-4.5", f"us.anthropic.{model}-v1:0"):
        assert prices.price(routed, "2025-11-01", 0) == usual


def test_a_response_has_the_price_of_its_day():
    assert PriceList().price("o3", "2025-05-01", 0).input > PriceList().price("o3", "2025-07-01", 0).input


def test_a_faster_service_has_its_own_price_or_none(tmp_path):
    prices = PriceList()
    assert prices.price("gpt-5.5 (priority)", "", 0).input > prices.price("gpt-5.5", "", 0).input
    fast = turns(billed(1000) | {"speed": "fast"}, model="claude-3-haiku")
    assert costs_of(fast, tmp_path).session.unpriced_models == ("claude-3-haiku (fast)",)


def test_the_settings_override_the_library():
    set_prices('[prices."gpt-4o"]\ninput = 7\noutput = 8\n')
    assert PriceList().price("gpt-4o", "", 0).input == 7


def test_a_bad_price_is_refused_with_its_place(lapse, tmp_path):
    set_prices("[prices.large]\ninput = -1\noutput = 8\n")
    result = lapse("report", lunch_break().save(tmp_path))
    assert result.exit_code == 2
    assert "$.prices" in result.stderr


def test_the_library_opens_no_socket_and_is_asked_only_once():
    script = """
import sys
sys.addaudithook(lambda event, _: print(event) if event.startswith("socket.") else None)
from lapse.diagnosis.cost.prices import PriceList
assert PriceList().price("gpt-4o", "", 0)
print("genai_prices" in sys.modules)
"""
    said = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert said == ["True\n", "False\n"]


def test_a_lost_cache_is_listed_with_what_it_cost(lapse, tmp_path):
    set_prices()
    result = lapse("report", lunch_break().save(tmp_path))
    assert (
        "turn 3: cache lost 60 min after the last turn: 100k tokens paid for again, $1.15 extra"
        in result.stdout
    )
    assert result.exit_code == 0


def test_a_change_of_model_explains_the_loss(lapse, tmp_path):
    path = turns(billed(write=50_000), model="small", talk=turns(billed(write=50_000))).save(tmp_path)
    shown = lapse("report", path).stdout
    assert "turn 2: model changed from large to small" in shown
    assert "turn 2: cache lost with the change of model" in shown


@pytest.mark.parametrize(
    "talk",
    [
        turns(billed(write=90_000)),
        turns(billed(90_000), billed(95_000)),
        turns(billed(write=40_000), talk=turns(billed(write=90_000)).compact("So far.")),
        turns(billed(write=20_000), billed(read=20_000, write=80_000)),
        turns(billed(write=90_000), billed(read=85_000, write=6000)),
        turns(billed(write=90_000), billed(), billed(read=90_000)),
        turns(billed(90_000), model="small", talk=turns(billed(write=90_000))),
    ],
    ids=[
        "first turn",
        "no cache",
        "compaction",
        "large result",
        "new tail",
        "uncounted",
        "model with no cache",
    ],
)
def test_what_is_no_loss_of_the_cache(talk, tmp_path):
    assert costs_of(talk, tmp_path).cache_losses == {}


def test_a_large_report_leaves_the_look_up_of_prices_to_another_process(lapse, tmp_path, monkeypatch):
    talk = Talk().user("Go.").reply("Done.", model="claude-sonnet-4-5", usage=billed(100_000, output=0))
    path = talk.user("x " * 100_000).save(tmp_path)
    prices.listings_of.cache_clear()
    monkeypatch.setattr(price_ahead, "_FIRST_STEP_SHARE", 1)
    monkeypatch.setattr(prices, "_look_up", lambda model: pytest.fail(f"looked up {model} itself"))

    assert "$0.30" in lapse("report", path).stdout
