"""The frames that dialogs are built on: one to read, and one to fill in."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, Label, Static

from lapse.app.look import colours_of
from lapse.app.widgets.document import Document, Line, Opened
from lapse.errors import LapseError
from lapse.printable import one_line, printable

Result = TypeVar("Result")

_SHORT_VALUE = 40


class Tick(Checkbox):
    """Textual's checkbox shows its state by colour alone."""

    def __init__(self, label: str, value: bool = False, *, id: str) -> None:
        super().__init__(Text(label), value, id=id, compact=True)

    def render(self) -> Content:
        label = self.label.stylize(self.get_visual_style("toggle--label"))
        return Content.assemble("[x] " if self.value else "[ ] ", label)


class Dialog(ModalScreen[Result | None]):
    AUTO_FOCUS = "Input, RowList, Button"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close")]

    def frame(self, title: str, hint: str, *children: Widget, classes: str = "") -> Container:
        frame = Container(*children, id="dialog", classes=classes)
        frame.border_title, frame.border_subtitle = Text(one_line(title)), Text(hint)
        return frame

    def answer(self, result: Result | None) -> None:
        """A repeated key or click can still arrive here, when dismissing would close the screen below."""
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.answer(None)


class Reading(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "close")]

    def __init__(self, title: str, body: Widget) -> None:
        super().__init__()
        self._heading, self._body = title, body

    def compose(self) -> ComposeResult:
        yield self.frame(self._heading, "Esc closes", self._body, classes="reading")


class Menu(Dialog[object]):
    """Gives the target of the line that is chosen."""

    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__()
        self._heading, self._lines = title, lines

    def compose(self) -> ComposeResult:
        choices = Document(self._lines)
        choices.styles.height = min(len(self._lines) + 1, self.app.size.height - 2)
        yield self.frame(self._heading, "Enter: choose · Esc: cancel", choices)

    def on_opened(self, message: Opened) -> None:
        message.stop()
        self.answer(message.target)


class Form(Dialog[Result]):
    """Says what will happen as the fields change, and does it on Enter. A `LapseError` is shown in place."""

    def __init__(self, title: str, verb: str) -> None:
        super().__init__()
        self._heading, self._verb = title, verb

    def fields(self) -> Iterable[Widget]:
        raise NotImplementedError

    def outlook(self) -> str:
        raise NotImplementedError

    def submit(self) -> Result:
        raise NotImplementedError

    def field(self, name: str, label: str, value: str = "", placeholder: str = "") -> Widget:
        entry = Input(printable(value), printable(placeholder), id=name, compact=True)
        # A long value is there to be read and amended; a short one, to be typed over.
        entry.select_on_focus = len(value) < _SHORT_VALUE
        return Container(Label(label, markup=False), entry, classes="field")

    def value(self, name: str) -> str:
        return self.query_one(f"#{name}", Input).value.strip()

    def path(self, name: str, what: str) -> Path:
        if not self.value(name):
            raise LapseError(f"Name the {what} to write.")
        return typed_path(self.value(name))

    def is_checked(self, name: str) -> bool:
        return self.query_one(f"#{name}", Checkbox).value

    def compose(self) -> ComposeResult:
        go = Button(self._verb, "primary", id="go", compact=True)
        buttons = Container(Button("Cancel", id="cancel", compact=True), go, id="buttons")
        hint = f"Enter: {self._verb.lower()} · Esc: cancel"
        yield self.frame(self._heading, hint, *self.fields(), Static(id="outlook"), buttons)

    def on_mount(self) -> None:
        for entry in self.query(Input):
            if not entry.select_on_focus:
                entry.cursor_position = 0
        self.look_ahead()

    @on(Input.Changed)
    @on(Checkbox.Changed)
    def look_ahead(self) -> None:
        try:
            self._say(self.outlook(), "")
        except LapseError as error:
            self._say(str(error), colours_of(self).warning)

    @on(Input.Submitted)
    @on(Button.Pressed, "#go")
    def _go(self) -> None:
        try:
            if self.is_active:
                self.answer(self.submit())
        except LapseError as error:
            self._say(str(error), f"bold {colours_of(self).bad}")

    @on(Button.Pressed, "#cancel")
    def _cancel(self) -> None:
        self.action_close()

    def _say(self, text: str, style: str) -> None:
        self.query_one("#outlook", Static).update(Text(printable(text), style))


def typed_path(text: str) -> Path:
    """No shell stands between a field and the file system, so `~` is expanded here."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path raises on an unknown user)


def listed(heading: str, lines: Sequence[str], most: int) -> str:
    more = [f"and {len(lines) - most} more"] * (len(lines) > most)
    return "\n  ".join([heading, *lines[:most], *more])
