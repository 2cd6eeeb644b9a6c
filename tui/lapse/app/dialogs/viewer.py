"""Shows the whole of an entry, a record or a run, with keys that take it elsewhere."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lapse.app import outside
from lapse.app.dialogs.base import Reading
from lapse.app.entry_lines import diff_style, readable_text
from lapse.app.look import Colours
from lapse.app.widgets.long_text import LongText
from lapse.transcript.actions import Edit
from lapse.transcript.captions import entry_caption
from lapse.transcript.entry import Entry

_HINTS = {
    "send('clipboard')": "copy",
    "send('PAGER')": "pager",
    "send('EDITOR')": "editor",
    "raw_record": "raw",
}


class Viewer(Reading):
    BINDINGS: ClassVar[list[BindingType]] = [*outside.TEXT_KEYS]

    def __init__(
        self, title: str, text: str, style_of: Callable[[str], str] = lambda _: "", entry: Entry | None = None
    ) -> None:
        super().__init__(title, LongText(text, style_of))
        self._text, self._entry = text, entry

    def compose(self) -> ComposeResult:
        keys = (binding for binding in outside.TEXT_KEYS if self.check_action(binding.action, ()))
        hints = [f"{self.app.get_key_display(binding)}: {_HINTS[binding.action]}" for binding in keys]
        yield self.frame(self._heading, " · ".join([*hints, "Esc closes"]), self._body, classes="reading")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "raw_record" or self._entry is not None

    def action_send(self, destination: outside.Destination) -> None:
        outside.send(self.app, self._text, destination)

    def action_raw_record(self) -> None:
        if self._entry:
            self.app.push_screen(record_viewer(self._entry))


def entry_viewer(entry: Entry, project: str, colours: Colours) -> Viewer:
    title, text = entry_caption(entry), readable_text(entry, project)
    if any(isinstance(action, Edit) for action in entry.actions):
        return Viewer(title, text, partial(diff_style, colours=colours), entry)
    return Viewer(title, text, entry=entry)


def record_viewer(entry: Entry) -> Viewer:
    return Viewer(f"Raw record · line {entry.line} · {entry.file}", outside.raw_record(entry))
