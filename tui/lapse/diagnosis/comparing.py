"""What one turn's context kept of another's, what it lost, and what a summary added."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from lapse.transcript.actions import Edit, Read
from lapse.transcript.captions import base_name, short_path
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread

Fate = Literal["kept", "quoted", "named", "lost", "unknown"]
"""Kept whole; a message quoted or a file named in a summary; gone; or perhaps in an unreadable summary."""

_WORD = re.compile(r"[^\W_]{3,}")
_PATH = re.compile(r"(?<![\w/.:-])(?:[\w.-]{1,80}/){1,12}[\w-]{1,80}\.[a-z]{1,5}\b")
_QUOTED_WORDS = 12
_SHARE_OF_WORDS_THAT_ECHO = 0.5


class File(NamedTuple):
    path: str
    edited: bool
    fate: Fate
    call: Entry


class Difference(Struct, frozen=True):
    left: list[Entry]
    came: list[Entry]
    messages: list[tuple[Entry, Fate]]
    """The human's messages in the earlier context."""
    files: list[File]
    """Those that calls in the earlier context read or edited."""
    added_rules: list[str]
    """Instructions in a new summary that nothing from the user or a steering file resembles."""
    added_files: list[str]
    """Files that a new summary names, and the earlier context did not."""


def compare_contexts(thread: Thread, earlier: int, later: int, project: str) -> Difference:
    before, after = thread.context_at(earlier), thread.context_at(later)
    left, came = after.changes_from(before)
    answer = thread.turns[earlier - 1].entries if 1 <= earlier < later else []
    held, known = set(after), [*before, *answer]
    summaries = [entry for entry in came if entry.kind is Kind.SUMMARY]
    text = "\n".join(summary.text for summary in summaries if not summary.opaque)
    gone: Fate = "unknown" if any(summary.opaque for summary in summaries) else "lost"
    spoken = _plain(text)

    def message_fate(entry: Entry) -> Fate:
        opening = " ".join(_plain(entry.words[:2000]).split()[:_QUOTED_WORDS])
        return "kept" if entry in held else "quoted" if opening and f" {opening} " in f" {spoken} " else gone

    messages = [(entry, message_fate(entry)) for entry in before if entry.is_human]
    files = _files(known, held, text, project, gone)
    return Difference(left, came, messages, files, _added_rules(text, known), _added_files(text, known))


def _files(known: list[Entry], held: set[Entry], summary: str, project: str, gone: Fate) -> list[File]:
    files: dict[str, File] = {}
    for call in known:
        for action in call.actions:
            if isinstance(action, (Edit, Read)):
                path = short_path(action.path, project)
                named = base_name(path) in summary
                edited = isinstance(action, Edit) or (path in files and files[path].edited)
                files[path] = File(path, edited, "kept" if call in held else "named" if named else gone, call)
    return sorted(files.values(), key=lambda file: (not file.edited, file.path))


def _added_rules(summary: str, known: Iterable[Entry]) -> list[str]:
    if not summary:
        return []
    from lapse.rules.suggest.statements import rules_in  # Compiling its grammar would double the app's start.

    sources = (Kind.STEERING, Kind.SUMMARY, Kind.SYSTEM)
    said = [_stems(entry.words or entry.text) for entry in known if entry.is_human or entry.kind in sources]

    def echoes(sentence: str) -> bool:
        stems = _stems(sentence)
        return any(len(stems & source) >= _SHARE_OF_WORDS_THAT_ECHO * len(stems) for source in said)

    return [sentence for sentence in rules_in(summary) if not echoes(sentence)]


def _added_files(summary: str, known: Iterable[Entry]) -> list[str]:
    unseen = {path: base_name(path) for path in _PATH.findall(summary)}
    for entry in known if unseen else ():
        text = entry.text
        unseen = {path: name for path, name in unseen.items() if name not in text}
    return list(unseen)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _WORD.findall(text.casefold())}
