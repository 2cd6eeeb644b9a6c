"""Opens the app on a conversation, and reads the screen as its user would."""

import asyncio
from contextlib import asynccontextmanager

from lapse.app.app import LapseApp
from lapse.app.dialogs.base import Menu
from lapse.app.investigation.screen import Investigation
from lapse.diagnosis.open_options import OpenOptions
from lapse.rules.judges import Judging
from lapse.rules.ledger import ledger_yaml


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def rows(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def sees(self):
        return "\n".join(self.rows)

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def type(self, text):
        """Replaces what the focused field holds."""
        self.app.focused.value = text
        await self.pilot.pause()

    async def click(self, text, times=1):
        y, row = next((y, row) for y, row in enumerate(self.rows) if text in row)
        await self.pilot.click(offset=(row.index(text), y), times=times)
        await self.pilot.pause()

    async def choose(self, text):
        """Picks from the open menu, if there was more than one thing to pick."""
        if isinstance(self.app.screen, Menu):
            menu = self.app.focused
            index = next(n for n in range(menu.count) if text in menu.row(n).plain)
            await self.press(*["down"] * index, "enter")

    async def waits_for(self, text):
        await self.waits_until(lambda: text in self.sees, repr(text))

    async def waits_until(self, holds, what="it"):
        for _ in range(1500):
            if holds():
                return
            await asyncio.sleep(0.02)
        raise AssertionError(f"{what} never appeared on\n{self.sees}")


@asynccontextmanager
async def running(screen, size=(140, 44)):
    app = LapseApp(screen)
    async with app.run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        await app.workers.wait_for_complete()
        await pilot.pause()
        yield User(pilot)


def investigating(path, *rules, agent="simulated", size=(140, 44), **options):
    if rules:
        (path.parent / "lapse.yaml").write_text(ledger_yaml(rules))
    open_options = OpenOptions(path, **{"judging": Judging("text"), **options})
    return running(Investigation(open_options, open_options.start_loading(), agent), size)
