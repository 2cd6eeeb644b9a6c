"""Search, zoom, going to a time, following a live session, and how the screen adapts."""

import os
import subprocess
import sys

import pytest

from lapse.diagnosis.following import Follower, news
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.rules.ledger import ledger_yaml
from lapse.settings import settings
from lapse.transcript.moments import turn_at
from tests.app.driving import investigating
from tests.talk import NO_LOCK, Talk, lock_incident


def lane(user, label):
    return next(row for row in user.rows if row.startswith(f" {label}"))


def long_talk():
    talk = Talk().exchange(NO_LOCK.text)
    for number in range(2, 601):
        talk = talk.compact("We go on.") if number == 301 else talk
        talk.user("Next").write("checkout/a.py", "threading.Lock()") if number == 452 else talk.exchange(
            "Next"
        )
    return talk


def set_settings(text, home):
    (home / ".config/lapse").mkdir(parents=True)
    (home / ".config/lapse/settings.toml").write_text(text)


async def test_a_search_finds_tool_output_and_shows_when_it_was_in_the_context(tmp_path):
    talk = Talk().user("Build").call("Bash", "warning: Disk Quota", command="make").reply("Built.")
    talk.compact("We built it.").exchange("Why?", "The disk quota.")
    async with investigating(talk.save(tmp_path)) as user:
        await user.press("left", "left", "/", *"quota", "enter")
        await user.waits_for("tool result, line 3: warning: Disk Quota")
        await user.press("right")
        assert lane(user, "/quota").rstrip().endswith(" in context")
        await user.press("n")
        assert ("▲ 3" in user.sees, lane(user, "/quota").count("●")) == (True, 2)
        assert "not in context" in lane(user, "/quota")


async def test_the_chart_hides_no_flag_when_turns_share_columns_and_zooms_around_the_cursor(tmp_path):
    async with investigating(long_talk().save(tmp_path), NO_LOCK, size=(80, 24)) as user:
        assert {"┊", "✗"} <= set(lane(user, "no-lock"))
        await user.press("plus", "plus", "plus")
        assert {"┊", "✗"} & set(lane(user, "no-lock")) == {"✗"}
        await user.press(*["less_than_sign"] * 4)
        assert {"┊", "✗"} & set(lane(user, "no-lock")) == {"┊"}
        await user.press("minus", "minus", "minus")
        assert "turn 1 " in user.sees


async def test_two_turns_contexts_can_be_compared(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("d", "2", "enter")

        assert "From turn 2 to turn 5" in user.sees
        assert "lost, line 3: List the modules." in user.sees


def test_a_turn_is_found_by_its_number_a_line_or_a_time(tmp_path):
    main = lock_incident().load(tmp_path).main

    assert [turn_at(main, text) for text in ("3", "line 11", "2026-05-04T10:00:04Z")] == [3, 5, 2]
    with pytest.raises(LapseError, match="is not a turn"):
        turn_at(main, "yesterday")


async def test_a_growing_session_is_followed_and_a_lost_rule_raises_a_notice(tmp_path):
    talk = Talk().exchange(NO_LOCK.text)
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        grown = talk.compact("We go on.").exchange("Next").text()
        (tmp_path / "talk.jsonl").write_text(grown[:-30])
        await user.waits_for("1 compaction")
        (tmp_path / "talk.jsonl").write_text(grown)
        await user.waits_for("2 turns")

        await user.press()
        assert [note.message for note in user.app._notifications] == [
            "no-lock dropped from the context at turn 2"
        ]
        assert "▲ 2" in user.sees


def test_following_reads_on_in_a_grown_file_and_afresh_in_a_replaced_one(tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    talk = Talk().exchange(NO_LOCK.text)
    open_options = OpenOptions(talk.save(tmp_path))
    following = Follower(open_options, open_options.start_loading())
    first = open_options.diagnose(following.catch_up())
    assert not following.has_changed(first)

    talk.user("Go").write("checkout/a.py", "threading.Lock()").save(tmp_path)
    assert following.has_changed(first)
    grown = open_options.diagnose(following.catch_up())
    assert grown.transcript.main.turn(1) is first.transcript.main.turn(1)
    assert [sentence.partition(":")[0] for sentence in news(first, grown)] == ["no-lock broken at turn 2"]

    Talk().exchange("Another session " * 200).save(tmp_path)
    assert len(following.catch_up().main.turns) == 1


async def test_settings_choose_ascii_and_the_theme(tmp_path, scratch_home):
    set_settings('ascii = true\ntheme = "light"\n', scratch_home)
    async with investigating(lock_incident().exchange("日本語 é").save(tmp_path), NO_LOCK) as user:
        assert user.sees.isascii()
        assert {len(row) for row in user.rows} == {140}
        assert not user.app.current_theme.dark


def test_a_misspelt_setting_is_named(scratch_home):
    set_settings('jugde = "text"\n', scratch_home)

    with pytest.raises(LapseError, match=r"settings\.toml: .*jugde"):
        settings()


def test_a_shell_can_complete_commands():
    completing = {"_LAPSE_COMPLETE": "bash_complete", "COMP_WORDS": "lapse bis", "COMP_CWORD": "1"}
    program = "from lapse.cli import main; main(prog_name='lapse')"

    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | completing, capture_output=True, text=True
    )

    assert "plain,bisect" in done.stdout.splitlines()
