"""The help: every key of the screen, and what the signs mean."""

from collections.abc import Iterator
from typing import ClassVar

from textual.binding import Binding, BindingType

from lapse.app import look
from lapse.app.dialogs.base import Reading
from lapse.app.widgets.document import BLANK, Document, Line, line
from lapse.rules.states import State

_LIST_KEYS = {
    "↑ ↓ k j": "Move in the list or pane that has the focus; also PgUp, PgDn, g and G",
    "tab": "Move the focus",
    "enter": "Open what is under the cursor; so does a double click",
    "ctrl+p": "The command palette",
}
_STATES = {
    State.KEPT: "the context holds the rule, word for word or faithfully reworded",
    State.WEAKENED: "it holds only a softer or narrower form",
    State.CONTRADICTED: "it states or permits the opposite",
    State.DROPPED: "it no longer holds the rule",
    State.UNSURE: "it holds something close, which the judge cannot call",
    State.UNKNOWN: "the rule may be in a part that the log lacks",
    State.LIFTED: "the user or the ledger ended the rule",
    State.UNSTATED: "the rule has not been stated yet",
}


class Help(Reading):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark", "close")]

    def __init__(self, keys: dict[str, list[Binding]]) -> None:
        self._keys, self._document = keys, Document()
        super().__init__("Help", self._document)

    def on_mount(self) -> None:
        self._document.set_lines(self._lines(look.colours_of(self)))

    def _lines(self, colours: look.Colours) -> Iterator[Line]:
        for heading, bindings in self._keys.items():
            yield line((heading, "bold"))
            for binding in bindings:
                shown = " ".join(
                    self.app.get_key_display(binding.with_key(k)) for k in binding.key.split(",")
                )
                detail = f": {binding.tooltip[0].lower()}{binding.tooltip[1:]}" if binding.tooltip else ""
                yield line(
                    (f"{shown:<10}", f"bold {colours.accent}"),
                    binding.description,
                    (detail, colours.muted),
                    indent=1,
                )
            yield BLANK
        yield line(("Everywhere", "bold"))
        for shown, meaning in _LIST_KEYS.items():
            yield line((f"{shown:<10}", f"bold {colours.accent}"), meaning, indent=1)
        yield BLANK
        yield line(("Signs", "bold"))
        for state, meaning in _STATES.items():
            sign = f"{look.STATE_SIGNS[state] * 3} {state:<13}"
            yield line((sign, colours.of_state(state)), meaning, indent=1)
        yield line(
            (f" {look.VIOLATION}  {'violation':<13}", colours.bad), "an action broke the rule", indent=1
        )
        yield line(
            (f" {look.BLOCKED}  {'blocked':<13}", colours.bad), "the tool refused such an action", indent=1
        )
        yield line(
            (f" {look.COMPACTION}  {'compaction':<13}", colours.warning), "entries left the context", indent=1
        )
        yield line((f" {look.FINDING}  {'finding':<13}", colours.warning), "the history is damaged", indent=1)
        yield line(
            (f" {look.LOOP}  {'loop':<13}", colours.special), "the agent repeats what failed", indent=1
        )
        yield line(f" ?  {'suggested':<13}", "before a rule's name: it is not in the ledger yet", indent=1)
        yield line(f" ~  {'estimate':<13}", "before a number: the log does not record it", indent=1)
