"""Redacts entries, so that a history is safe to share."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from lapse.redact import Redactor
from lapse.transcript.entry import Entry
from lapse.transcript.rewriting import Rewriting

_done: WeakKeyDictionary[Redactor, dict[Entry, Entry]] = WeakKeyDictionary()


def redacted(entries: Iterable[Entry], redactor: Redactor) -> list[Entry]:
    """With one redactor, an entry always gives the same entry: itself, if it has nothing to hide."""
    rewriting = Rewriting(redactor.text, redactor.value, redactor.uncounted().text)
    done = _done.setdefault(redactor, {})
    return [rewriting.entry(entry, done) for entry in entries]
