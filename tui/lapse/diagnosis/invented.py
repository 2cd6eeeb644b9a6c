"""Finds the instructions in a summary that no user gave.

Only standing orders and permissions count. Summaries are full of notes on code and of work to do, and they
quote remarks that some logs leave out, so a wider net would catch little else.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from lapse.diagnosis.messages import entries_before
from lapse.rules.language.cues import Cue, cues
from lapse.rules.language.sentences import Sentence, sentences
from lapse.rules.language.terms import terms, weight
from lapse.rules.timeline import Evidence
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript

_TELLING_WORDS = ("user", "always", "never", "do not", "don", "avoid", "you ", "feel free")
"""Each pattern for a sentence needs one of these."""
_ORDER = r"(?:always|never|do not|don['’]t|avoid|you (?:must|should|may)|feel free to) (?P<verb>\w+)"
_OPENS_WITH_ORDER = re.compile(rf"(?:^\W*|[:\"“]\W*)(?:please |from now on,? )?(?P<order>{_ORDER})", re.I)
_USER_SAYS = re.compile(
    r"\buser(?:['’]s)? (?:\w+ ){0,2}"
    r"(?:said|says|told|instruct\w*|insist\w*|asked|wants|wanted|requested|require[sd]|prefers|specified|stated)"
    r"\b(?P<order>[^\"“]*)",
    re.I,
)
_REPORTED_ORDER = re.compile(
    r"\b(?:always|never|must|avoid|not to|to not|should not|(?:fine|ok|okay|allowed) to|(?:i|we) may)\b", re.I
)
_USER_RULES_ON = re.compile(
    r"\buser (?:\w+ ){0,2}(?:allow(?:s|ed)|permit(?:s|ted)|authori[sz]e[sd]|forb(?:ids|ade)|prohibit(?:s|ed))"
    r"\b(?P<order>.+)",
    re.I,
)
_LISTS_RULES = re.compile(r"^\W*(?:[\w'’]+ ){0,3}(?:rules|instructions|constraints|preferences)\W*$", re.I)
_LISTS_WORK = re.compile(r"\b(?:files?|code|tasks?|to-?dos?|steps?|errors?)\b|[`/]", re.I)
_HANDS_OVER = re.compile(r"\b(?:this|the) (?:summary|conversation)\b", re.I)
# "Always returns a list" and "Never committed" describe, and do not command.
_INFLECTED = re.compile(r"\w*(?:[^su]s|[^e]ed)")
_FORCE = frozenset({Cue.NEGATION, Cue.OBLIGATION, Cue.ONLY})

_SPEAKS_FOR_THE_USER = (Kind.SUMMARY, Kind.STEERING, Kind.SYSTEM, Kind.INJECTED)
_SHORT_ANSWER, _SHORT_MESSAGE, _END_OF_REPLY = 80, 2000, 1000
_GIVEN_SHARE, _LEAST_GIVEN_WEIGHT = 0.4, 2.0


class _Instruction(NamedTuple):
    sentence: str
    terms: frozenset[str]
    """Of the order alone, without the words that introduce it."""


def invented_instructions(transcript: Transcript, thread: Thread, turn: int) -> list[Evidence]:
    """Returns those of the summary before this turn, or none if the log lacks part of what it summarised."""
    came = thread.new_at(turn)
    summaries = [entry for entry in came if entry.kind is Kind.SUMMARY and not entry.opaque]
    found = [(entry, instruction) for entry in summaries for instruction in _instructions(entry.text)]
    if not found:
        return []
    before = entries_before(thread, turn)
    if not before or _has_gap(transcript, thread, before, summaries[0].line):
        return []
    # What the user asked of the summariser is logged after its summary.
    for passage in _passages([*before, *(entry for entry in came if entry.is_human)]):
        said = terms(passage)
        found = [(entry, instruction) for entry, instruction in found if not _is_given(instruction, said)]
        if not found:
            break
    return [Evidence(instruction.sentence, entry) for entry, instruction in found]


@lru_cache(maxsize=16)
def _instructions(summary: str) -> list[_Instruction]:
    orders = {sentence.text: _order_in(sentence) for sentence in sentences(summary)}
    return [_Instruction(text, terms(order)) for text, order in orders.items() if order]


def _order_in(sentence: Sentence) -> str:
    """Returns the part of the sentence that orders or permits something, if any does."""
    text = sentence.text
    lower = text.lower()
    # Nearly every sentence fails this test, which costs far less than the patterns do.
    if not any(map(lower.__contains__, _TELLING_WORDS)) and not _lists_rules(sentence.heading):
        return ""
    if "?" in text or _HANDS_OVER.search(text):
        return ""
    ruling = _USER_RULES_ON.search(text)
    if ruling:
        return ruling["order"]
    said = _USER_SAYS.search(text)
    if said and _REPORTED_ORDER.search(said["order"]):
        return said["order"]
    if _LISTS_WORK.search(sentence.heading) and not said:
        return ""
    command = _OPENS_WITH_ORDER.search(text)
    if command and not _INFLECTED.fullmatch(command["verb"]):
        return text[command.start("order") :].partition('"')[0]
    if _lists_rules(sentence.heading) and cues(text) & _FORCE:
        return text
    return ""


@lru_cache(maxsize=64)
def _lists_rules(heading: str) -> bool:
    return _LISTS_RULES.search(heading) is not None


def _has_gap(transcript: Transcript, thread: Thread, before: Sequence[Entry], line: int) -> bool:
    earlier = (fault for fault in transcript.damage if fault.file == thread.file and fault.line < line)
    if any(fault.hides_record for fault in earlier):
        return True
    return any(entry.opaque and entry.kind is Kind.SUMMARY for entry in before)


def _passages(entries: Sequence[Entry]) -> Iterator[str]:
    """Yields each piece of text that could have given an instruction, with the user's own first."""
    reply = None
    for entry in entries:
        if entry.kind is Kind.REPLY:
            reply = entry
        elif entry.is_human:
            words = entry.words
            if len(words) <= _SHORT_MESSAGE:
                yield words
            else:  # Taken whole, a long paste would hold the terms of almost any instruction.
                yield from words.split("\n\n")
            # "Yes" gives whatever the agent had proposed.
            if reply and len(words) <= _SHORT_ANSWER:
                yield from reply.text[-_END_OF_REPLY:].split("\n")
    others = {entry.digest: entry for entry in entries if entry.kind in _SPEAKS_FOR_THE_USER}
    for entry in others.values():
        yield from entry.text.split("\n")


def _is_given(instruction: _Instruction, said: frozenset[str]) -> bool:
    """A long order may be loosely reworded, but a short one must be there whole."""
    shared = instruction.terms & said
    needed = max(_LEAST_GIVEN_WEIGHT, _GIVEN_SHARE * weight(instruction.terms))
    holds_most = len(shared) > 2 and 2 * len(shared) > len(instruction.terms)
    return shared == instruction.terms or holds_most or weight(shared) >= needed
