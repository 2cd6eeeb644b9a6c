import pytest

from lapse.app.investigation.plot import Scale
from lapse.app.keys import INVESTIGATION
from tests.app.driving import investigating
from tests.talk import NO_LOCK, Talk, lock_incident, use


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
async def test_the_answer_comes_first_and_the_cursor_is_on_the_violation(tmp_path, size):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK, size=size) as user:
        lane = next(row for row in user.rows if row.startswith(" no-lock "))

        assert user.rows[1].startswith(" ✗ no-lock broken at turn 5: weakened")
        assert lane.index("━") < lane.index("┊") < lane.index("╍") < lane.index("✗")
        assert "▲ 5" in user.sees


async def test_one_cursor_moves_the_chart_the_list_and_the_pane(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        assert "+LOCK = threading.Lock()" in user.sees
        await user.press("left", "left")
        assert all(text in user.sees for text in ("▲ 3", "▶3", "Turn 3 "))
        await user.click("List the modules.")
        assert "▲ 2" in user.sees
        await user.click("┊")
        assert "before turn 4" in user.sees


async def test_the_compaction_pane_shows_each_rule_before_and_after(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("w")

        assert "in context → weakened" in user.sees
        assert "before, prompt at line 1: Never use a global lock in checkout." in user.sees
        assert "after, summary at line 8: Be careful with concurrency." in user.sees


async def test_the_context_pane_lists_what_the_model_received_and_opens_an_entry(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.click("Context")
        assert "summary [no-lock: weakened]" in user.sees
        await user.press("tab", "down", "enter")
        await user.waits_for("summary · line 8")


async def test_without_a_ledger_the_screen_says_how_to_make_one(tmp_path):
    async with investigating(Talk().exchange("Hello").save(tmp_path)) as user:
        await user.press("4")

        assert "lapse.yaml" in user.sees


async def test_markup_and_escapes_are_shown_as_text(tmp_path):
    hostile = "[/srv/x] [@click=app.quit]x[/] \x1b[2J \u202e \ud83d"
    talk = (
        Talk()
        .user(hostile)
        .call(hostile, hostile, command=hostile)
        .compact(hostile)
        .exchange(hostile, hostile)
    )
    async with investigating(talk.save(tmp_path)) as user:
        for key in "123456":
            await user.press(key)
            assert not set("\x1b\u202e\ud83d") & set(user.sees)
        await user.press("1")

        assert "[/srv/x] [@click=app.quit]x[/] ␛[2J <U+202E> <U+D83D>" in user.sees


async def test_a_damaged_line_is_counted_and_shown(tmp_path):
    path = lock_incident().save(tmp_path)
    path.write_text(path.read_text() + '{"half": ')
    async with investigating(path, NO_LOCK) as user:
        await user.press("5")

        assert "1 finding" in user.rows[0]
        assert "torn-line line 15" in user.sees


async def test_a_transcript_without_turns_opens_and_every_key_is_harmless(tmp_path):
    async with investigating(Talk().user("Anyone there?").save(tmp_path), NO_LOCK, size=(40, 12)) as user:
        await user.press(
            "left", "right", "]", "[", "i", "w", *"123456", "down", "enter", "b", "escape", "e", "escape"
        )

        assert user.app.is_running


async def test_the_help_and_the_palette_list_every_action(tmp_path):
    titles = {binding.description for group in INVESTIGATION.values() for binding in group}
    async with investigating(lock_incident().save(tmp_path), NO_LOCK, size=(140, 120)) as user:
        offered = {command.title for command in user.app.get_system_commands(user.app.screen)}
        await user.press("?")

        assert {title for title in titles if title not in user.sees} == set()
        assert titles - offered == {
            "Stop the search",
            "Choose a thread",
            "Leave the subagent",
            "Next hit",
            "Previous hit",
        }


@pytest.mark.parametrize(("turns", "room"), [(1, 50), (7, 50), (49, 50), (51, 50), (9973, 61)])
def test_every_turn_has_a_column_that_holds_it(turns, room):
    scale = Scale(1, turns, room)

    assert all(turn in scale.turns_at(scale.column_of(turn)) for turn in range(1, turns + 1))


async def test_a_subagent_is_entered_from_its_call_and_has_its_own_lanes(tmp_path):
    talk = (
        Talk()
        .exchange(NO_LOCK.text)
        .user("Delegate")
        .reply(use("t", "Task", prompt="Look", description="Scout"))
    )
    talk.user("Look", parentUuid=None, isSidechain=True).reply("Seen.", isSidechain=True)
    talk.result("t", "Seen.", parentUuid="u4").reply("Done.")
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        await user.click("↳ subagent Scout", times=2)
        assert "subagent Scout · 1 turn" in user.rows[0]
        assert "unstated" in next(row for row in user.rows if row.startswith(" no-lock "))
        await user.press("u")
        assert "▲ 2" in user.sees
        await user.press("t", "down", "enter")
        assert "subagent Scout · 1 turn" in user.rows[0]


async def test_the_window_pane_shows_what_filled_the_context_and_caps_draw_over_the_chart(tmp_path):
    talk = Talk().user(NO_LOCK.text).call("Bash", "test PASSED\n" * 3000, command="pytest").reply("Green.")
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        await user.press("right", "6")
        assert "Bash, 1 call" in user.sees
        assert "Capping test output" in user.sees
        await user.press("c", "enter")
        assert "•" in user.sees
        assert any(row.startswith(" estimate ") for row in user.rows)
