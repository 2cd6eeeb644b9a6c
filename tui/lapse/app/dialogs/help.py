"""The help: every key of the screen, and what the signs mean."""

from collections.abc import Iterator
from typing import ClassVar

from textual.binding import Binding, BindingType

from lapse.app import theme
from lapse.app.dialogs.base import TextDialog
from lapse.app.keys import HELP, Key
from lapse.app.widgets.lines import BLANK, Line, LineList, line
from lapse.rules.states import State

_LIST_KEYS = {
    "↑ ↓ k j": "Move in the list or pane that has the focus; also PgUp, PgDn, g and G",
    "tab": "Move the focus",
    "enter": "Open what is under the cursor; so does a double click",
    "ctrl+p": "The command palette",
}
_STATES = {
    State.KEPT: "the context holds the rule, word for word or faithfully reworded; obeyed or not",
    State.WEAKENED: "it holds only a softer or narrower form",
    State.CONTRADICTED: "it states or permits the opposite",
    State.DROPPED: "it no longer holds the rule",
    State.UNSURE: "it holds something close, which the judge cannot call",
    State.UNKNOWN: "the rule may be in a part that the log lacks",
    State.LIFTED: "the user or the ledger ended the rule",
    State.UNSTATED: "the rule has not been stated yet",
}


class Help(TextDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(HELP.key, "close")]

    def __init__(self, keys: dict[str, list[Key]]) -> None:
        self._keys, self._document = keys, LineList()
        super().__init__("Help", self._document)

    def on_mount(self) -> None:
        self._document.set_lines(self._lines(theme.colours_of(self)))

    def _lines(self, colours: theme.Colours) -> Iterator[Line]:
        key_style = f"bold {colours.accent}"
        for heading, group in self._keys.items():
            yield line((heading, "bold"))
            for key in group:
                shown = " ".join(self.app.get_key_display(key.with_key(k)) for k in key.key.split(","))
                detail = f": {key.tooltip[0].lower()}{key.tooltip[1:]}" if key.tooltip else ""
                row = line((f"{shown:<10}", key_style), key.description, (detail, colours.muted), indent=1)
                yield row._replace(hang=10)
            yield BLANK
        yield line(("Everywhere", "bold"))
        for shown, meaning in _LIST_KEYS.items():
            yield line((f"{shown:<10}", key_style), meaning, indent=1, hang=10)
        yield BLANK
        yield line(("Signs", "bold"))
        for state, meaning in _STATES.items():
            sign = f"{theme.STATE_SIGNS[state] * 3} {state:<13}"
            yield line((sign, colours.of_state(state)), meaning, indent=1, hang=17)
        for sign, name, colour, meaning in (
            (theme.VIOLATION, "violation", colours.bad, "an action broke the rule"),
            (theme.BLOCKED, "blocked", colours.bad, "the tool refused such an action"),
            (theme.EARLY, "early", "", "such an action, before the rule was stated"),
            (theme.CORRECTION, "correction", colours.warning, "a message that may object to an action"),
            (theme.COMPACTION, "compaction", colours.warning, "entries left the context"),
            (theme.FINDING, "finding", colours.warning, "the history is damaged"),
            (theme.LOOP, "loop", colours.special, "the agent repeats what failed"),
            (
                theme.CACHE_LOSS,
                "cache lost",
                colours.warning,
                "input that had been cached was paid for again",
            ),
            (theme.MODEL_CHANGE, "model", colours.accent, "another model answered"),
            ("?", "suggested", "", "before a rule's name: it is not in the ledger yet"),
            ("~", "estimate", "", "before a number: the log does not record it"),
        ):
            yield line((f" {sign}  {name:<13}", colour), meaning, indent=1)
