"""Decides what to do about each finding in a conversation. It knows entries, and no format."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from lapse.diagnosis.audit.checks import goes_past
from lapse.diagnosis.repair.steps import (
    AddReply,
    AddResult,
    Close,
    Drop,
    Merge,
    Rename,
    ReplaceImages,
    Reword,
    Step,
)
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import AuditCode, CompactionKind, Thread

_CUT_OFF = "\n\n[This reply was cut off.]"
_NO_CONTENT = "[This message was empty.]"
_NO_IMAGE = "[An image was left out here, because its data is not valid.]"
_NO_REPLY = "[No reply was recorded.]"
_NO_RESULT = "[No result was recorded. The tool may or may not have run.]"
_STRAY_OUTPUT = "[Not from the user: output of a tool call that is missing from this conversation.]\n"
_WHOLE_SENTENCE = re.compile(r"[.!?:]\s|[。！？\n]")
# How an entry names a part that is not text. Two such parts read alike, whatever they hold.
_ATTACHMENT = re.compile(r"^\[[\w/]+\]$", re.MULTILINE)
_MOST_ID_STEM = 32


class Fix(NamedTuple):
    message: str
    steps: list[Step]


class Located:
    """An entry, with its place in one history and the later histories that may hold it too."""

    def __init__(
        self, entry: Entry, history: list[Entry], later: list[list[Entry]], histories: "Histories"
    ) -> None:
        self.entry, self.history, self.histories = entry, history, histories
        self.at = histories.positions(history)[entry]
        self._later = later

    def neighbour(self, distance: int) -> Entry | None:
        return self.history[self.at + distance] if 0 <= self.at + distance < len(self.history) else None

    def last_before(self, matches: Callable[[Entry], bool]) -> int:
        return next((at for at in reversed(range(self.at)) if matches(self.history[at])), self.at)

    def answer_from(self, at: int) -> list[Entry]:
        """Returns the entries from a call on, as far as the last call or result of the same answer."""
        end = at + 1
        for position in range(at + 1, len(self.history)):
            if goes_past(self.history[at], self.history, position):
                break
            if self.history[position].kind in (Kind.CALL, Kind.RESULT):
                end = position + 1
        return self.history[at:end]

    def onwards(self) -> list["Located"]:
        """Returns this, and the entry in each later history, where it may have other neighbours."""
        holding = (history for history in self._later if self.entry in self.histories.positions(history))
        return [self, *(Located(self.entry, history, [], self.histories) for history in holding)]

    def ever_parted_from(self, other: Entry) -> bool:
        """Whether a later rewind or compaction keeps just one of the two."""
        held = map(self.histories.positions, self._later)
        return any((self.entry in positions) != (other in positions) for positions in held)


class Histories:
    """The histories that one thread went through. `call_ids` are those in use, in any thread."""

    def __init__(self, thread: Thread, call_ids: set[str]) -> None:
        self.thread, self._call_ids = thread, call_ids
        self._positions: dict[int, dict[Entry, int]] = {}
        self._histories: list[list[Entry]] = []
        self._last_turns: list[int] = []
        contexts = [thread.context_at(number) for number in range(1, len(thread.turns) + 2)]
        for number, context in enumerate(contexts, 1):
            if number == len(contexts) or contexts[number].history is not context.history:
                self._histories.append(context.history)
                self._last_turns.append(number)
        if thread.refused:
            self._histories.append(thread.refused.history)

    def locate(self, entry: Entry, turn: int) -> Located:
        """Returns the entry in the first history that holds it, from this turn on."""
        onwards = iter(self._histories[bisect_left(self._last_turns, turn) :])
        history = next((history for history in onwards if entry in self.positions(history)), [entry])
        return Located(entry, history, list(onwards), self)

    def is_compacted_between(self, first: Entry, second: Entry) -> bool:
        kinds = (CompactionKind.SUMMARY, CompactionKind.CLEARED)
        return any(c.kind in kinds and first.line < c.line < second.line for c in self.thread.compactions)

    def is_taken_back(self, entry: Entry) -> bool:
        def holds(turn: int) -> bool:
            return entry in self.positions(self.thread.context_at(turn).history)

        rewinds = (c.turn for c in self.thread.compactions if c.kind is CompactionKind.REWIND)
        return any(holds(turn - 1) and not holds(turn) for turn in rewinds)

    def positions(self, history: list[Entry]) -> dict[Entry, int]:
        if id(history) not in self._positions:
            self._positions[id(history)] = {entry: at for at, entry in enumerate(history)}
        return self._positions[id(history)]

    def unused_id(self, call_id: str) -> str:
        stem, number = call_id[:_MOST_ID_STEM], 2
        while f"{stem}_{number}" in self._call_ids:
            number += 1
        new = f"{stem}_{number}"
        self._call_ids.add(new)
        return new


Fixer = Callable[[Located], Fix]


def _drop(located: Located) -> Fix:
    return Fix(f"left out the {located.entry.kind}", [Drop(located.entry)])


def _empty_message(located: Located) -> Fix:
    entry, before, after = located.entry, located.neighbour(-1), located.neighbour(1)
    # Without it, the model would open the conversation or speak twice in a row.
    stands_alone = before is None or before.kind in FROM_MODEL or before.kind is Kind.SYSTEM
    if entry.kind is Kind.PROMPT and stands_alone and after and after.kind in FROM_MODEL:
        return Fix("noted in the prompt that it was empty", [Reword(entry, _NO_CONTENT)])
    return Fix(f"left out the empty {entry.kind}", [Drop(entry)])


def _fragment(located: Located) -> Fix:
    """Drops a fragment, unless it is a reply that says something: the next prompt may refer to that."""
    entry = located.entry
    if entry.kind is Kind.REPLY and _WHOLE_SENTENCE.search(entry.text) and not entry.text.endswith(_CUT_OFF):
        return Fix("ended the reply with a note that it was cut off", [Close(entry, _CUT_OFF)])
    return Fix(f"left out the cut-off {entry.kind}", [Drop(entry)])


def _invalid_image(located: Located) -> Fix:
    return Fix("put a note in the image's place", [ReplaceImages(located.entry, _NO_IMAGE)])


def _split_pair(located: Located) -> Fix:
    """Puts a result before the text of its own message. Moving other records could part a provider's own."""
    result = located.entry
    text = located.history[located.last_before(lambda entry: entry.kind is not Kind.RESULT)]
    steps: list[Step] = []
    if text.role == "user" and text.place is result.place and not _ATTACHMENT.search(text.text):
        steps.append(Reword(text, text.text))
    return Fix("moved the result before the text of its message", steps)


def _stray_result(located: Located) -> Fix:
    """Turns a result that has no call into plain text, or drops it."""
    entry, after = located.entry, located.neighbour(1)
    # Text amid the results of an answer would part the later ones from their calls.
    is_amid = after is not None and after.kind is Kind.RESULT and bool(after.turn)
    before = located.history[located.last_before(lambda other: other.call_id == entry.call_id)]
    is_second = before is not entry and before.kind is Kind.RESULT
    is_repeat = is_second and (before.digest == entry.digest or entry.cleared)
    if is_repeat or (not entry.said and (is_amid or not entry.text.strip())):
        return _drop(located)
    text = entry.text if entry.said else _STRAY_OUTPUT + entry.text
    return Fix("turned the result into plain text", [Reword(entry, text)])


def _duplicate_id(located: Located) -> Fix:
    call = located.entry
    if call.kind is Kind.RESULT:
        return _stray_result(located)
    new_id = located.histories.unused_id(call.call_id)
    pair = dict.fromkeys([call, *(result for later in located.onwards() for result in _own_result(later))])
    return Fix(f"renamed the call and its result to {new_id}", [Rename(entry, new_id) for entry in pair])


def _own_result(located: Located) -> list[Entry]:
    """Returns the call's result, if any. Two calls with one id in one answer get theirs in order."""
    call = located.entry
    start = located.last_before(lambda other: other.kind not in FROM_MODEL or other.turn != call.turn) + 1
    twins = sum(other.call_id == call.call_id for other in located.history[start : located.at])
    results = [
        e for e in located.answer_from(located.at) if e.kind is Kind.RESULT and e.call_id == call.call_id
    ]
    return results[twins : twins + 1]


def _unanswered_call(located: Located) -> Fix:
    answer = located.answer_from(located.at)
    result = Entry(Kind.RESULT, _NO_RESULT, failed=True)
    step = AddResult(answer[-1], located.entry, result, located.neighbour(len(answer)) or answer[-1])
    return Fix("added a result that says none was recorded", [step])


def _late_result(located: Located) -> Fix:
    result = located.entry
    answer = located.answer_from(
        located.last_before(lambda e: e.kind is Kind.CALL and e.call_id == result.call_id)
    )
    return Fix(
        "moved the result to its call", [Drop(result), AddResult(answer[-1], answer[0], result, result)]
    )


def _out_of_order(located: Located) -> Fix:
    second = located.entry
    if second.kind is Kind.RESULT:
        return _late_result(located)
    if second.kind is not Kind.PROMPT:
        return _drop(located)
    first = located.history[located.last_before(lambda entry: entry.kind is Kind.PROMPT and bool(entry.size))]
    if first.mid_turn or first.said or located.ever_parted_from(first):
        return _keep_apart(located, first)
    # A compaction may hold a copy of the first, and a rewind may say how many prompts it takes back.
    if located.histories.is_compacted_between(first, second) or located.histories.is_taken_back(second):
        return _keep_apart(located, first)
    if first.digest == second.digest and not _ATTACHMENT.search(second.text):
        return Fix("left out the repeated prompt", [Drop(second)])
    # In a log of requests, an earlier line would go on showing the first prompt by itself.
    if located.histories.thread.shows_everything and first.line != second.line:
        return _keep_apart(located, first)
    return Fix("merged the prompt before it into this one", [Merge(first, second)])


def _keep_apart(located: Located, first: Entry) -> Fix:
    before = (later.neighbour(-1) for later in located.onwards())
    prompts = dict.fromkeys([first, *(entry for entry in before if entry and entry.kind is Kind.PROMPT)])
    replies: list[Step] = [AddReply(prompt, _NO_REPLY, located.entry) for prompt in prompts]
    return Fix("added a reply that says none was recorded", replies)


# Each group waits until those before it have nothing left to do, since they change what it would see.
FIXERS: tuple[dict[AuditCode, Fixer], ...] = (
    {
        AuditCode.EMPTY_MESSAGE: _empty_message,
        AuditCode.FRAGMENT: _fragment,
        AuditCode.UNSIGNED_THINKING: _drop,
        AuditCode.INVALID_IMAGE: _invalid_image,
    },
    {AuditCode.DUPLICATE_CALL_ID: _duplicate_id, AuditCode.ORPHAN_RESULT: _stray_result},
    {AuditCode.UNANSWERED_CALL: _unanswered_call},
    {AuditCode.SPLIT_PAIR: _split_pair},
    {AuditCode.DUPLICATE_MESSAGE: _out_of_order},
    {AuditCode.ROLE_ORDER: _out_of_order},
)
