"""What must not crash the app: a file that changes under a dialog, bad input in a callback, quick keys."""

import random
from threading import Event

import pytest
from textual import events
from textual.widgets import Input

from lapse.app.app import LapseApp
from lapse.app.browser.screen import Browser
from lapse.app.dialogs.help import Help
from lapse.app.keys import INVESTIGATION
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.phrases import find_phrase
from lapse.errors import LapseError
from lapse.rules.judges import Judging
from lapse.rules.rule import Rule
from tests.app.driving import investigating, running
from tests.talk import NO_LOCK, Talk, lock_incident


def notices(user):
    return [notice.message for notice in user.app._notifications]


async def grow(user, talk, folder):
    """Adds a turn, and waits until the screen under the dialog has it."""
    screen = user.app.screen_stack[0]
    turns = screen.state.view.last_turn
    talk.exchange("And then?").save(folder)
    await user.waits_until(lambda: screen.state.view.last_turn > turns)


async def test_a_curve_is_drawn_for_a_session_that_grew_while_its_form_was_open(tmp_path):
    talk = lock_incident()
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        await user.press("c")
        await grow(user, talk, tmp_path)
        await user.press("enter")

        assert "capped" in user.sees


async def test_a_rule_is_lifted_in_a_session_that_grew_while_the_menu_was_open(tmp_path):
    talk = lock_incident()
    async with investigating(talk.save(tmp_path), NO_LOCK, Rule("brief", "Be brief")) as user:
        await user.press("right", "L")
        await grow(user, talk, tmp_path)
        await user.choose("brief")

        assert "Lift brief" in user.sees


async def test_bad_input_that_a_menus_choice_meets_is_told(tmp_path, monkeypatch):
    (folder := tmp_path / ".claude").mkdir()
    monkeypatch.chdir(folder)
    async with investigating(Talk().exchange("Be brief. Be kind.").save(folder)) as user:
        await user.press("a")
        await user.choose("Be kind")

        assert "an agent's own folder" in notices(user)[0]


async def test_a_second_enter_finds_the_dialog_gone(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press(":", "2")
        field = user.app.focused
        for _ in range(2):
            user.app.screen.post_message(Input.Submitted(field, field.value))
        await user.press()

        assert "▲ 2" in user.sees


async def test_a_session_that_fails_under_a_dialog_leaves_with_it(tmp_path, monkeypatch):
    may_fail = Event()

    def diagnose(*_):
        may_fail.wait(30)
        raise LapseError("the ledger is bad")

    monkeypatch.setattr(OpenOptions, "diagnose", diagnose)
    lock_incident().save(tmp_path)
    browser = Browser(tmp_path, OpenOptions(tmp_path, judging=Judging("text")))
    async with running(browser) as user:
        await user.press("enter", "?")
        assert isinstance(user.app.screen, Help)
        may_fail.set()
        await user.waits_until(lambda: notices(user))
        await user.press()

        assert (user.app.screen, notices(user)) == (browser, ["the ledger is bad"])


async def test_escapes_in_the_task_do_not_reach_the_form_of_a_search(tmp_path):
    talk = Talk().exchange(NO_LOCK.text).user("Fix \x1b[2J it").write("checkout/a.py", "threading.Lock()")
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        await user.press("b")

        assert "Fix " in user.app.screen.query_one("#task").placeholder
        assert "\x1b" not in user.sees


async def test_a_project_is_read_only_once_its_path_is_typed_out(tmp_path, monkeypatch):
    (tmp_path / "work/shop").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("b", "tab", *"work")
        assert "scratch copy" not in user.sees
        await user.press(*"/shop", "enter")
        assert "work/shop." in user.sees
        assert "Enter: bisect" in user.sees


async def test_a_slow_search_does_not_replace_a_later_one(tmp_path, monkeypatch):
    may_end = Event()

    def find(thread, phrase):
        if phrase == "slow":
            may_end.wait(30)
        return find_phrase(thread, phrase)

    monkeypatch.setattr("lapse.app.investigation.state.find_phrase", find)
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("/", *"slow", "enter", "/", *"race", "enter")
        await user.waits_for("/race")
        may_end.set()
        await user.app.workers.wait_for_complete()
        await user.press()

        assert "/race" in user.sees


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [('bisekt = "B"', "no action is named 'bisekt'"), ('bisect = "B,"', "lacks a key")],
)
def test_a_bad_key_setting_is_named(tmp_path, monkeypatch, setting, complaint):
    (tmp_path / "settings.toml").write_text(f"[keys]\n{setting}")
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))

    with pytest.raises(LapseError, match=rf"settings\.toml: .*{complaint}"):
        LapseApp(Browser(tmp_path, OpenOptions(tmp_path)))


@pytest.mark.parametrize(("seed", "size"), [(1, (80, 24)), (2, (12, 5))])
async def test_no_keys_crash_it_while_the_file_is_replaced_emptied_and_deleted(
    tmp_path, monkeypatch, seed, size
):
    monkeypatch.chdir(tmp_path)
    leave_the_app = {"q", "o", "O", "r", "b", "m"}
    keys = {key for group in INVESTIGATION.values() for binding in group for key in binding.key.split(",")}
    keys = sorted(keys - leave_the_app) + ["enter", "escape", "escape", "down", "tab"] * 4
    chance, path = random.Random(seed), lock_incident().save(tmp_path)
    async with investigating(path, NO_LOCK, size=size) as user:
        for text in (Talk().user("[/srv] [@click=quit]").text(), "", lock_incident().text(), None):
            path.unlink() if text is None else path.write_text(text)
            await user.press(*chance.choices(keys, k=15))

        assert user.app.is_running


@pytest.mark.parametrize("key", ["Q", "M", "slash", "colon"])
async def test_what_is_typed_before_a_field_appears_lands_in_it(tmp_path, key):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        for name in (key, *"query"):
            user.app.post_message(events.Key(name, None))
        await user.waits_until(lambda: isinstance(user.app.focused, Input))
        await user.waits_until(lambda: user.app.focused.value == "query")
