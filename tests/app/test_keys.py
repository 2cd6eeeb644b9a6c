import inspect
import json
import re
import subprocess
import sys

import pytest
from textual.actions import parse

from lapse.app import keys
from lapse.app.browser.screen import Browser
from lapse.app.dialogs.base import Menu
from lapse.app.investigation.screen import Investigation
from lapse.app.reading.screen import ReadingScreen
from lapse.app.widgets.lines import line
from lapse.rules.ledger import ledger_yaml
from tests.app.driving import investigating
from tests.talk import NO_LOCK, lock_incident

# Keys are bound as the app is imported, so other settings need another process.
SHOW_SCREENS = """
import asyncio, json, pathlib, sys
from tests.app.driving import investigating

async def main():
    async with investigating(pathlib.Path(sys.argv[1]), size=(200, 50)) as user:
        seen = []
        for key in sys.argv[2:]:
            await user.press(key)
            seen.append(user.sees)
    print(json.dumps(seen))

asyncio.run(main())
"""


@pytest.mark.parametrize("screen", [Investigation, ReadingScreen, Browser])
def test_every_key_has_an_action_that_takes_its_arguments(screen):
    for key in keys.flattened(screen.KEYS):
        _, name, arguments = parse(key.action)
        parameters = inspect.signature(getattr(screen, f"action_{name}")).parameters

        assert len(parameters) == 1 + len(arguments), key.action


def test_the_footer_the_tabs_and_sentences_name_the_keys_of_the_settings(tmp_path, monkeypatch, request):
    (tmp_path / "settings.toml").write_text(
        '[keys]\nbisect = "B"\nwindow-pane = "W"\npin-a-rule = "ctrl+n,P"\n'
    )
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    command = [sys.executable, "-c", SHOW_SCREENS, lock_incident().save(tmp_path), "7", "4", "W", "b", "B"]

    shown = subprocess.check_output(command, cwd=request.config.rootpath)
    replay, rules, window, old_key, new_key = json.loads(shown)

    assert re.search(r"W Window.*B bisects.*B bisect ", replay, re.DOTALL)
    assert "ctrl+n pins it" in rules
    assert "W again: " in window
    assert "Enter: bisect" not in old_key
    assert "Enter: bisect" in new_key


@pytest.mark.parametrize("screen", [Investigation, ReadingScreen, Browser])
def test_no_key_is_bound_twice_on_a_screen(screen):
    bound = [name for key in keys.flattened(screen.KEYS) for name in key.key.split(",")]

    assert len(bound) == len(set(bound))


@pytest.mark.parametrize(("presses", "chosen"), [(["down"], 1), (["down", "down", "up", "up"], 0)])
async def test_one_step_in_a_menu_passes_a_choice_that_wraps(tmp_path, presses, chosen):
    answers = []
    async with investigating(lock_incident().save(tmp_path), size=(80, 24)) as user:
        menu = Menu("Choose", [line("long words " * 15, target=n) for n in range(3)])
        await user.app.push_screen(menu, answers.append)
        await user.press()
        await user.press(*presses, "enter")

    assert answers == [chosen]
