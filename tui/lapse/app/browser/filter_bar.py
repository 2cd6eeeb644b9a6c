"""The line in which the filter is typed. The list's cursor still moves while it has the focus."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from lapse.app import keys


class FilterBar(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "screen.step(-1)"),
        Binding("down", "screen.step(1)"),
        keys.FILTER_OPEN,
        keys.FILTER_LEAVE,
    ]

    def __init__(self) -> None:
        hint = "Title, project, branch or id · file:*.py · on:yesterday · on:2026-03-02"
        super().__init__(placeholder=hint, compact=True, select_on_focus=False)
