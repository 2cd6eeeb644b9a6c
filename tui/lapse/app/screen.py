"""What the main screens have in common: one list of keys feeds the bindings, the help and the palette."""

from typing import ClassVar

from textual.binding import Binding
from textual.screen import Screen

from lapse.app.look import THEMES
from lapse.printable import printable


def key(keys: str, action: str, title: str, detail: str = "", shown_as: str | None = None) -> Binding:
    """The first of `keys` is the one that hints show."""
    name = action.replace("_", "-").replace("('", "-").replace("')", "")
    return Binding(keys, action, title, tooltip=detail, key_display=shown_as, id=name)


COMMON_KEYS = [
    key("T", "switch_theme", "Light or dark"),
    key("question_mark", "help", "Help", "Every key, and what the signs mean"),
    key("q", "leave", "Quit"),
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

    def action_help(self) -> None:
        from lapse.app.dialogs.help import Help

        self.app.push_screen(Help(self.KEYS))

    def action_switch_theme(self) -> None:
        self.app.theme = next(theme.name for theme in THEMES if theme.dark != self.app.current_theme.dark)

    def action_leave(self) -> None:
        self.app.exit()
