"""Draws the README's screenshot from the first sample: `python docs/scripts/screenshot.py`."""

import asyncio
import re
from pathlib import Path

from lapse.app.app import LapseApp
from lapse.app.investigation.screen import Investigation
from lapse.diagnosis.opening import Opening
from lapse.rules.judges import Judging
from lapse.samples import find_sample

_OUT = Path(__file__).parents[1] / "screenshot.svg"
_WEB_FONTS = re.compile(r"@font-face \{.*?\}", re.DOTALL)


async def _draw() -> str:
    opening = Opening(find_sample(None).path, judging=Judging("text"))
    app = LapseApp(Investigation(opening, opening.start_loading(), "simulated"))
    async with app.run_test(size=(124, 34)) as pilot:
        await pilot.pause()
        await app.workers.wait_for_complete()
        await pilot.pause()
        await pilot.press("w")
        await pilot.pause()
        return _WEB_FONTS.sub("", app.export_screenshot(title="lapse demo"))


if __name__ == "__main__":
    _OUT.write_text(asyncio.run(_draw()), encoding="utf-8")
