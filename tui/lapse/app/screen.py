"""What the main screens have in common: one list of keys feeds the bindings, the help and the palette."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual.binding import Binding
from textual.screen import Screen

from lapse.app.look import THEMES
from lapse.errors import LapseError
from lapse.printable import printable
from lapse.settings import settings

Answer = TypeVar("Answer")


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

    def ask(self, dialog: Screen[Answer | None], then: Callable[[Answer], object]) -> None:
        """Unless the dialog is cancelled, `then` gets its answer. Bad input is told, as in an action."""

        def answered(answer: Answer | None) -> None:
            try:
                if answer is not None:
                    then(answer)
            except LapseError as error:
                self.tell(str(error), problem=True)

        self.app.push_screen(dialog, answered)

    def tell(self, message: str, *, problem: bool = False) -> None:
        self.notify(
            printable(message), severity="error" if problem else "information", markup=False, timeout=8
        )

    def fail(self, error: LapseError) -> None:
        """Leaves this screen, and whatever is open over it, because of bad input."""
        if self is self.app.screen_stack[0]:
            self.app.exit(error)
        elif self in self.app.screen_stack:
            while not self.is_active:
                self.app.pop_screen()
            self.tell(str(error), problem=True)
            self.dismiss()

    def action_help(self) -> None:
        from lapse.app.dialogs.help import Help

        self.app.push_screen(Help(self.KEYS))

    def action_switch_theme(self) -> None:
        self.app.theme = next(theme.name for theme in THEMES if theme.dark != self.app.current_theme.dark)

    def action_leave(self) -> None:
        if self is self.app.screen_stack[0]:
            self.app.exit()
        elif self.is_active:
            self.dismiss()
