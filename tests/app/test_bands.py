from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from lapse.app.investigation.bands import bar
from lapse.app.theme import DARK
from lapse.transcript.context import Split
from tests.app.driving import investigating
from tests.talk import NO_LOCK, lock_incident


def eighths_by_band(split, tokens_per_row):
    drawn = Counter()
    for sign, style in bar(split, tokens_per_row, DARK, is_plain=False):
        lower, _, upper = style.partition(" on ")
        drawn[lower] += " ▁▂▃▄▅▆▇█".index(sign)
        drawn[upper] += 8 - " ▁▂▃▄▅▆▇█".index(sign)
    return [drawn[colour] for colour in DARK.bands]


def test_a_small_summary_is_a_sliver_and_larger_instructions_show():
    _, instructions, summary, *_ = eighths_by_band(Split(40_000, 17_000, 6_500, 70_000, 150_000), 60_000)
    assert (instructions, summary) == (2, 1)


@settings(derandomize=True, database=None, deadline=None)
@given(st.tuples(*[st.sampled_from([0, 300, 3_000, 9_000, 31_000, 120_000])] * 5).filter(any))
def test_a_bar_has_its_true_height_and_no_band_is_a_row_out(tokens):
    drawn = eighths_by_band(Split(*tokens), 24_000)
    assert sum(drawn) == max(1, round(sum(tokens) / 3_000))
    assert all(abs(height - true / 3_000) <= 8 for height, true in zip(drawn, tokens, strict=True))


async def test_a_small_screen_has_whole_tab_names_and_can_drop_the_chart(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK, size=(80, 24)) as user:
        assert all(word in user.sees for word in ("3 Compaction", "5 Findings", "7 Replay", "/ search"))
        await user.press("H")
        assert ("not recorded" in user.sees, "Turns" in user.sees) == (False, True)
        await user.press("z")
        assert "Turns" not in user.sees
        await user.press("H", "z")
        assert "not recorded" in user.sees
