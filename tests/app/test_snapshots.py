"""The main screens, as text. After a change on purpose, run with LAPSE_TEST_UPDATE=1 and read the diff."""

import os
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from lapse.rules.ledger import ledger_yaml
from lapse.samples import find_sample
from tests.app.driving import investigating
from tests.app.test_browser import browsing, save
from tests.talk import NO_LOCK, Talk, lock_incident

SNAPSHOTS = Path(__file__).with_name("snapshots")
SCREENS = {
    "incident-80x24": ("global-lock", (80, 24), ""),
    "incident-160x48": ("global-lock", (160, 48), ""),
    "compaction": ("global-lock", (120, 36), "w"),
    "context": ("global-lock", (120, 36), "2"),
    "rules": ("global-lock", (120, 36), "4"),
    "findings": ("aborted-stream", (120, 36), "5"),
    "window": ("buried-rule", (120, 36), "6"),
    "reader": ("global-lock", (100, 30), "v"),
}


def assert_as_before(name, user):
    drawn, path = "".join(f"{row.rstrip()}\n" for row in user.rows), SNAPSHOTS / f"{name}.txt"
    if os.environ.get("LAPSE_TEST_UPDATE"):
        path.write_text(drawn, encoding="utf-8")
    assert drawn == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", SCREENS)
async def test_a_screen_looks_as_it_did(name):
    sample, size, keys = SCREENS[name]
    async with investigating(find_sample(sample).path, size=size) as user:
        await user.press(*keys)
        await user.press()

        assert_as_before(name, user)


async def test_the_browser_looks_as_it_did(scratch_home, monkeypatch):
    now = datetime(2026, 5, 15, tzinfo=UTC)
    monkeypatch.setattr("lapse.app.browser.columns.time", SimpleNamespace(time=now.timestamp))
    # The path is below the preview's edge, but its wrapped length would show in the scrollbar.
    monkeypatch.setattr("lapse.app.browser.preview._MOST_ROWS", 1)
    folder = scratch_home / "sessions"
    save(lock_incident(), folder / "shop", "incident", 12)
    (folder / "shop/lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    save(Talk().exchange("Tidy the documentation"), folder, "tidy", 4, "/srv/docs")
    async with browsing(folder, (80, 24)) as user:
        await user.press()
        assert_as_before("browser", user)
