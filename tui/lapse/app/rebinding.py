"""Checks the keys that the settings give. Only those who give any pay for loading every screen's."""

from lapse.app.browser import keys as browser
from lapse.app.investigation import keys as investigation
from lapse.app.reading import keys as reading
from lapse.errors import LapseError
from lapse.settings import settings, settings_path


def check_action_names() -> None:
    groups = (group for screen in (browser, investigation, reading) for group in screen.KEYS.values())
    known = {binding.id for group in groups for binding in group}
    for name in settings().keys:
        if name not in known:
            raise LapseError(f"no action is named {name!r}; see docs/reference.md", settings_path())
