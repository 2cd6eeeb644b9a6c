"""The frame that holds the panes, with their names as tabs in its border."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.style import Style

from lapse.app import keys
from lapse.app.investigation.panes.base import Pane
from lapse.app.investigation.panes.compaction import CompactionPane
from lapse.app.investigation.panes.context import ContextPane
from lapse.app.investigation.panes.findings import FindingsPane
from lapse.app.investigation.panes.replay import ReplayPane
from lapse.app.investigation.panes.rules import RulesPane
from lapse.app.investigation.panes.turn import TurnPane
from lapse.app.investigation.panes.window import WindowPane
from lapse.app.investigation.state import InvestigationState


class Panes(Container):
    def __init__(self) -> None:
        super().__init__(id="panes")
        self._made: dict[str, Pane] = {
            "turn": TurnPane(),
            "context": ContextPane(),
            "compaction": CompactionPane(),
            "rules": RulesPane(),
            "findings": FindingsPane(),
            "window": WindowPane(),
            "replay": ReplayPane(),
        }
        self.current = self._made["turn"]

    def compose(self) -> ComposeResult:
        yield self.current

    def draw(self, state: InvestigationState) -> None:
        if state.pane == "why" and "why" not in self._made:
            from lapse.app.investigation.panes.why import WhyPane  # The first paint does not wait for it.

            self._made["why"] = WhyPane()
        if state.pane == "changes" and "changes" not in self._made:
            from lapse.app.investigation.panes.changes import ChangesPane

            self._made["changes"] = ChangesPane()
        if self._made[state.pane] is not self.current:
            self._switch_to(self._made[state.pane])
        self.current.draw(state)

    def _switch_to(self, pane: Pane) -> None:
        before, self.current = self.current, pane
        if self.current.parent is None:  # Mounting all panes at the start would delay the first paint.
            self.mount(self.current)
        had_focus = before.has_focus
        before.display, self.current.display = False, True
        if had_focus:
            self.current.focus()
        self._draw_tabs()

    def on_resize(self) -> None:
        self._draw_tabs()

    def _draw_tabs(self) -> None:
        """Draws the tabs in the top border. Those that do not fit go on in the bottom one, as whole words."""
        room = self.size.width - 4
        for form, gap in (("{key} {name}", "  "), ("{key} {name}", " "), ("{name}", " "), ("{key}", " ")):
            tabs = [self._tab(name, form) for name in keys.PANES]
            fitting = sum(Content(gap).join(tabs[: n + 1]).cell_length <= room for n in range(len(tabs)))
            top, bottom = Content(gap).join(tabs[:fitting]), Content(gap).join(tabs[fitting:])
            if bottom.cell_length <= room:
                break
        self.border_title, self.border_subtitle = top, bottom

    def _tab(self, name: str, form: str) -> Content:
        key = keys.PANES[name]
        label = form.format(key=key.label, name=name.capitalize())
        if self._made.get(name) is self.current:
            return Content.styled(label, "bold reverse")
        return Content(label).stylize(Style.from_meta({"@click": f"screen.{key.action}"}))
