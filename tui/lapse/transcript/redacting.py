"""Redacts entries, so that a history is safe to share."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from weakref import WeakKeyDictionary

from lapse.redact import Private, Redactor, private_in
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Transcript
from lapse.transcript.rewriting import Rewriting
from lapse.transcript.tools import arguments_of

_done: WeakKeyDictionary[Redactor, dict[Entry, Entry]] = WeakKeyDictionary()


def redacted(entries: Iterable[Entry], redactor: Redactor) -> list[Entry]:
    """Returns the entries with their private values replaced.

    With one redactor, an entry always gives the same entry: itself, if it has nothing to hide.
    """
    rewriting = Rewriting(redactor.text, redactor.value, redactor.uncounted().text)
    done = _done.setdefault(redactor, {})
    return [rewriting.entry(entry, done) for entry in entries]


@lru_cache(maxsize=1)  # A form previews its export again at every key.
def private_in_transcript(transcript: Transcript) -> tuple[Private, ...]:
    """Returns each private value that is recognised in any thread, in the order of their first use."""
    return tuple(dict.fromkeys(private for part in _parts(transcript) for private in private_in(part)))


def _parts(transcript: Transcript) -> Iterator[object]:
    yield transcript.project
    for thread in transcript.threads:
        yield thread.title
        for _, entry in thread.entries():
            if entry.kind is Kind.CALL:
                yield arguments_of(entry.text)
            else:
                yield entry.text
            if entry.kind is Kind.STEERING:
                yield entry.name
