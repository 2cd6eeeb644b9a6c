"""The frame that holds the panes, with their names as tabs in its border."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.style import Style

from lapse.app.investigation.panes.base import Pane
from lapse.app.investigation.panes.compaction import CompactionPane
from lapse.app.investigation.panes.context import ContextPane
from lapse.app.investigation.panes.findings import FindingsPane
from lapse.app.investigation.panes.replay import ReplayPane
from lapse.app.investigation.panes.rules import RulesPane
from lapse.app.investigation.panes.turn import TurnPane
from lapse.app.investigation.panes.window import WindowPane


class Panes(Container):
    def __init__(self) -> None:
        super().__init__(id="panes")
        self.turn, self.window, self.replay = TurnPane(), WindowPane(), ReplayPane()
        self.by_name: dict[str, Pane] = {
            "turn": self.turn,
            "context": ContextPane(),
            "compaction": CompactionPane(),
            "rules": RulesPane(),
            "findings": FindingsPane(),
            "window": self.window,
            "replay": self.replay,
        }
        self.current = self.by_name["turn"]

    def compose(self) -> ComposeResult:
        yield self.current

    def switch_to(self, name: str) -> None:
        """A pane is mounted when it is first shown, which keeps the first paint early."""
        before, self.current = self.current, self.by_name[name]
        if before is self.current:
            return
        if self.current.parent is None:
            self.mount(self.current)
        had_focus = before.has_focus
        before.display, self.current.display = False, True
        if had_focus:
            self.current.focus()
        self._draw_tabs()

    def on_resize(self) -> None:
        self._draw_tabs()

    def _draw_tabs(self) -> None:
        """As the room shrinks, the tabs lose their keys and then their names."""
        for form in ("{key} {name}", "{name}", "{key}{name:.4}", "{name:.4}", "{key}"):
            gap = Content("  " if " " in form else " ")
            tabs = gap.join(self._tab(key, name, form) for key, name in enumerate(self.by_name, 1))
            if tabs.cell_length <= self.size.width - 4:
                break
        self.border_title = tabs

    def _tab(self, key: int, name: str, form: str) -> Content:
        if self.by_name[name] is self.current:
            form = form if form.endswith("{name}") else "{name}"
            return Content.styled(form.format(key=key, name=name.capitalize()), "bold reverse")
        label = Content(form.format(key=key, name=name.capitalize()))
        return label.stylize(Style.from_meta({"@click": f"screen.show('{name}')"}))
