"""The application: its themes, its command palette, and the first screen."""

import asyncio
import signal
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from rich.segment import Segment
from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widget import AwaitMount

from lapse.app import keys
from lapse.app.screen import MainScreen
from lapse.app.theme import THEMES
from lapse.errors import LapseError
from lapse.printable import as_ascii, is_unicode_terminal, printable
from lapse.settings import settings


class Ascii(LineFilter):
    """Redraws the screen in ASCII, for terminals that have nothing else."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(as_ascii(text), style, control) for text, style, control in segments]


class LapseApp(App[LapseError]):
    """Returns the error that ended it, if one did, for the CLI to print."""

    TITLE = "lapse"
    CSS_PATH = "lapse.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, first_screen: MainScreen) -> None:
        super().__init__()
        keys.check_settings()
        self._first_screen = first_screen
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = f"lapse-{settings().theme}"
        self._is_ascii = settings().ascii or not is_unicode_terminal()

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = list(super().get_line_filters())
        if self._is_ascii:
            filters.append(Ascii())
        return filters

    def get_default_screen(self) -> Screen[Any]:
        return self._first_screen

    def on_mount(self) -> None:
        if not self.is_headless:
            # A running agent has a session of its own, and ends only if the app gets to stop it.
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and not self.screen.is_mounted:
            # The key is meant for a dialog's field, which is not there yet.
            await AwaitMount(self.screen, [self.screen])
        await super().on_event(event)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Runs an action and shows any bad input. Every key, click and palette command comes here."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except LapseError as error:
            self.notify(printable(str(error)), severity="error", markup=False, timeout=8)
            return True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if not isinstance(screen, MainScreen):
            return
        for key in keys.flattened(screen.KEYS):
            if screen.check_action(key.action.partition("(")[0], ()):
                hint = f"{self.get_key_display(key.first)}  {key.tooltip}".strip()
                yield SystemCommand(key.description, hint, partial(screen.run_action, key.action))
