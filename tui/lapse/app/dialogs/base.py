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

from lapse.app import keys
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import ChoiceList, Line, Opened
from lapse.errors import LapseError
from lapse.printable import one_line, printable

AnswerT = TypeVar("AnswerT")

_SHORT_VALUE = 40


class TextCheckbox(Checkbox):
    """A checkbox that spells out its state, which Textual's shows by colour alone."""

    def __init__(self, label: str, value: bool = False, *, id: str) -> None:
        super().__init__(Text(label), value, id=id, compact=True)

    def render(self) -> Content:
        label = self.label.stylize(self.get_visual_style("toggle--label"))
        return Content.assemble("[x] " if self.value else "[ ] ", label)


class Dialog(ModalScreen[AnswerT | None]):
    AUTO_FOCUS = "Input, RowList, Button"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close")]

    def on_mount(self) -> None:
        # A notice about the step before would cover the keys in the frame's lower edge.
        self.app.clear_notifications()

    def frame(self, title: str, hint: str, *children: Widget, classes: str = "") -> Container:
        frame = Container(*children, id="dialog", classes=classes)
        frame.border_title, frame.border_subtitle = Text(one_line(title)), Text(hint)
        return frame

    def answer(self, result: AnswerT | None) -> None:
        # A repeated key or click can still arrive here, when dismissing would close the screen below.
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.answer(None)


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.QUIT.key, "close")]

    def __init__(self, title: str, body: Widget) -> None:
        super().__init__()
        self._heading, self._body = title, body

    def compose(self) -> ComposeResult:
        yield self.frame(self._heading, "Esc closes", self._body, classes="reading")


class Menu(Dialog[object]):
    """A list to choose from. Its answer is the target of the chosen line."""

    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__()
        self._heading, self._lines = title, lines

    def compose(self) -> ComposeResult:
        choices = ChoiceList(each._replace(hang=2) for each in self._lines)
        choices.styles.height = len(self._lines)
        choices.styles.max_height = self.app.size.height - 2
        yield self.frame(self._heading, "Enter: choose · Esc: cancel", choices)

    def on_opened(self, message: Opened) -> None:
        message.stop()
        self.answer(message.target)


class Form(Dialog[AnswerT]):
    """Says what will happen as the fields change, and does it on Enter. A `LapseError` is shown in place."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("pageup", "page(-1)"), Binding("pagedown", "page(1)")]

    def __init__(self, title: str, verb: str) -> None:
        super().__init__()
        self._heading, self._verb = title, verb

    def fields(self) -> Iterable[Widget]:
        raise NotImplementedError

    def preview(self) -> str:
        """Says what submitting would do."""
        raise NotImplementedError

    def submit(self) -> AnswerT:
        """Does it, and returns the dialog's answer."""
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
        yield self.frame(self._heading, hint, *self.fields(), Static(id="preview"), buttons)

    def on_mount(self) -> None:
        for entry in self.query(Input):
            if not entry.select_on_focus:
                entry.cursor_position = 0
        self.show_preview()

    def action_page(self, pages: int) -> None:
        """Scrolls a preview that is taller than the screen, such as a diff."""
        frame = self.query_one("#dialog")
        frame.scroll_relative(y=pages * (frame.size.height - 2), animate=False)

    @on(Input.Changed)
    @on(Checkbox.Changed)
    def show_preview(self) -> None:
        if self not in self.app.screen_stack:  # A worker can outlast the form.
            return
        try:
            self._say(self.preview(), "")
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
        self.query_one("#preview", Static).update(Text(printable(text), style))


def typed_path(text: str) -> Path:
    """Makes a path from a field's text. No shell has seen it, so `~` is expanded here."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path raises on an unknown user)


def listed(heading: str, lines: Sequence[str], most: int) -> str:
    if len(lines) > most:
        lines = [*lines[:most], f"and {len(lines) - most} more"]
    return "\n  ".join([heading, *lines])
