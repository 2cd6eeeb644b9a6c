"""The application: its themes, its command palette, and the first screen."""

import asyncio
import signal
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.screen import Screen

from lapse.app.ascii import Ascii
from lapse.app.look import THEMES
from lapse.app.screen import MainScreen
from lapse.errors import LapseError
from lapse.printable import is_unicode_terminal, printable
from lapse.settings import settings


class LapseApp(App[LapseError]):
    """Returns the error that ended it, if one did, for the CLI to print."""

    TITLE = "lapse"
    CSS_PATH = "lapse.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, first_screen: MainScreen) -> None:
        super().__init__()
        if settings().keys:
            from lapse.app.rebinding import check_action_names

            check_action_names()
        self._first_screen = first_screen
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = f"lapse-{settings().theme}"
        self._is_ascii = settings().ascii or not is_unicode_terminal()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), Ascii()] if self._is_ascii else super().get_line_filters()

    def get_default_screen(self) -> Screen[Any]:
        return self._first_screen

    def on_mount(self) -> None:
        if not self.is_headless:
            # A running agent has a session of its own, and ends only if the app gets to stop it.
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Every key, click and palette command passes through here, so bad input is told in one place."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except LapseError as error:
            self.notify(printable(str(error)), severity="error", markup=False, timeout=8)
            return True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for binding in screen.actions() if isinstance(screen, MainScreen) else ():
            hint = f"{self.get_key_display(binding)}  {binding.tooltip}".strip()
            yield SystemCommand(binding.description, hint, partial(screen.run_action, binding.action))
