"""Single lines of text: a title with something at its far end, and the hints at the foot of a screen."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from lapse.app.keys import Key
from lapse.app.theme import colours_of
from lapse.app.widgets.rows import spread, strip_of

_LEAST_RIGHT = 13


class TextLine(Widget):
    _left = _right = Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._left, self._right = left, right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        right, room = self._right.copy(), max(_LEAST_RIGHT, width - self._left.cell_len - 2)
        while right.cell_len > room and " · " in right.plain:
            right = right[: right.plain.rindex(" · ")]
        right.truncate(room, overflow="ellipsis")
        return strip_of(spread(self._left, right, width), width, self)


class Hints(Widget):
    """The keys most worth knowing. Those before the last give way when the screen is narrow."""

    def __init__(self, hints: dict[Key, str]) -> None:
        """Takes a word for each key. A hint shows only while its key would work."""
        super().__init__(id="hints")
        self._hints = hints

    def show(self, hints: dict[Key, str]) -> None:
        if hints is not self._hints:
            self._hints = hints
            self.refresh()

    def render_line(self, y: int) -> Strip:
        accent = Style(color=colours_of(self).accent, bold=True)
        # Reversed, so that the first of an action's keys is the one that stays.
        bound = reversed(self.screen.active_bindings.values())
        labels = {active.binding.action: self.app.get_key_display(active.binding) for active in bound}
        hints = [
            Text.assemble((labels[key.action], accent), f" {word}", meta={"action": key.action})
            for key, word in self._hints.items()
            if key.action in labels
        ]
        while len(hints) > 1 and sum(hint.cell_len + 2 for hint in hints) - 2 > self.size.width:
            del hints[-2]
        return strip_of(Text("  ").join(hints), self.size.width, self)

    async def on_click(self, event: events.Click) -> None:
        if "action" in event.style.meta:
            await self.screen.run_action(event.style.meta["action"])
