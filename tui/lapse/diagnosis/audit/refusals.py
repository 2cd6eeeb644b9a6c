"""Damage that counts only in a request that no provider has accepted.

An answered request shows that its provider allows it, or that the agent mended it on the way.
"""

import re
from collections.abc import Iterator, Sequence

from lapse.diagnosis.audit.checks import Fault, goes_past
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import AuditCode, Thread
from lapse.transcript.tools import arguments_of
from lapse.transcript.wire.images import images_in

_LONGEST_NAME = 256
# How an entry's text names an image.
_IMAGE = re.compile(r"^\[\w*image[\w/]*\]$", re.MULTILINE)


def unaccepted_faults(thread: Thread) -> Iterator[Fault]:
    """Yields what is plainly invalid among the entries that came after the last answered request."""
    received = set(thread.context_at(len(thread.turns)))
    history = thread.refused.history if thread.refused else thread.final_context.without_preamble()
    for at, entry in enumerate(history):
        if entry not in received:
            yield from invalid_content(entry, at)


def invalid_content(entry: Entry, at: int, *, doubts_images: bool = False) -> Iterator[Fault]:
    """An image that is not text may only have been redacted, so it takes the provider's word to doubt it."""
    if entry.kind is Kind.CALL:
        longest = max(map(len, [entry.name, *arguments_of(entry.text)]))
        if longest > _LONGEST_NAME:
            message = f"this call's tool or argument has a name of {longest:,} characters"
            yield Fault(AuditCode.INVALID_CALL, entry, at, message)
    elif has_image(entry):
        for image in images_in(entry.record()):
            if image.is_mislabelled and (image.is_text or doubts_images):
                content = "text" if image.is_text else "other data"
                message = f"this {entry.kind} holds {content} that is labelled as {image.label}"
                yield Fault(AuditCode.INVALID_IMAGE, entry, at, message)


def has_image(entry: Entry) -> bool:
    return entry.kind not in FROM_MODEL and bool(_IMAGE.search(entry.text))


def faults_as_sent(history: Sequence[Entry]) -> Iterator[Fault]:
    """Yields the faults of a request that went out just so: with no result added, and no text moved."""
    waiting: list[tuple[Entry, int]] = []
    last_text = -1
    for at, entry in enumerate(history):
        if waiting and entry.kind is not Kind.RESULT and goes_past(waiting[-1][0], history, at):
            waiting.clear()  # That is damage in any history, and `faults_in` reports it.
        if entry.kind is Kind.CALL and entry.call_id:
            waiting.append((entry, at))
        elif entry.kind is Kind.RESULT:
            answered = next((pair for pair in waiting if pair[0].call_id == entry.call_id), None)
            if answered is None:
                continue
            waiting.remove(answered)
            if last_text > answered[1]:
                text = history[last_text]
                message = f"the {text.kind} at line {text.line} stands between this result and its call"
                yield Fault(AuditCode.SPLIT_PAIR, entry, at, message)
        elif entry.kind not in FROM_MODEL:
            last_text = at
    for call, at in waiting:
        if not call.interrupted:
            message = f"this {call.name} call has no result in the request that was refused"
            yield Fault(AuditCode.UNANSWERED_CALL, call, at, message)
