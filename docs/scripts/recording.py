"""Records the README's animation by pressing keys in the app: `python docs/scripts/recording.py`."""

import asyncio
import os
import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from lapse.app.app import LapseApp
from lapse.app.investigation.screen import Investigation
from lapse.diagnosis.open_options import OpenOptions
from lapse.rules.judges import Judging
from lapse.samples import find_sample

_OUT = Path(__file__).absolute().parents[1] / "recording.svg"
_WEB_FONTS = re.compile(r"@font-face \{.*?\}", re.DOTALL)
_SECONDS_A_FRAME = 4
# The keys that lead to each frame, and its caption.
_STEPS = (
    ((), "A scripted session, with no ledger"),
    (("C",), "C lists your corrections"),
    (("enter",), "Enter tells what led to one"),
    (("r", "enter", "enter"), "r tests the lead, here on the simulated agent"),
    (("x",), "x drafts a rule"),
    (("enter", "P"), "P tries it on past sessions"),
    (("I",), "I installs the guard"),
)


async def _frames(session: Path) -> list[str]:
    options = OpenOptions(session, judging=Judging("text"))
    app, frames = LapseApp(Investigation(options, options.start_loading(), "simulated")), []
    async with app.run_test(size=(100, 28)) as pilot:
        for keys, caption in _STEPS:
            if keys == ("I",):
                sys.executable = "/opt/lapse/bin/python"  # The hook names it, and the picture should not.
            for key in (None, *keys):
                if key:
                    await pilot.press(key)
                await pilot.pause(0.5)
                await app.workers.wait_for_complete()
            await pilot.pause(0.5)
            frames.append(_WEB_FONTS.sub("", app.export_screenshot(title=caption)))
    return frames


def _animated(frames: list[str]) -> str:
    """Shows each frame in turn. A viewer that cannot animate shows the first."""
    (view_box,) = re.findall(r'viewBox="[^"]+"', frames[0])[:1]
    style = (
        f"@keyframes turn {{ 0% {{ opacity: 1 }} {100 / len(frames):.2f}%, 100% {{ opacity: 0 }} }}"
        f".frame {{ animation: turn {_SECONDS_A_FRAME * len(frames)}s step-end infinite }}"
    )
    groups = []
    for number, frame in enumerate(frames):
        delay = f"animation-delay: {number * _SECONDS_A_FRAME}s"
        groups.append(f'<g class="frame" opacity="{int(not number)}" style="{delay}">{frame}</g>')
    return (
        f'<svg {view_box} xmlns="http://www.w3.org/2000/svg"><style>{style}</style>{"".join(groups)}</svg>\n'
    )


if __name__ == "__main__":
    with TemporaryDirectory(prefix="", dir="/tmp") as scratch, chdir(scratch):
        os.environ["HOME"] = scratch
        copy = Path(shutil.copy(find_sample("skill-listing").path, "session.jsonl"))
        _OUT.write_text(_animated(asyncio.run(_frames(copy))), encoding="utf-8")
