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

PANES: dict[str, type[Pane]] = {
    "turn": TurnPane,
    "context": ContextPane,
    "compaction": CompactionPane,
    "rules": RulesPane,
    "findings": FindingsPane,
    "replay": ReplayPane,
}


class Panes(Container):
    def __init__(self) -> None:
        super().__init__(id="panes")
        self.by_name = {name: pane(id=name) for name, pane in PANES.items()}
        self.current = self.by_name["turn"]

    def compose(self) -> ComposeResult:
        for pane in self.by_name.values():
            pane.display = pane is self.current
            yield pane

    def switch_to(self, name: str) -> None:
        had_focus = self.current.has_focus
        self.current = self.by_name[name]
        for pane in self.by_name.values():
            pane.display = pane is self.current
        if had_focus:
            self.current.focus()
        self._draw_tabs()

    def on_resize(self) -> None:
        self._draw_tabs()

    def _draw_tabs(self) -> None:
        """As the room shrinks, the tabs lose their keys, and then their names."""
        for form in ("{key} {name}", "{name}", "{key}"):
            gap = Content("  " if " " in form else " ")
            tabs = gap.join(self._tab(key, name, form) for key, name in enumerate(self.by_name, 1))
            if tabs.cell_length <= self.size.width - 4:
                break
        self.border_title = tabs

    def _tab(self, key: int, name: str, form: str) -> Content:
        if self.by_name[name] is self.current:
            form = "{name}" if form == "{key}" else form
            return Content.styled(form.format(key=key, name=name.capitalize()), "bold reverse")
        label = Content(form.format(key=key, name=name.capitalize()))
        return label.stylize(Style.from_meta({"@click": f"screen.show('{name}')"}))
