"""Makes one change to every string of an entry: its text, its names and its actions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from lapse.transcript.actions import Action, Command, Edit, Hunk
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.jsonl import decode, encode

TextChange = Callable[[str], str]


class Rewriting(Struct, frozen=True):
    """The change to make to each sort of string in an entry."""

    text: TextChange
    """For what the model saw, other than arguments in JSON."""
    arguments: Callable[[Any], Any]
    """For a call's decoded arguments."""
    label: TextChange
    """For names and actions, which repeat parts of the text."""

    @classmethod
    def everywhere(cls, change: TextChange) -> "Rewriting":
        return cls(change, partial(_in_every_string, change), change)

    def entry(self, entry: Entry, done: dict[Entry, Entry]) -> Entry:
        """Returns the entry rewritten, or itself if nothing changes. `done` remembers the earlier results."""
        return done.get(entry) or done.setdefault(entry, self._rewritten(entry, done))

    def _rewritten(self, entry: Entry, done: dict[Entry, Entry]) -> Entry:
        text, actions = entry.text, entry.actions
        fields: dict[str, Any] = {
            "_text": self._call(text) if entry.kind is Kind.CALL else self.text(text),
            "_actions": tuple(map(self._action, actions)),
            "name": entry.name and self.label(entry.name),
            "said": entry.said and self.label(entry.said),
            "result": entry.result and self.entry(entry.result, done),
        }
        if tuple(fields.values()) == (text, actions, entry.name, entry.said, entry.result):
            return entry
        # The native record still has the old text. Only an opaque entry cannot do without it.
        return replace(entry, **fields, place=entry.place if entry.opaque else Place(line=entry.line))

    def _call(self, text: str) -> str:
        try:
            arguments = decode(text)
            changed = self.arguments(arguments)
        except (ValueError, RecursionError):
            return self.text(text)
        if changed == arguments:
            return text
        return encode(changed)

    def _action(self, action: Action) -> Action:
        change = self.label
        if isinstance(action, Command):
            return Command(change(action.text), change(action.folder))
        if isinstance(action, Edit):
            hunks = tuple(Hunk(change(h.old), change(h.new), h.everywhere) for h in action.hunks)
            return Edit(change(action.path), action.kind, hunks, change(action.moved_to))
        return replace(action, path=change(action.path))


def _in_every_string(change: TextChange, value: Any) -> Any:
    if isinstance(value, list):
        return [_in_every_string(change, item) for item in value]
    if isinstance(value, dict):
        return {change(key): _in_every_string(change, item) for key, item in value.items()}
    if isinstance(value, str):
        return change(value)
    return value
