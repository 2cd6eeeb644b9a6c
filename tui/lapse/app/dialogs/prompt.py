"""A one-line question at the foot of the screen."""

from collections.abc import Callable
from typing import TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.widgets import Input, Label

from lapse.app.dialogs.base import Dialog
from lapse.errors import LapseError
from lapse.printable import one_line, printable

Answer = TypeVar("Answer")


class Prompt(Dialog[Answer]):
    """`read` turns the text into the answer. If it raises a `LapseError`, the question stays open."""

    def __init__(self, label: str, hint: str, read: Callable[[str], Answer], value: str = "") -> None:
        super().__init__()
        self._label, self._read = label, read
        self._input = Input(printable(value), hint, compact=True)

    def compose(self) -> ComposeResult:
        yield Container(Label(Text(f" {self._label} ")), self._input, id="prompt")

    def on_input_submitted(self, message: Input.Submitted) -> None:
        try:
            self.dismiss(self._read(message.value))
        except LapseError as error:
            self.notify(one_line(error.cause), severity="error", markup=False)
