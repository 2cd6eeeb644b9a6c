import subprocess
import sys

import pytest

SLOW_TO_IMPORT = (
    "lapse.diagnosis.changes",
    "lapse.rules.suggest",
    "lapse.rules.judges.text",
    "lapse.replay.runner",
    "yaml",
    "aiohttp",
)


@pytest.mark.parametrize("screen", ["investigation", "browser"])
def test_a_first_paint_waits_for_no_slow_import(screen):
    code = f"import sys, lapse.app.app, lapse.app.{screen}.screen; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert [name for name in SLOW_TO_IMPORT if name in loaded] == []
