"""What one turn's context kept of another's, what it lost, and what a summary added."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from lapse.diagnosis.messages import Fate, Message, fates_between
from lapse.rules.timeline import Evidence
from lapse.transcript.actions import Edit, Read
from lapse.transcript.captions import base_name, short_path
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript

_PATH = re.compile(r"(?<![\w/.:-])(?:[\w.-]{1,80}/){1,12}[\w-]{1,80}\.[a-z]{1,5}\b")


class TouchedFile(NamedTuple):
    path: str
    edited: bool
    fate: Fate
    call: Entry


class Difference(Struct, frozen=True):
    left: list[Entry]
    came: list[Entry]
    messages: list[Message]
    """The user's messages that the earlier context held, whole or in a summary."""
    files: list[TouchedFile]
    """Those that calls in the earlier context read or edited."""
    added_rules: list[Evidence]
    """Instructions in a new summary that no user gave."""
    added_files: list[str]
    """Files that a new summary names, and the earlier context did not."""


def compare_contexts(transcript: Transcript, thread: Thread, earlier: int, later: int) -> Difference:
    from lapse.diagnosis.invented import invented_instructions  # The app paints before it needs this.

    before, after = thread.context_at(earlier), thread.context_at(later)
    left, came = after.changes_from(before)
    answer = thread.turns[earlier - 1].entries if 1 <= earlier < later else []
    held, known = set(after), [*before, *answer]
    summaries = [entry for entry in came if entry.kind is Kind.SUMMARY]
    text = "\n".join(summary.text for summary in summaries if not summary.opaque)
    gone: Fate = "unknown" if any(entry.opaque and entry.kind is Kind.SUMMARY for entry in after) else "lost"
    turns = sorted({c.turn for c in thread.compactions if earlier < c.turn <= later})
    invented = [found for turn in turns for found in invented_instructions(transcript, thread, turn)]
    return Difference(
        left,
        came,
        fates_between(thread, earlier, later),
        _files(known, held, text, transcript.project, gone),
        [found for found in invented if found.entry in held],
        _added_files(text, known),
    )


def _files(known: list[Entry], held: set[Entry], summary: str, project: str, gone: Fate) -> list[TouchedFile]:
    files: dict[str, TouchedFile] = {}
    for call in known:
        for action in call.actions:
            if isinstance(action, Edit) or (isinstance(action, Read) and not action.pattern):
                path = short_path(action.path, project)
                edited = isinstance(action, Edit) or (path in files and files[path].edited)
                fate = gone
                if call in held:
                    fate = "kept"
                elif base_name(path) in summary:
                    fate = "named"
                files[path] = TouchedFile(path, edited, fate, call)
    return sorted(files.values(), key=lambda file: (not file.edited, file.path))


def _added_files(summary: str, known: Iterable[Entry]) -> list[str]:
    unseen = {path: base_name(path) for path in _PATH.findall(summary)}
    for entry in known:
        if not unseen:  # Each text may have to be read from the file.
            break
        text = entry.text
        unseen = {path: name for path, name in unseen.items() if name not in text}
    return list(unseen)
