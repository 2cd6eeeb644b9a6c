"""The dialog with what the listed sessions cost, by day, project or model."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from lapse.app import keys
from lapse.app.dialogs.base import Dialog
from lapse.app.theme import colours_of
from lapse.app.widgets.lines import BLANK, LineList, line
from lapse.catalog.summary import Summary
from lapse.catalog.totals import GROUPINGS, table, totals_of
from lapse.diagnosis.cost.wording import ESTIMATE, caveats
from lapse.units import counted


class TotalsDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys.QUIT.key, "close"),
        Binding(f"right,tab,{keys.TOTALS.key}", "regroup(1)", priority=True),
        Binding("left,shift+tab", "regroup(-1)", priority=True),
    ]

    def __init__(self, summaries: Sequence[Summary], unread: int) -> None:
        super().__init__()
        self._summaries, self._unread = summaries, unread
        self._totals = totals_of(summaries, GROUPINGS[0])
        self._list = LineList()

    def compose(self) -> ComposeResult:
        title = f"Cost of {counted(len(self._summaries), 'session')}, {ESTIMATE}"
        yield self.frame(title, "←→: by day, project or model · Esc closes", self._list, classes="reading")

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)

    def action_regroup(self, step: int) -> None:
        by = GROUPINGS[(GROUPINGS.index(self._totals.by) + step) % len(GROUPINGS)]
        self._totals = totals_of(self._summaries, by)
        self._show()

    def _show(self) -> None:
        colours = colours_of(self)
        headings, *rows, whole = table(self._totals, self._list.row_width - 3)  # Room for a scrollbar too.
        if self._totals.by == "day":
            rows.reverse()  # Today is what most people look for, and must not be out of sight.
        lines = [line((headings, colours.muted)), line((whole, "bold")), *map(line, rows), BLANK]
        lines += [line((sentence, colours.muted)) for sentence in caveats(self._totals.whole)]
        if self._unread:
            unread = f"Not counted: {counted(self._unread, 'session')} still being read."
            lines.insert(0, line((unread, colours.warning)))
        self._list.set_lines(lines)
