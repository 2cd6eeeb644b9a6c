"""What the main screens have in common: one list of keys feeds the bindings, the help and the palette."""

from typing import ClassVar

from textual.binding import Binding
from textual.screen import Screen

from lapse.app.look import THEMES
from lapse.errors import LapseError
from lapse.printable import printable
from lapse.settings import settings


def key(keys: str, action: str, title: str, detail: str = "") -> Binding:
    """The settings can give other keys, under the title in lower case with dashes."""
    name = title.lower().replace(" ", "-")
    return Binding(settings().keys.get(name, keys), action, title, tooltip=detail, id=name)


COMMON_KEYS = [
    key("T", "switch_theme", "Light or dark"),
    key("question_mark", "help", "Help", "Every key, and what the signs mean"),
    key("q", "leave", "Quit", "Or go back to the screen before"),
]


class MainScreen(Screen[None]):
    KEYS: ClassVar[dict[str, list[Binding]]] = {}
    """By the heading that they stand under in the help."""

    def actions(self) -> list[Binding]:
        """Those that apply now."""
        bindings = (binding for group in self.KEYS.values() for binding in group)
        return [
            b.with_key(b.key.split(",")[0], b.key_display)
            for b in bindings
            if self.check_action(b.action, ())
        ]

    def tell(self, message: str | None, *, problem: bool = False) -> None:
        """None is what a cancelled dialog gives."""
        if message is None:
            return
        self.notify(
            printable(message), severity="error" if problem else "information", markup=False, timeout=8
        )

    def fail(self, error: LapseError) -> None:
        """Leaves this screen because of bad input."""
        if len(self.app.screen_stack) > 1:
            self.tell(str(error), problem=True)
            self.dismiss()
        else:
            self.app.exit(error)

    def action_help(self) -> None:
        from lapse.app.dialogs.help import Help

        self.app.push_screen(Help(self.KEYS))

    def action_switch_theme(self) -> None:
        self.app.theme = next(theme.name for theme in THEMES if theme.dark != self.app.current_theme.dark)

    def action_leave(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.dismiss()
        else:
            self.app.exit()
