"""A transcript as it was read: threads of turns, their compactions, and the damage met on the way."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from lapse.errors import LapseError
from lapse.transcript.context import EMPTY, Context, Split
from lapse.transcript.entry import Entry, Place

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

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def estimated(self) -> bool:
        return self.recorded_tokens <= 0

    @property
    def input_tokens(self) -> int:
        return sum(self.estimates) + self.carried_overhead if self.estimated else self.recorded_tokens

    @property
    def scale(self) -> float:
        """What estimates of this context must be multiplied by to fit within its input tokens."""
        return min(1.0, self.input_tokens / (sum(self.estimates) or 1))

    @property
    def split(self) -> Split:
        """The input tokens by source. Estimates are scaled down to fit; what is left is not recorded."""
        total, scale = self.input_tokens, self.scale
        parts = [int(tokens * scale) for tokens in self.estimates]
        parts[0 if scale == 1 else parts.index(max(parts))] += total - sum(parts)
        return Split(*parts)


class Loss(StrEnum):
    """The kinds of compaction."""

    SUMMARY = "summary"
    CLEARED = "cleared"
    TRUNCATED = "truncated"
    REWIND = "rewind"
    UNEXPLAINED = "unexplained"


class Compaction(Struct, frozen=True):
    turn: int
    """The first turn after it: one past the last turn, if the log ends here."""
    line: int
    kind: Loss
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


class Thread(Struct, frozen=True, eq=False):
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

    def turn(self, number: int) -> Turn:
        if not 1 <= number <= len(self.turns):
            there = f"its turns are 1 to {len(self.turns)}" if self.turns else "it has no turns"
            raise LapseError(f"there is no turn {number} in thread {self.id}; {there}", self.file)
        return self.turns[number - 1]

    def context_at(self, number: int) -> Context:
        """The context at a turn. Before the first it is empty, and after the last it is the final one."""
        if number < 1:
            return EMPTY
        return self.turns[number - 1].context if number <= len(self.turns) else self.final_context

    def new_at(self, number: int) -> list[Entry]:
        """What reached the model at this turn for the first time, apart from its own last answer."""
        _, came = self.context_at(number).changes_from(self.context_at(number - 1))
        return [entry for entry in came if not entry.turn or entry.cleared]

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each entry once, in order, with the turn that first received or wrote it."""
        seen: set[Entry] = set()
        for number in range(1, len(self.turns) + 2):
            answer = self.turns[number - 1].entries if number <= len(self.turns) else []
            for entry in self.new_at(number) + answer:
                if entry not in seen:
                    seen.add(entry)
                    yield number, entry


class Damage(Struct, frozen=True):
    """A fault in the file itself, met while reading."""

    code: str
    file: str
    line: int
    message: str
    hides_record: bool = False
    """A record could not be read here, and the model may have received it."""
    cuts_history: bool = False
    """A resume would not get past this record to those before it."""


class Transcript(Struct, frozen=True, eq=False):
    path: Path
    format: str
    agent: str
    """The name that people know the writer by, such as `Claude Code`."""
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

    def spawning_turn(self, subagent: Thread) -> int:
        """The turn of the parent that started this subagent, or 0 if the log does not say."""
        turns = next((thread.turns for thread in self.threads if thread.id == subagent.parent), ())
        if subagent.spawned_by:
            return next((t.number for t in turns for e in t.entries if e.call_id == subagent.spawned_by), 0)
        began = subagent.turns[0].time if subagent.turns else ""
        return max((turn.number for turn in turns if "" < turn.time <= began), default=0)

    def turn_within(self, ancestor: Thread, thread: Thread, turn: int = 0) -> int:
        """A subagent's turn counts as the ancestor's that led to it. 0 if the log shows no such descent."""
        for _ in self.threads:  # Parents can form a cycle.
            if thread is ancestor:
                return turn
            if parent := next((each for each in self.threads if each.id == thread.parent), None):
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
            raise LapseError(
                f"{name!r} names {'several threads' if found else 'no thread'}; choose from {ids}", self.path
            )
        return found[0]
