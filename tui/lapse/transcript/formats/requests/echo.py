"""Finds a turn's answer in a later request, which sends it back to the model."""

import re
from collections.abc import Iterable
from itertools import dropwhile, takewhile

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.requests.losses import SUBSTANCE, is_summary
from lapse.transcript.model import Turn

# Where roles must alternate, an agent follows a summary with a reply that no model wrote.
_ACKNOWLEDGEMENT = re.compile(r"(?:Got it|Understood|Thanks|OK|Okay)\b.{0,80}$")


def echo_of(turn: Turn, entries: list[Entry], *, summarised: bool) -> list[Entry]:
    """The model's entries that directly follow the turn's input, among those of a later request."""
    sent = [entry for entry in turn.context if entry.kind in SUBSTANCE]
    received = set(sent)
    start = next((n + 1 for n in reversed(range(len(entries))) if entries[n] in received), 0)
    rest = [entry for entry in entries[start:] if entry.kind in SUBSTANCE or entry.kind in FROM_MODEL]
    if start and entries[start - 1] is sent[-1]:
        return _leading_answer(rest)

    # The input was changed or taken out, so only the newest answer can be the turn's.
    newest = _leading_answer(dropwhile(lambda entry: entry.kind not in FROM_MODEL, reversed(rest)))[::-1]
    if logged := {entry.digest for entry in turn.entries}:
        return list(dropwhile(lambda entry: entry.digest not in logged, newest))
    if newest and newest[0].kind is Kind.REPLY:
        follows_summary = any(map(is_summary, rest))
        is_the_summary = is_summary(newest[0]) or (
            summarised and not follows_summary and newest[0] is rest[0]
        )
        if is_the_summary or ((summarised or follows_summary) and _ACKNOWLEDGEMENT.match(newest[0].text)):
            return newest[1:]
    return newest


def _leading_answer(entries: Iterable[Entry]) -> list[Entry]:
    return list(takewhile(lambda entry: entry.kind in FROM_MODEL, entries))
