"""The dialogs that ask where to go: to a turn, a phrase or a thread."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.widgets import Input, Label

from lapse.app import theme
from lapse.app.dialogs.base import Dialog, Menu
from lapse.app.investigation.view import View
from lapse.app.widgets.lines import line
from lapse.diagnosis.phrases import Hits
from lapse.errors import LapseError
from lapse.printable import one_line, printable
from lapse.transcript.captions import thread_caption
from lapse.transcript.model import Thread
from lapse.transcript.moments import turn_at
from lapse.units import counted

AnswerT = TypeVar("AnswerT")


class Prompt(Dialog[AnswerT]):
    """A one-line question at the foot of the screen.

    `read` turns the text into the answer. If it raises a `LapseError`, the question stays open.
    """

    def __init__(self, label: str, hint: str, read: Callable[[str], AnswerT], value: str = "") -> None:
        super().__init__()
        self._label, self._read = label, read
        self._input = Input(printable(value), hint, compact=True)

    def compose(self) -> ComposeResult:
        yield Container(Label(Text(f" {self._label} ")), self._input, id="prompt")

    def on_input_submitted(self, message: Input.Submitted) -> None:
        try:
            self.answer(self._read(message.value))
        except LapseError as error:
            self.notify(one_line(error.cause), severity="error", markup=False)


def turn_prompt(thread: Thread) -> Prompt[int]:
    hint = "a turn (71), a time (14:05, 2026-03-02 14:05) or a line (line 412)"
    return Prompt("Go to", hint, partial(turn_at, thread))


def phrase_prompt(hits: Hits | None) -> Prompt[str]:
    return Prompt("/", "a phrase; empty ends the search", str, hits.phrase if hits else "")


def thread_menu(view: View, colours: theme.Colours) -> Menu:
    lines, violations = [], view.diagnosis.for_answer().violations
    for thread in view.transcript.threads:
        parts = [(thread_caption(thread), "bold" if thread is view.thread else "")]
        if thread.parent:
            parts.insert(0, ("↳ ", ""))
        broken = sum(violation.thread is thread for violation in violations)
        if broken:
            parts.append((f"  {theme.VIOLATION} {counted(broken, 'violation')}", colours.bad))
        lines.append(line(*parts, (f"  {thread.id}", colours.muted), target=thread))
    return Menu("Threads", lines)
