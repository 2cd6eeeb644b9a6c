"""Sorts events by file, following each file through its renames."""

import posixpath
from collections.abc import Callable, Collection

from msgspec import Struct, field
from msgspec.structs import replace

from lapse.replay.workspace.events import Change, Event, Events, Sight


class Track(Struct, eq=False):
    name: str
    """At the incident."""
    names: list[str]
    earlier: list[Event] = field(default_factory=list)
    later: list[Event] = field(default_factory=list)


def tracks_of(events: Events, name_of: Callable[[str], str | None], on_disk: Collection[str]) -> list[Track]:
    tracker = _Tracker(name_of, on_disk)
    for event in events.earlier:
        tracker.add(event, earlier=True)
    for event in events.later:
        tracker.add(event, earlier=False)
    return tracker.tracks


class _Tracker:
    def __init__(self, name_of: Callable[[str], str | None], on_disk: Collection[str]) -> None:
        self._name_of, self._on_disk = name_of, on_disk
        self._current: dict[str, Track] = {}
        self.tracks: list[Track] = []

    def add(self, event: Event, *, earlier: bool) -> None:
        if not (name := self._name_of(event.path if isinstance(event, Sight) else event.edit.path)):
            return
        if isinstance(event, Sight) or event.edit.kind not in ("delete", "move"):
            self._note(name, event, earlier)
            return
        target = self._name_of(event.edit.moved_to) if event.edit.moved_to else None
        inside = self._inside(name)
        if target and not inside and self._inside(target):
            target = posixpath.join(target, posixpath.basename(name))
        for file in inside or [name]:
            if target:
                self._move(file, target + file.removeprefix(name), event, earlier)
            else:
                self._note(file, replace(event, edit=replace(event.edit, kind="delete")), earlier)

    def _note(self, name: str, event: Event, earlier: bool) -> Track:
        if (track := self._current.get(name)) is None:
            track = self._current[name] = Track(name, [name])
            self.tracks.append(track)
        (track.earlier if earlier else track.later).append(event)
        return track

    def _move(self, name: str, target: str, change: Change, earlier: bool) -> None:
        track = self._note(name, change, earlier)
        del self._current[name]
        if earlier:
            track.name = target
            if replaced := self._current.get(target):
                self.tracks.remove(replaced)
        track.names.append(target)
        self._current[target] = track

    def _inside(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        return sorted({name for name in (*self._current, *self._on_disk) if name.startswith(prefix)})
