"""Sorts events by file, following each file through its renames."""

import posixpath
from collections.abc import Callable, Collection

from msgspec import Struct, field
from msgspec.structs import replace

from lapse.replay.workspace.events import FileEdited, FileEvent, FileEvents, FileShown


class FileHistory(Struct, eq=False):
    """The events of one file, under all the names that it had."""

    name: str
    """At the incident."""
    names: list[str]
    earlier: list[FileEvent] = field(default_factory=list)
    later: list[FileEvent] = field(default_factory=list)


def file_histories(
    events: FileEvents, name_of: Callable[[str], str | None], on_disk: Collection[str]
) -> list[FileHistory]:
    sorter = _EventSorter(name_of, on_disk)
    for event in events.earlier:
        sorter.add(event, earlier=True)
    for event in events.later:
        sorter.add(event, earlier=False)
    return sorter.histories


class _EventSorter:
    def __init__(self, name_of: Callable[[str], str | None], on_disk: Collection[str]) -> None:
        self._name_of, self._on_disk = name_of, on_disk
        self._current: dict[str, FileHistory] = {}
        self.histories: list[FileHistory] = []

    def add(self, event: FileEvent, *, earlier: bool) -> None:
        name = self._name_of(event.path if isinstance(event, FileShown) else event.edit.path)
        if not name:
            return
        if isinstance(event, FileShown) or event.edit.kind not in ("delete", "move"):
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

    def _note(self, name: str, event: FileEvent, earlier: bool) -> FileHistory:
        history = self._current.get(name)
        if history is None:
            history = self._current[name] = FileHistory(name, [name])
            self.histories.append(history)
        if earlier:
            history.earlier.append(event)
        else:
            history.later.append(event)
        return history

    def _move(self, name: str, target: str, change: FileEdited, earlier: bool) -> None:
        history = self._note(name, change, earlier)
        del self._current[name]
        if earlier:
            history.name = target
            replaced = self._current.get(target)
            if replaced:
                self.histories.remove(replaced)
        history.names.append(target)
        self._current[target] = history

    def _inside(self, folder: str) -> list[str]:
        """Returns the known files under a folder. There are none if the name is a file's."""
        prefix = f"{folder}/"
        return sorted({name for name in (*self._current, *self._on_disk) if name.startswith(prefix)})
