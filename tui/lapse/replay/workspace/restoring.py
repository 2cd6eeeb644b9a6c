"""Works out what one file held just before the incident, from the best witness that there is."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from lapse.replay.workspace.events import Change, Event, Sight
from lapse.replay.workspace.patching import after_the_first, applied, is_reversible, undone
from lapse.replay.workspace.tracks import Track
from lapse.transcript.actions import Edit


class Restored(NamedTuple):
    text: str | None
    """None for a file that did not exist."""
    exact: bool


def restore(track: Track, on_disk: str | None, attempts: Sequence[Edit]) -> Restored | None:
    """`attempts` are the incident's own edits of this file. None means that the file is missing."""
    forwards = _played(track.earlier)
    if forwards and forwards.exact:
        return forwards
    return (
        _from_a_later_read(track)
        or _not_yet_created(track, on_disk)
        or _from_disk(track, on_disk)
        or forwards
        or _from_a_disk_that_differs(track, on_disk)
        or _from_fragments(track, attempts)
    )


def _played(events: Sequence[Event], known: Restored | None = None) -> Restored | None:
    for event in events:
        if isinstance(event, Sight):
            known = Restored(event.text, True) if event.whole else known
        elif event.edit.kind == "delete":
            known = Restored(None, event.sure)
        elif event.edit.kind == "write" and event.edit.hunks:
            known = Restored(applied(event.edit, ""), event.sure)
        elif event.edit.kind == "write":
            known = None
        elif known:
            text = applied(event.edit, known.text or "")
            known = (
                Restored(known.text, False) if text is None else Restored(text, known.exact and event.sure)
            )
    return known


def _from_a_later_read(track: Track) -> Restored | None:
    changes: list[Change] = []
    for event in takewhile(_keeps_the_text, track.later):
        if isinstance(event, Change):
            changes.append(event)
        elif event.whole:
            return _rewound(event.text, changes)
    return None


def _not_yet_created(track: Track, on_disk: str | None) -> Restored | None:
    """A file that the transcript first knows by writing it is new, unless the disk has an older one."""
    first = track.later[0] if track.later and not track.earlier else None
    if not (isinstance(first, Change) and first.edit.kind == "write"):
        return None
    if first.creates or on_disk is None:
        return Restored(None, True)
    return Restored(None, False) if _is_a_later_version(track, on_disk) else None


def _from_disk(track: Track, on_disk: str | None) -> Restored | None:
    if on_disk is None or _is_a_later_version(track, on_disk):
        return None
    earlier = _changes(list(takewhile(_keeps_the_text, reversed(track.earlier)))[::-1])
    later = _changes(list(takewhile(_keeps_the_text, track.later)))
    found = after_the_first(len(earlier), [change.edit for change in earlier + later], on_disk)
    if found is None:
        return None
    traceable = all(
        change.sure and _keeps_the_text(change) for change in _changes(track.earlier + track.later)
    )
    text, reversible = found
    last_seen = takewhile(lambda event: isinstance(event, Sight), reversed(track.earlier))
    as_seen = all(sight.text.strip() in text for sight in last_seen if isinstance(sight, Sight))
    return Restored(text, reversible and traceable and as_seen)


def _from_a_disk_that_differs(track: Track, on_disk: str | None) -> Restored | None:
    """The file has since changed in ways that the transcript lacks. What can still be undone, is."""
    if on_disk is None or _is_a_later_version(track, on_disk):
        return None
    return Restored(_rewound(on_disk, _changes(list(takewhile(_keeps_the_text, track.later)))).text, False)


def _from_fragments(track: Track, attempts: Sequence[Edit]) -> Restored | None:
    """Enough of a file that was never seen whole for the incident's edit to be made again."""
    if not attempts:
        return None
    text = ""
    for event in track.earlier:
        if isinstance(event, Sight):
            text = _joined(text, event.text)
        else:
            text = applied(event.edit, text) or _joined(text, *(hunk.new for hunk in event.edit.hunks))
    for edit in attempts[:1]:
        text = _joined(text, *(hunk.old for hunk in edit.hunks))
    # What is deleted or moved may be a folder, and an empty file in its place would mislead.
    is_a_file = attempts[0].kind in ("modify", "append") or "." in track.name.rpartition("/")[2]
    return Restored(text, False) if text or (is_a_file and attempts[0].kind != "write") else None


def _rewound(text: str, changes: Sequence[Change]) -> Restored:
    exact = True
    for change in reversed(changes):
        older = undone(change.edit, text)
        exact = exact and older is not None and change.sure and is_reversible(change.edit, text)
        text = text if older is None else older
    return Restored(text, exact)


def _is_a_later_version(track: Track, on_disk: str) -> bool:
    """Whether the disk has the file as it was once it had been overwritten, which hides what came before."""
    known = None
    for change in _changes(track.later):
        if (known := _played([change], known)) and known.text == on_disk:
            return True
    return False


def _joined(text: str, *fragments: str) -> str:
    for fragment in fragments:
        if fragment not in text:
            text = ("" if text in fragment else text) + fragment.removesuffix("\n") + "\n"
    return text


def _keeps_the_text(event: Event) -> bool:
    return isinstance(event, Sight) or event.edit.kind not in ("write", "delete")


def _changes(events: Sequence[Event]) -> list[Change]:
    return [event for event in events if isinstance(event, Change)]
