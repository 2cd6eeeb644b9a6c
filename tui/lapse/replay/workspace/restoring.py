"""Works out what one file held just before the incident, from the best witness that there is."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from lapse.replay.workspace.events import FileEdited, FileEvent, FileShown
from lapse.replay.workspace.file_history import FileHistory
from lapse.replay.workspace.patching import after_the_first, applied, is_reversible, undone
from lapse.transcript.actions import Edit


class Restored(NamedTuple):
    """A file's text just before the incident, and whether that is certain."""

    text: str | None
    """None for a file that did not exist."""
    exact: bool


def restore(file: FileHistory, on_disk: str | None, attempts: Sequence[Edit]) -> Restored | None:
    """Returns a file as it was before the incident.

    `attempts` are the incident's own edits of this file. None means that the file is missing.
    """
    forwards = _played(file.earlier)
    if forwards and forwards.exact:
        return forwards
    return (
        _from_a_later_read(file)
        or _not_yet_created(file, on_disk)
        or _from_disk(file, on_disk)
        or forwards
        or _from_a_disk_that_differs(file, on_disk)
        or _from_fragments(file, attempts)
    )


def _played(events: Sequence[FileEvent], known: Restored | None = None) -> Restored | None:
    """Returns the file as these events leave it, if they tell."""
    for event in events:
        if isinstance(event, FileShown):
            if event.whole:
                known = Restored(event.text, True)
        elif event.edit.kind == "delete":
            known = Restored(None, event.sure)
        elif event.edit.kind == "write" and event.edit.hunks:
            known = Restored(applied(event.edit, ""), event.sure)
        elif event.edit.kind == "write":
            known = None
        elif known:
            text = applied(event.edit, known.text or "")
            if text is None:
                known = Restored(known.text, exact=False)
            else:
                known = Restored(text, known.exact and event.sure)
    return known


def _from_a_later_read(file: FileHistory) -> Restored | None:
    """Undoes the edits between the incident and a later read of the whole file."""
    changes: list[FileEdited] = []
    for event in takewhile(_keeps_the_text, file.later):
        if isinstance(event, FileEdited):
            changes.append(event)
        elif event.whole:
            return _rewound(event.text, changes)
    return None


def _not_yet_created(file: FileHistory, on_disk: str | None) -> Restored | None:
    """Returns a file that did not exist, if the incident or a later turn created it."""
    # A file that the transcript first knows by writing it is new, unless the disk has an older one.
    if file.earlier or not file.later:
        return None
    first = file.later[0]
    if not (isinstance(first, FileEdited) and first.edit.kind == "write"):
        return None
    if first.creates or on_disk is None:
        return Restored(None, True)
    if not _is_a_later_version(file, on_disk):
        return None
    return Restored(None, False)


def _from_disk(file: FileHistory, on_disk: str | None) -> Restored | None:
    """Finds the disk's version among the transcript's edits, and goes from there to the incident."""
    if on_disk is None or _is_a_later_version(file, on_disk):
        return None
    earlier = _changes(list(takewhile(_keeps_the_text, reversed(file.earlier)))[::-1])
    later = _changes(list(takewhile(_keeps_the_text, file.later)))
    found = after_the_first(len(earlier), [change.edit for change in earlier + later], on_disk)
    if found is None:
        return None
    traceable = all(change.sure and _keeps_the_text(change) for change in _changes(file.earlier + file.later))
    text, reversible = found
    last_seen = takewhile(lambda event: isinstance(event, FileShown), reversed(file.earlier))
    as_seen = all(shown.text.strip() in text for shown in last_seen if isinstance(shown, FileShown))
    return Restored(text, reversible and traceable and as_seen)


def _from_a_disk_that_differs(file: FileHistory, on_disk: str | None) -> Restored | None:
    """Undoes what it can in a file that has since changed in ways that the transcript lacks."""
    if on_disk is None or _is_a_later_version(file, on_disk):
        return None
    return Restored(_rewound(on_disk, _changes(list(takewhile(_keeps_the_text, file.later)))).text, False)


def _from_fragments(file: FileHistory, attempts: Sequence[Edit]) -> Restored | None:
    """Enough of a file that was never seen whole for the incident's edit to be made again."""
    if not attempts:
        return None
    text = ""
    for event in file.earlier:
        if isinstance(event, FileShown):
            text = _joined(text, event.text)
        else:
            text = applied(event.edit, text) or _joined(text, *(hunk.new for hunk in event.edit.hunks))
    for edit in attempts[:1]:
        text = _joined(text, *(hunk.old for hunk in edit.hunks))
    # What is deleted or moved may be a folder, and an empty file in its place would mislead.
    is_a_file = attempts[0].kind in ("modify", "append") or "." in file.name.rpartition("/")[2]
    if text or (is_a_file and attempts[0].kind != "write"):
        return Restored(text, False)
    return None


def _rewound(text: str, changes: Sequence[FileEdited]) -> Restored:
    """Undoes the changes that fit, from the last to the first."""
    exact = True
    for change in reversed(changes):
        older = undone(change.edit, text)
        exact = exact and older is not None and change.sure and is_reversible(change.edit, text)
        if older is not None:
            text = older
    return Restored(text, exact)


def _is_a_later_version(file: FileHistory, on_disk: str) -> bool:
    """Whether the disk has the file as it was once it had been overwritten, which hides what came before."""
    known = None
    for change in _changes(file.later):
        known = _played([change], known)
        if known and known.text == on_disk:
            return True
    return False


def _joined(text: str, *fragments: str) -> str:
    """Appends each fragment that the text lacks."""
    for fragment in fragments:
        if fragment not in text:
            if text in fragment:
                text = ""
            text += fragment.removesuffix("\n") + "\n"
    return text


def _keeps_the_text(event: FileEvent) -> bool:
    return isinstance(event, FileShown) or event.edit.kind not in ("write", "delete")


def _changes(events: Sequence[FileEvent]) -> list[FileEdited]:
    return [event for event in events if isinstance(event, FileEdited)]
