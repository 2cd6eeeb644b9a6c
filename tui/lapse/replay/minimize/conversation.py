"""Splits a history into the parts that can go, and takes them out so that it stays a valid conversation."""

from collections.abc import Iterable, Set

from lapse.replay.slices import OPENING
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import in_messages

History = tuple[Entry, ...]
Part = tuple[Entry, ...]


def removable_exchanges(history: History, staying: Set[Entry]) -> list[Part]:
    return [exchange for exchange in _exchanges(history) if staying.isdisjoint(exchange)]


def removable_turns(history: History, staying: Set[Entry]) -> list[Part]:
    """Each turn with its results, and each text that arrived between turns. An only answer is not one."""
    parts = []
    for exchange in _exchanges(history):
        steps = _steps(exchange)
        answers = _answers(steps)
        sole = answers[0] if len(answers) == 1 and exchange[0].opens_exchange else None
        parts += [s for s in steps if s is not sole and not _opens(s[0]) and staying.isdisjoint(s)]
    return parts


def without(history: History, parts: Iterable[Part]) -> History:
    """A prompt that stays keeps an answer, or it would run into the next. The model never speaks first."""
    gone = {entry for part in parts for entry in part}
    for exchange in _exchanges(history):
        if exchange[0].opens_exchange and exchange[0] not in gone:
            answers = _answers(_steps(exchange))
            if answers and all(answer[0] in gone for answer in answers):
                gone.difference_update(answers[-1])
    left = [entry for entry in history if entry not in gone]
    first = next((n for n, entry in enumerate(left) if entry.kind is not Kind.SYSTEM), None)
    if first is not None and left[first].kind in FROM_MODEL:
        left.insert(first, OPENING)
    return tuple(left)


def _exchanges(history: History) -> list[Part]:
    """A summary opens one too, as the turns after it answer no prompt. System prompts belong to none."""
    exchanges: list[list[Entry]] = []
    for message in in_messages(entry for entry in history if entry.kind is not Kind.SYSTEM):
        if not exchanges or _opens(message[0]):
            exchanges.append([])
        exchanges[-1] += message
    return [tuple(exchange) for exchange in exchanges]


def _steps(exchange: Part) -> list[Part]:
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
