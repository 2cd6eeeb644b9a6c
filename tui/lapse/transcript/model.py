"""A transcript as it was read: threads of turns, their compactions, and the damage met on the way."""

from bisect import bisect_right
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from msgspec import Struct, field

from lapse.errors import LapseError
from lapse.transcript.context import EMPTY, Context, Split
from lapse.transcript.entry import Entry, Place
from lapse.transcript.usage import NO_USAGE, SideRequest, Usage

MAIN = "main"


class Turn(Struct, eq=False):
    """One request to the model that got an answer."""

    number: int
    place: Place
    context: Context
    estimates: Split
    """The estimated size of the context's recorded text."""
    time: str = ""
    model: str = ""
    recorded_tokens: int = 0
    """Input tokens with cached ones included, or 0 if the log has none."""
    carried_overhead: int = 0
    """What the last counted turn was billed beyond its recorded text."""
    stop: str = ""
    """Why the reply ended, in the provider's word, if the log says."""
    entries: list[Entry] = field(default_factory=list)
    """The model's answer, and the results of its calls."""
    usage: Usage = NO_USAGE
    """What it was billed for, as far as the log says."""
    response_id: str = ""
    """What tells a copy of this response, if its time does not."""
    tier: str = ""
    """The provider's word for a service with a price of its own, such as `fast` or `priority`."""

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def estimated(self) -> bool:
        return self.recorded_tokens <= 0

    @property
    def input_tokens(self) -> int:
        if self.estimated:
            return sum(self.estimates) + self.carried_overhead
        return self.recorded_tokens

    @property
    def scale(self) -> float:
        """What estimates of this context must be multiplied by to fit within its input tokens."""
        return min(1.0, self.input_tokens / (sum(self.estimates) or 1))

    @property
    def split(self) -> Split:
        """The input tokens by source. Estimates are scaled down to fit; what is left is not recorded."""
        total, scale = self.input_tokens, self.scale
        parts = [int(tokens * scale) for tokens in self.estimates]
        remainder = total - sum(parts)
        if scale == 1:
            parts[0] += remainder
        else:  # Nothing is unrecorded, and what rounding lost goes to the largest part.
            parts[parts.index(max(parts))] += remainder
        return Split(*parts)


class CompactionKind(StrEnum):
    """The kinds of compaction."""

    SUMMARY = "summary"
    CLEARED = "cleared"
    TRUNCATED = "truncated"
    REWIND = "rewind"
    UNEXPLAINED = "unexplained"


class Compaction(Struct, frozen=True):
    """An event that took entries out of the context."""

    turn: int
    """The first turn after it: one past the last turn, if the log ends here."""
    line: int
    kind: CompactionKind
    trigger: str = ""
    """`automatic` or `manual`, if the log says."""


class Refusal(Struct, frozen=True, eq=False):
    """A request that the provider found invalid. It got no answer, so it is no turn."""

    line: int
    messages: list[list[Entry]]
    """Numbered as in the request. Those that belong to the preamble are empty."""

    @property
    def history(self) -> list[Entry]:
        return [entry for message in self.messages for entry in message]


class LoggedError(Struct, frozen=True):
    """What the log says of a request that failed."""

    text: str
    place: Place


class Thread(Struct, frozen=True, eq=False, dict=True):
    """The main conversation, or one subagent's."""

    id: str
    file: str
    turns: tuple[Turn, ...] = ()
    compactions: tuple[Compaction, ...] = ()
    final_context: Context = EMPTY
    """What a next turn would receive."""
    title: str = ""
    parent: str = ""
    spawned_by: str = ""
    """The id of the parent's call that started this subagent."""
    window: int = 0
    """The model's context limit in tokens, or 0 if unknown."""
    shows_everything: bool = False
    """The log holds all that was sent, so a steering file that is not in it was not sent."""
    refused: Refusal | None = None
    """The last request that the provider refused as invalid, where the log holds requests."""
    errors: tuple[LoggedError, ...] = ()
    """Those that still stand: no request was answered after them, and the history has only grown."""
    side_requests: tuple[SideRequest, ...] = ()

    @property
    def opens_after_compaction(self) -> bool:
        """Whether the conversation began before this file, as a fork's does."""
        return any(compaction.turn == 1 for compaction in self.compactions)

    def turn(self, number: int) -> Turn:
        if not 1 <= number <= len(self.turns):
            there = f"its turns are 1 to {len(self.turns)}" if self.turns else "it has no turns"
            raise LapseError(f"there is no turn {number} in thread {self.id}; {there}", self.file)
        return self.turns[number - 1]

    def context_at(self, number: int) -> Context:
        """The context at a turn. Before the first it is empty, and after the last it is the final one."""
        if number < 1:
            return EMPTY
        if number <= len(self.turns):
            return self.turns[number - 1].context
        return self.final_context

    def new_at(self, number: int) -> list[Entry]:
        """What reached the model at this turn for the first time, apart from its own last answer."""
        _, came = self.context_at(number).changes_from(self.context_at(number - 1))
        return [entry for entry in came if not entry.turn or entry.cleared]

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each entry once, in order, with the turn that first received or wrote it."""
        seen: set[Entry] = set()
        for number in range(1, len(self.turns) + 2):
            entries = self.new_at(number)
            if number <= len(self.turns):
                entries += self.turns[number - 1].entries
            for entry in entries:
                if entry not in seen:
                    seen.add(entry)
                    yield number, entry

    def turn_of_call(self, call_id: str) -> int:
        """The first turn that made this call, or 0."""
        return self._turns_of_calls.get(call_id, 0)

    def last_turn_by(self, time: str) -> int:
        """The highest turn that is stamped with this time or an earlier one, or 0."""
        position = bisect_right(self._highest_by_time, time, key=lambda pair: pair[0])
        if not position:
            return 0
        return self._highest_by_time[position - 1][1]

    @cached_property
    def _turns_of_calls(self) -> dict[str, int]:
        return {entry.call_id: turn.number for turn in reversed(self.turns) for entry in turn.entries}

    @cached_property
    def _highest_by_time(self) -> list[tuple[str, int]]:
        stamps = sorted((turn.time, turn.number) for turn in self.turns if turn.time)
        return list(accumulate(stamps, lambda last, stamp: (stamp[0], max(last[1], stamp[1]))))


class AuditCode(StrEnum):
    """What sort of damage a finding is about. Scripts depend on these values."""

    # The audit finds these in a context.
    EMPTY_MESSAGE = "empty-message"
    FRAGMENT = "fragment"
    ROLE_ORDER = "role-order"
    DUPLICATE_MESSAGE = "duplicate-message"
    ORPHAN_RESULT = "orphan-result"
    UNANSWERED_CALL = "unanswered-call"
    DUPLICATE_CALL_ID = "duplicate-call-id"
    UNSIGNED_THINKING = "unsigned-thinking"
    LONE_SURROGATE = "lone-surrogate"
    SPLIT_PAIR = "split-pair"
    INVALID_IMAGE = "invalid-image"
    INVALID_CALL = "invalid-call"
    FAILED_SUMMARY = "failed-summary"
    REFUSED_REQUEST = "refused-request"
    # A reader meets these in the file.
    BROKEN_CHAIN = "broken-chain"
    TORN_LINE = "torn-line"
    GLUED_LINES = "glued-lines"
    ZERO_BYTES = "zero-bytes"
    INVALID_UTF8 = "invalid-utf8"
    BAD_RECORD = "bad-record"
    MISSING_HISTORY = "missing-history"
    UNREADABLE_FILE = "unreadable-file"
    # Not damage, but the entry that a provider's error points to.
    PROVIDER_ERROR = "provider-error"


class Damage(Struct, frozen=True):
    """A fault in the file itself, met while reading."""

    code: AuditCode
    file: str
    line: int
    message: str
    hides_record: bool = False
    """A record could not be read here, and the model may have received it."""
    cuts_history: bool = False
    """A resume would not get past this record to those before it."""


class Transcript(Struct, frozen=True, eq=False, dict=True):
    """All that was read of one session."""

    path: Path
    format: str
    agent: str
    """The name that people know the writer by."""
    threads: tuple[Thread, ...]
    """The main thread first."""
    project: str = ""
    """The agent's working directory, as it was on the machine that wrote the log."""
    session_id: str = ""
    version: str = ""
    damage: tuple[Damage, ...] = ()
    unknown_records: int = 0

    @property
    def main(self) -> Thread:
        return self.threads[0]

    @property
    def files(self) -> list[Path]:
        """Its own file, its subagents', and any other that its history was read from."""
        names = {damage.file for damage in self.damage}
        for thread in self.threads:
            names.add(thread.file)
            names.update(entry.file for turn in thread.turns for entry in turn.entries[:1])
            names.update(entry.file for entry in thread.context_at(1))
        return [self.path, *(Path(name) for name in sorted(names) if name)]

    def parent_of(self, thread: Thread) -> Thread | None:
        return self._threads_by_id.get(thread.parent)

    @cached_property
    def _threads_by_id(self) -> dict[str, Thread]:
        return {thread.id: thread for thread in reversed(self.threads)}

    def spawning_turn(self, subagent: Thread) -> int:
        """The turn of the parent that started this subagent, or 0 if the log does not say."""
        parent = self.parent_of(subagent)
        if not parent:
            return 0
        if subagent.spawned_by:
            return parent.turn_of_call(subagent.spawned_by)
        if not subagent.turns:
            return 0
        return parent.last_turn_by(subagent.turns[0].time)

    def turn_within(self, ancestor: Thread, thread: Thread, turn: int = 0) -> int:
        """Returns the ancestor's turn for a thread's.

        A subagent's turn counts as the ancestor's that led to it. 0 if the log shows no such descent.
        """
        for _ in self.threads:  # Parents can form a cycle.
            if thread is ancestor:
                return turn
            parent = self.parent_of(thread)
            if not parent:
                break
            thread, turn = parent, self.spawning_turn(thread)
        return 0

    def thread(self, name: str | None) -> Thread:
        """The thread with this id, or the only one whose id starts so. None is the main thread."""
        if not name:
            return self.main
        found = [t for t in self.threads if t.id == name] or [
            t for t in self.threads if t.id.startswith(name)
        ]
        if len(found) != 1:
            ids = ", ".join(thread.id for thread in found or self.threads)
            what = "several threads" if found else "no thread"
            raise LapseError(f"{name!r} names {what}; choose from {ids}", self.path)
        return found[0]
