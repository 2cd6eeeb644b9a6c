"""What the main screens have in common: dialogs, notices, the help, and leaving."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual.notifications import SeverityLevel
from textual.screen import Screen

from lapse.app.keys import Key
from lapse.app.theme import THEMES
from lapse.errors import LapseError
from lapse.printable import printable

AnswerT = TypeVar("AnswerT")


class MainScreen(Screen[None]):
    KEYS: ClassVar[dict[str, list[Key]]] = {}
    """By the heading that they stand under in the help."""

    def ask(self, dialog: Screen[AnswerT | None], then: Callable[[AnswerT], object]) -> None:
        """Opens a dialog, and passes its answer to `then` unless it is cancelled. Bad input is shown."""

        def answered(answer: AnswerT | None) -> None:
            try:
                if answer is not None:
                    then(answer)
            except LapseError as error:
                self.tell(str(error), problem=True)

        self.app.push_screen(dialog, answered)

    def tell(self, message: str, *, problem: bool = False) -> None:
        severity: SeverityLevel = "error" if problem else "information"
        self.notify(printable(message), severity=severity, markup=False, timeout=8)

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
