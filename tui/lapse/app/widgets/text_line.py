"""Single lines of text: a title with something at its far end, and the hints at the foot of a screen."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from lapse.app.look import colours_of
from lapse.app.widgets.rows import spread, strip_of

_LEAST_RIGHT = 13


class TextLine(Widget):
    _left = _right = Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._left, self._right = left, right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        right = self._right.copy()
        right.truncate(max(_LEAST_RIGHT, width - self._left.cell_len - 2), overflow="ellipsis")
        return strip_of(spread(self._left, right, width), width, self)


class Hints(Widget):
    """The keys most worth knowing. Those before the last give way when the screen is narrow."""

    _hints: Sequence[tuple[str, str, str]] = ()

    def show(self, hints: Sequence[tuple[str, str, str]]) -> None:
        """Each hint is a key, a word for it, and the screen's action that a click runs."""
        self._hints = hints
        self.refresh()

    def render_line(self, y: int) -> Strip:
        accent = Style(color=colours_of(self).accent, bold=True)
        hints = [
            Text.assemble((key, accent), f" {word}", meta={"action": action})
            for key, word, action in self._hints
        ]
        while len(hints) > 1 and sum(hint.cell_len + 2 for hint in hints) - 2 > self.size.width:
            del hints[-2]
        return strip_of(Text("  ").join(hints), self.size.width, self)

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            await self.screen.run_action(action)
