from lapse.app.browser.screen import Browser
from lapse.diagnosis.open_options import OpenOptions
from tests.app.driving import investigating, running
from tests.billing import billed, lunch_break, set_prices, turns


async def test_the_chart_marks_a_lost_cache_and_the_panes_say_what_it_cost(tmp_path):
    set_prices()
    talk = turns(billed(read=100_000), model="small", talk=lunch_break())
    async with investigating(talk.save(tmp_path), size=(140, 60)) as user:
        await user.waits_for("~$2.70")
        lane = next(row for row in user.rows if row.startswith(" cache lost"))
        assert lane.split()[2:4] == ["$", "m"]
        await user.press("colon", "3", "enter", "1")
        assert "~$1.25: 0 uncached, 0 cache read, 100k cache write" in user.sees
        assert "$1.15 extra" in next(row for row in user.rows if row.startswith(" cache lost"))
        await user.press("6")
        assert "turn 4: model changed from large to small" in user.sees


async def test_the_browser_sums_the_listed_sessions(tmp_path):
    set_prices()
    lunch_break().save(tmp_path)
    async with running(Browser(tmp_path, OpenOptions(tmp_path)), (80, 24)) as user:
        await user.waits_for("Go on.")
        await user.press("dollar_sign")
        assert "estimated at list prices" in user.sees
        for name in ("2026-05-04", "/srv/shop", "large"):
            await user.waits_until(lambda name=name: any(name in r and "$2.60" in r for r in user.rows), name)
            await user.press("right")
