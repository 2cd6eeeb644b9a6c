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

    def __init__(self, hints: Sequence[tuple[str, str]]) -> None:
        """Each hint is an action of the screen, and a word for it. Its key is the one that is bound now."""
        super().__init__(id="hints")
        self._hints = hints

    def render_line(self, y: int) -> Strip:
        accent = Style(color=colours_of(self).accent, bold=True)
        bound = reversed(self.screen.active_bindings.values())
        keys = {active.binding.action: self.app.get_key_display(active.binding) for active in bound}
        hints = [
            Text.assemble((keys[action], accent), f" {word}", meta={"action": action})
            for action, word in self._hints
            if action in keys
        ]
        while len(hints) > 1 and sum(hint.cell_len + 2 for hint in hints) - 2 > self.size.width:
            del hints[-2]
        return strip_of(Text("  ").join(hints), self.size.width, self)

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            await self.screen.run_action(action)
