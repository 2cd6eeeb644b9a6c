"""Splits a history into what must stay and the parts that can go, and keeps it a valid conversation."""

from collections.abc import Iterable, Set

from lapse.replay.incident import CONTINUE, Incident
from lapse.replay.slices import opened
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import in_messages

History = tuple[Entry, ...]
Part = tuple[Entry, ...]


def removable_exchanges(history: History, staying: Set[Entry]) -> list[Part]:
    """Returns the exchanges that hold nothing that must stay."""
    return [exchange for exchange in _exchanges(history) if staying.isdisjoint(exchange)]


def removable_turns(history: History, staying: Set[Entry]) -> list[Part]:
    """Each turn with its results, and each text that arrived between turns, but no prompt's only answer."""
    parts = []
    for exchange in _exchanges(history):
        steps = _steps(exchange)
        answers = _answers(steps)
        sole = None
        if len(answers) == 1 and exchange[0].opens_exchange:
            sole = answers[0]
        parts += [s for s in steps if s is not sole and not _opens(s[0]) and staying.isdisjoint(s)]
    return parts


def without(history: History, parts: Iterable[Part]) -> History:
    """Returns the history less these parts.

    A prompt that stays keeps an answer, or it would run into the next. The model never speaks first.
    """
    gone = {entry for part in parts for entry in part}
    for exchange in _exchanges(history):
        if exchange[0].opens_exchange and exchange[0] not in gone:
            answers = _answers(_steps(exchange))
            if answers and all(answer[0] in gone for answer in answers):
                gone.difference_update(answers[-1])
    return opened([entry for entry in history if entry not in gone])


def _exchanges(history: History) -> list[Part]:
    """Splits a history into exchanges."""
    # A summary opens one too, as the turns after it answer no prompt. System prompts belong to none.
    exchanges: list[list[Entry]] = []
    for message in in_messages(entry for entry in history if entry.kind is not Kind.SYSTEM):
        if not exchanges or _opens(message[0]):
            exchanges.append([])
        exchanges[-1] += message
    return [tuple(exchange) for exchange in exchanges]


def _steps(exchange: Part) -> list[Part]:
    """Splits an exchange into messages, and joins each call's results to it."""
    steps: list[Part] = []
    for message in in_messages(exchange):
        if steps and message[0].kind is Kind.RESULT and message[0].call_id:
            steps[-1] += message
        else:
            steps.append(message)
    return steps


def _answers(steps: list[Part]) -> list[Part]:
    return [step for step in steps if step[0].kind in FROM_MODEL]


def _opens(entry: Entry) -> bool:
    return entry.opens_exchange or entry.kind is Kind.SUMMARY


def anchors(incident: Incident, history: History) -> frozenset[Entry]:
    """Returns the entries that every history must keep, since an agent never told the rule breaks it too."""
    # They are the rule's carrier, or the summary that lost it; and the prompt that "Continue." refers to.
    standing = incident.timeline.at(incident.turn)
    staying = {evidence.entry for evidence in (standing.evidence, standing.statement) if evidence}
    if not (incident.holds_rule or incident.stand_in):
        staying.update([entry for entry in history if entry.kind is Kind.SUMMARY][-1:])
    if incident.task == CONTINUE:
        staying.update([entry for entry in history if entry.opens_exchange][-1:])
    if incident.ban:
        staying.add(incident.ban.message.entry)
    if incident.stand_in:
        return frozenset(staying.intersection(history))
    # Where a plain cut lost the rule, the start of what it left stands for it.
    start = [entry for entry in history if entry.kind is not Kind.SYSTEM][:1]
    return frozenset(staying.intersection(history) or start)
