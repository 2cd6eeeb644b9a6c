"""Finds what the agent had been told on a subject before it acted, and whether it could still see that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import log
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.causes import tokens_after
from lapse.diagnosis.why.actions import RankedAction, headline_of
from lapse.diagnosis.why.corrections import received_at
from lapse.rules.language.quotation import Wording, searchable
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.rule import CHAT
from lapse.rules.suggest.model import chance_of, fitted
from lapse.rules.timeline import Evidence
from lapse.rules.typed import TypedMessage, TypedSentence, typed_in
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread

Presence = Literal["in context", "quoted", "gone", "unknown"]
"""It stood in the context itself; only other text quoted it; neither; or perhaps in an unreadable summary."""
Relation = Literal["subject", "request", "near"]
"""It is on the subject; it is the request that the agent was working on; or it only shares a word or two."""

_MOST_TOLD, _FEWEST_TOLD = 5, 3
_TEMPLATE = "a command's template"
_LONGEST_REQUEST, _FEWEST_TERMS = 200, 3
_MOST_COMPARED = 30
_IN_BOTH, _IN_THE_SUBJECT, _IN_THE_ACTION = 1.3, 0.7, 0.5
"""What a word counts for. Those that the complaint and the action share are the point."""
_SHARE_OF_THE_POINT = 0.6
_ON_THE_SUBJECT = 0.8
_FOR_A_LIKELY_RULE = 0.6
_MAY_QUOTE = (Kind.SUMMARY, Kind.PROMPT, Kind.STEERING, Kind.INJECTED)


class Told(Struct, frozen=True):
    message: TypedMessage
    sentence: TypedSentence
    presence: Presence
    tokens_back: int
    """An estimate of the tokens that followed it. 0 if it was not in the context."""
    relation: Relation

    @property
    def is_on_subject(self) -> bool:
        return self.relation == "subject"


def told_before(
    messages: Sequence[TypedMessage], action: RankedAction, turn: int, subject: str
) -> list[Told]:
    """Returns the statements up to the main thread's `turn`, likeliest first, and the request at hand."""
    earlier = [message for message in messages if received_at(message) <= turn]
    of_subject, of_action = terms(subject), terms(headline_of(action.entry))
    told = [
        _placed(message, sentence, action, _relation(sentence, of_subject, of_action))
        for message, sentence in _ranked([*earlier, *_templates(action)], of_subject, of_action)
    ]
    told.sort(key=lambda each: not each.is_on_subject)
    requests = [message for message in earlier if message.source == CHAT and message.sentences]
    if requests and all(each.message is not requests[-1] for each in told):
        told.insert(min(2, len(told)), _request(requests[-1], action))
    # "Yes" asks for nothing, so the work at hand is that of the message before.
    is_bare = len(requests) > 1 and len(terms(requests[-1].text[:_LONGEST_REQUEST])) < _FEWEST_TERMS
    if is_bare and all(each.message is not requests[-2] for each in told):
        told.append(_request(requests[-2], action))
    if len(told) < _FEWEST_TOLD:
        others = [message for message in earlier if all(each.message is not message for each in told)]
        near = _ranked(others, of_subject, frozenset())[: _FEWEST_TOLD - len(told)]
        told += [_placed(message, sentence, action, "near") for message, sentence in near]
    return [_as_last_said(each, action.thread, action.turn) for each in told]


def _relation(sentence: TypedSentence, of_subject: frozenset[str], of_action: frozenset[str]) -> Relation:
    """A sentence that only names the action's file says nothing of what the user objects to."""
    wanted = of_subject - COMMON
    shared = wanted & terms(f"{sentence.question} {sentence.text}")
    if not wanted or len(shared) > 1 or shared & of_action:
        return "subject"
    return "near"


def _as_last_said(told: Told, thread: Thread, turn: int) -> Told:
    """A message that was sent twice is cited where it was last sent, as its distance is."""
    first = told.message.entry
    if thread.parent:
        return told
    for number in range(turn, told.message.turn - 1, -1):
        for entry in reversed(thread.new_at(number)):
            if entry.is_human and entry.digest == first.digest:
                return replace(told, message=replace(told.message, entry=entry, turn=number))
    return told


def _request(message: TypedMessage, action: RankedAction) -> Told:
    whole = [sentence for sentence in message.sentences if not sentence.text.endswith(":")]
    # An opening such as "Thanks." is not what was asked for.
    telling = [sentence for sentence in whole if len(terms(sentence.text)) >= _FEWEST_TERMS]
    return _placed(message, (telling or whole or message.sentences)[0], action, "request")


def _templates(action: RankedAction) -> Iterator[TypedMessage]:
    """Yields the text that the user's commands stood for, which the harness puts straight after them."""
    for before, entry in pairwise(action.thread.turn(action.turn).context):
        if entry.kind is Kind.INJECTED and before.kind is Kind.PROMPT and before.said and not before.mid_turn:
            turn = next((number for number, other in action.thread.entries() if other is entry), action.turn)
            yield TypedMessage(typed_in(entry.text), entry.text, entry, turn, _TEMPLATE)


def _ranked(
    messages: Sequence[TypedMessage], of_subject: frozenset[str], of_action: frozenset[str]
) -> list[tuple[TypedMessage, TypedSentence]]:
    point = (of_subject & of_action) - COMMON
    weights = dict.fromkeys(of_action - COMMON, _IN_THE_ACTION)
    weights |= dict.fromkeys(of_subject - COMMON, _IN_THE_SUBJECT) | dict.fromkeys(point, _IN_BOTH)
    shared = [
        (weights.keys() & terms(f"{sentence.question} {sentence.text}"), message, sentence)
        for message in reversed(messages)
        for sentence in message.sentences
    ]
    uses = Counter(term for found, _, _ in shared for term in found)
    for term, count in uses.items():
        weights[term] /= 1 + log(count) / 3  # A word that is all over the conversation is its theme.
    least = _SHARE_OF_THE_POINT * sum(weights[term] for term in point)
    scored = [
        (sum(weights[term] for term in found), message, sentence)
        for found, message, sentence in shared
        if (len(found) > 1 or found & point) and sum(weights[term] for term in found & point) >= least
    ]
    scored.sort(key=lambda each: -each[0])
    best: dict[TypedMessage, tuple[float, TypedSentence]] = {}
    for score, message, sentence in scored[:_MOST_COMPARED]:
        total = score + _FOR_A_LIKELY_RULE * (chance_of(sentence, message, fitted()) - 0.5)
        if total >= _ON_THE_SUBJECT and total > best.get(message, (0.0, sentence))[0]:
            best[message] = total, sentence
    ranked = sorted(best, key=lambda message: -best[message][0])[:_MOST_TOLD]
    return [(message, best[message][1]) for message in ranked]


def _placed(message: TypedMessage, sentence: TypedSentence, action: RankedAction, relation: Relation) -> Told:
    turn = action.thread.turn(action.turn)
    context = list(turn.context)
    presence: Presence = "in context"
    carrier = next((entry for entry in reversed(context) if entry.digest == message.entry.digest), None)
    if carrier is None:
        presence, carrier = "quoted", _quoting(sentence.text, context)
    if carrier is None:
        is_hidden = any(entry.opaque and entry.kind is Kind.SUMMARY for entry in context)
        return Told(message, sentence, "unknown" if is_hidden else "gone", 0, relation)
    return Told(message, sentence, presence, tokens_after(Evidence(sentence.text, carrier), turn), relation)


def _quoting(sentence: str, context: Sequence[Entry]) -> Entry | None:
    wording = Wording(sentence)
    for entry in reversed(context):
        if entry.kind in _MAY_QUOTE and wording.find(entry.text, searchable(entry.text)):
            return entry
    return None
