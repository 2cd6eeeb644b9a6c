"""Decides what to do about each finding in a conversation. It knows entries, and no format."""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from lapse.diagnosis.audit.codes import Code
from lapse.diagnosis.repair.steps import AddReply, AddResult, Close, Drop, Merge, Rename, Reword, Step
from lapse.diagnosis.result import Finding
from lapse.transcript.context import Context
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import Refusal, Transcript

_CUT_OFF = "\n\n[This reply was cut off.]"
_NO_CONTENT = "[This message was empty.]"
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


class Scene:
    """A finding's entry in the first history that has the fault."""

    def __init__(self, finding: Finding, entry: Entry, plan: "Plan") -> None:
        self.entry, self.plan = entry, plan
        self.thread = thread = plan.transcript.thread(finding.thread)
        numbers = range(max(1, finding.turns.start), len(thread.turns) + 2)
        self._contexts = chain(map(thread.context_at, numbers), plan.refused.get(thread.id, ()))
        self.history = next(
            (c.history for c in self._contexts if entry in plan.positions(c.history)), [entry]
        )
        self.at = plan.positions(self.history)[entry]

    def neighbour(self, distance: int) -> Entry | None:
        return self.history[self.at + distance] if 0 <= self.at + distance < len(self.history) else None

    def last_before(self, matches: Callable[[Entry], bool]) -> int:
        return next((at for at in reversed(range(self.at)) if matches(self.history[at])), self.at)

    def answer_from(self, at: int) -> list[Entry]:
        """From a call on, as far as the last call or result of the same answer."""
        turn, end = self.history[at].turn, at + 1
        for position in range(at + 1, len(self.history)):
            entry = self.history[position]
            if entry.opens_exchange or (entry.kind in FROM_MODEL and entry.turn != turn):
                break
            if entry.kind in (Kind.CALL, Kind.RESULT):
                end = position + 1
        return self.history[at:end]

    def ever_parted_from(self, other: Entry) -> bool:
        """Whether a later rewind or compaction keeps just one of the two."""
        histories = {id(context.history): context.history for context in self._contexts}
        held = map(self.plan.positions, histories.values())
        return any((self.entry in positions) != (other in positions) for positions in held)


class Plan:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.refused = {t.id: [refused_context(t.refused)] for t in transcript.threads if t.refused}
        self._positions: dict[int, dict[Entry, int]] = {}

    def positions(self, history: list[Entry]) -> dict[Entry, int]:
        if id(history) not in self._positions:
            self._positions[id(history)] = {entry: at for at, entry in enumerate(history)}
        return self._positions[id(history)]

    def unused_id(self, call_id: str) -> str:
        number = 2
        while (new := f"{call_id[:_MOST_ID_STEM]}_{number}") in self._call_ids:
            number += 1
        self._call_ids.add(new)
        return new

    @cached_property
    def _call_ids(self) -> set[str]:
        return {entry.call_id for thread in self.transcript.threads for _, entry in thread.entries()}


def refused_context(refusal: Refusal) -> Context:
    history = refusal.history
    return Context(history, len(history))


Remedy = Callable[[Scene], Fix]


def _drop(scene: Scene) -> Fix:
    return Fix(f"left out the {scene.entry.kind}", [Drop(scene.entry)])


def _empty_message(scene: Scene) -> Fix:
    entry, before, after = scene.entry, scene.neighbour(-1), scene.neighbour(1)
    # Without it, the model would open the conversation or speak twice in a row.
    stands_alone = before is None or before.kind in FROM_MODEL or before.kind is Kind.SYSTEM
    if entry.kind is Kind.PROMPT and stands_alone and after and after.kind in FROM_MODEL:
        return Fix("noted in the prompt that it was empty", [Reword(entry, _NO_CONTENT)])
    return Fix(f"left out the empty {entry.kind}", [Drop(entry)])


def _fragment(scene: Scene) -> Fix:
    """A reply that says something stays, since the next prompt may refer to it."""
    entry = scene.entry
    if entry.kind is Kind.REPLY and _WHOLE_SENTENCE.search(entry.text) and not entry.text.endswith(_CUT_OFF):
        return Fix("ended the reply with a note that it was cut off", [Close(entry, _CUT_OFF)])
    return Fix(f"left out the cut-off {entry.kind}", [Drop(entry)])


def _stray_result(scene: Scene) -> Fix:
    """Text amid the results of an answer would part the later ones from their calls."""
    entry, after = scene.entry, scene.neighbour(1)
    is_amid = after is not None and after.kind is Kind.RESULT and bool(after.turn)
    before = scene.history[scene.last_before(lambda other: other.call_id == entry.call_id)]
    is_repeat = before is not entry and before.kind is Kind.RESULT and before.digest == entry.digest
    if is_repeat or (not entry.said and (is_amid or not entry.text.strip())):
        return _drop(scene)
    text = entry.text if entry.said else _STRAY_OUTPUT + entry.text
    return Fix("turned the result into plain text", [Reword(entry, text)])


def _duplicate_id(scene: Scene) -> Fix:
    call = scene.entry
    if call.kind is Kind.RESULT:
        return _stray_result(scene)
    # Of two calls with one id in one answer, the second has the second result.
    start = scene.last_before(lambda other: other.kind not in FROM_MODEL or other.turn != call.turn) + 1
    twins = sum(other.call_id == call.call_id for other in scene.history[start : scene.at])
    results = [e for e in scene.answer_from(scene.at) if e.kind is Kind.RESULT and e.call_id == call.call_id]
    new_id = scene.plan.unused_id(call.call_id)
    pair = [call, *results[twins : twins + 1]]
    return Fix(f"renamed the call and its result to {new_id}", [Rename(entry, new_id) for entry in pair])


def _unanswered_call(scene: Scene) -> Fix:
    answer = scene.answer_from(scene.at)
    result = Entry(Kind.RESULT, _NO_RESULT, failed=True)
    step = AddResult(answer[-1], scene.entry, result, scene.neighbour(len(answer)) or answer[-1])
    return Fix("added a result that says none was recorded", [step])


def _late_result(scene: Scene) -> Fix:
    result = scene.entry
    answer = scene.answer_from(
        scene.last_before(lambda e: e.kind is Kind.CALL and e.call_id == result.call_id)
    )
    return Fix(
        "moved the result to its call", [Drop(result), AddResult(answer[-1], answer[0], result, result)]
    )


def _out_of_order(scene: Scene) -> Fix:
    second = scene.entry
    if second.kind is not Kind.PROMPT:
        return _late_result(scene) if second.kind is Kind.RESULT else _drop(scene)
    first = scene.history[scene.last_before(lambda entry: entry.kind is Kind.PROMPT and bool(entry.size))]
    keep_apart = Fix("added a reply that says none was recorded", [AddReply(first, _NO_REPLY, second)])
    if first.mid_turn or first.said or scene.ever_parted_from(first):
        return keep_apart
    if first.digest == second.digest and not _ATTACHMENT.search(second.text):
        return Fix("left out the repeated prompt", [Drop(second)])
    # In a log of requests, an earlier line would go on showing the first prompt by itself.
    if scene.thread.shows_everything and first.line != second.line:
        return keep_apart
    return Fix("merged the prompt before it into this one", [Merge(first, second)])


# Each group waits until those before it have nothing left to do, since they change what it would see.
REMEDIES: tuple[dict[str, Remedy], ...] = (
    {Code.EMPTY_MESSAGE: _empty_message, Code.FRAGMENT: _fragment, Code.UNSIGNED_THINKING: _drop},
    {Code.DUPLICATE_CALL_ID: _duplicate_id, Code.ORPHAN_RESULT: _stray_result},
    {Code.UNANSWERED_CALL: _unanswered_call},
    {Code.DUPLICATE_MESSAGE: _out_of_order},
    {Code.ROLE_ORDER: _out_of_order},
)
