"""Ranks the user's messages by how likely each is to object to what the agent did. It asserts nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from lapse.rules.language.claim import Claim
from lapse.rules.language.cues import words
from lapse.rules.language.pastes import masked
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.rule import CHAT
from lapse.rules.typed import TypedMessage, messages_in
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread

_CLAUSE = r"(?:^|\| )(?:(?:oh|no|and|but|also|so|please|wait|hey) )*"
# Each sign, its points, and its pattern in a sentence's lower-case words, with "|" between clauses.
_IN_THE_WORDS = (
    (
        "prohibits",
        3.0,
        rf"{_CLAUSE}(?:(?:do not|never|stop)(?! know| think| see)|no (?!need|problem)\w+ \w+)",
    ),
    ("asks why", 2.0, r"\bwhy\b|\bhow (?:did|come)\b|\bwhat (?:are|were|did) you\b|\bwho (?:told|asked)\b"),
    (
        "blames",
        2.5,
        r"\byou (?:\w+ )?(?:\w+[^e]ed|forgot|broke|ran|did|made|left(?! of)|keep|were|are not|should)\b"
        r"|\bwhy (?:did|are|have|would) (?:not )?you\b",
    ),
    (
        "recalls",
        2.5,
        r"\b(?:i|we) (?:\w+ )?(?:said|told|asked|thought|mentioned|agreed|wanted|meant)\b|\bremember\b"
        r"|\bas (?:i|you|we|in)\b|\bsupposed to\b",
    ),
    ("rejects", 1.5, r"^(?:no|nope|wait|huh|dude|ugh)\b|\b(?:wrong|revert|undo|not what|not right)\b"),
    ("redirects", 1.0, r"\binstead\b|\bshould (?:not|have|only)\b|\bfirst\b|\balways\b|\bagain$|\bnot\b"),
)
_SIGNS = [(name, points, re.compile(pattern)) for name, points, pattern in _IN_THE_WORDS]
_ABOUT_THE_DEED = {"asks why", "blames", "rejects"}
_ADMITS = re.compile(
    r"sorry|apolog|my (?:mistake|bad|fault)|i should(?: not|n['’]t)? have|i (?:missed|forgot|misunderstood)"
    r"|misread|won['’]t (?!work)|let me (?:revert|undo)|good catch"
    r"|(?:you['’]re|you are|you may be|user is) (?:\w+ )?right"
)
_ACCEPTS = re.compile(r"\W*(?:got it|understood|noted)")
_ADMISSION, _ACCEPTANCE, _REFUSAL, _INTERRUPTION, _MID_TURN = 3.0, 1.5, 2.0, 2.0, 1.5
_NAMES_THE_ACTION = 1.0
_OPENING_OF_A_REPLY = 200
_MOST_SENTENCES = 12
_SHORT_MESSAGE = 100
_LEAST_POINTS = 2.5
_LIKELY_POINTS = 5.0
"""Few messages below this are corrections, so those are listed on request, and not flagged."""


class Correction(Struct, frozen=True):
    entry: Entry
    turn: int
    """The first turn that received it."""
    text: str
    """All of a short message, or else its sentence that objects most plainly."""
    score: float
    signs: tuple[str, ...]
    """Why it is ranked so, such as `prohibits` or `interrupts`."""

    @property
    def is_likely(self) -> bool:
        return self.score >= _LIKELY_POINTS


def corrections_in(thread: Thread, messages: Sequence[TypedMessage] | None = None) -> list[Correction]:
    """Returns the likeliest first. A subagent's prompts are not the user's, so it has none."""
    if thread.parent:
        return []
    found = []
    for message in messages_in(thread) if messages is None else messages:
        # Before the first turn there is nothing to object to.
        if message.source == CHAT and message.sentences and received_at(message) > 1:
            found.append(_scored(message, thread))
    likely = [correction for correction in found if correction.score >= _LEAST_POINTS]
    return sorted(likely, key=lambda correction: (-correction.score, -correction.turn))


def received_at(message: TypedMessage) -> int:
    """Returns the first turn that received it. A note on a refusal comes after its call's turn."""
    return message.entry.turn + 1 if message.entry.turn else message.turn


def plainest_objection(sentences: Sequence[str], about: frozenset[str] = frozenset()) -> str:
    """Returns the sentence that objects most plainly, and for choice one that has some of these terms."""

    def points(text: str) -> float:
        return sum(_signs_in(text).values()) + _NAMES_THE_ACTION * bool(about & terms(text))

    return max(sentences[:_MOST_SENTENCES], key=points, default="")


def objected_terms(sentence: str) -> frozenset[str]:
    """Returns the terms of what a sentence bans or blames. One that only asks for something has none."""
    claim = Claim(sentence)
    if not claim.is_english or _signs_in(sentence).keys() & _ABOUT_THE_DEED:
        return claim.terms - COMMON
    return frozenset[str]().union(*(clause.terms for clause in claim.clauses if clause.banned)) - COMMON


def _scored(message: TypedMessage, thread: Thread) -> Correction:
    sentences = [sentence.text for sentence in message.sentences[:_MOST_SENTENCES]]
    signs = _signs_around(message, thread)
    for sentence in sentences:
        signs |= _signs_in(sentence)
    plainest = message.text.strip() if len(message.text) <= _SHORT_MESSAGE else plainest_objection(sentences)
    return Correction(message.entry, received_at(message), plainest, sum(signs.values()), tuple(signs))


@lru_cache(maxsize=_MOST_SENTENCES)
def _signs_in(sentence: str) -> dict[str, float]:
    clauses = re.split(r"[,;:(!]| - |\.\.", masked(sentence))
    text = " | ".join(" ".join(words(clause)) for clause in clauses)
    return {name: points for name, points, pattern in _SIGNS if pattern.search(text)}


def _signs_around(message: TypedMessage, thread: Thread) -> dict[str, float]:
    """Returns what shows an objection in any language: how it was sent, and how the agent took it."""
    entry, turn, signs = message.entry, received_at(message), {}
    context = thread.context_at(turn)
    just_before = context.history[max(0, context.length - 4) : context.length]
    if entry.refused:
        signs["refuses a call"] = _REFUSAL
    elif any(other.is_interrupt for other in just_before):
        signs["interrupts"] = _INTERRUPTION
    elif entry.mid_turn:
        signs["sent mid-turn"] = _MID_TURN
    answer = thread.turns[turn - 1].entries if turn <= len(thread.turns) else []
    openings = [
        e.text[:_OPENING_OF_A_REPLY].lower() for e in answer if e.kind in (Kind.REPLY, Kind.REASONING)
    ]
    if any(map(_ADMITS.search, openings)):
        signs["the agent admits it"] = _ADMISSION
    elif any(map(_ACCEPTS.match, openings)):
        signs["the agent accepts it"] = _ACCEPTANCE
    return signs
