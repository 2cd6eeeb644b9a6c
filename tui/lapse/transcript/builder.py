"""The few operations on a context that every reader is written in."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from pathlib import Path

from lapse.errors import LapseError
from lapse.transcript.context import Context, Split, tally
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.model import (
    MAIN,
    AuditCode,
    Compaction,
    CompactionKind,
    Damage,
    LoggedError,
    Refusal,
    Thread,
    Transcript,
    Turn,
)
from lapse.transcript.usage import SideRequest, Usage

# Smaller falls are routine: providers stop billing old reasoning once a new prompt comes.
_UNEXPLAINED_TOKENS = 4000
_UNEXPLAINED_SHARE = 0.15


class ThreadBuilder:
    """One thread's context as it stands, and the turns and compactions so far."""

    def __init__(self, thread_id: str, file: str) -> None:
        self.id, self.file = thread_id, file
        self.title = self.parent = self.spawned_by = ""
        self.window = 0
        self.shows_everything = False
        self.refused: Refusal | None = None
        self.turns: list[Turn] = []
        self.side_requests: list[SideRequest] = []
        self.calls: dict[str, Entry] = {}
        """The latest call with each id."""
        self._history: list[Entry] = []
        self._preamble: tuple[Entry, ...] = ()
        self._totals = list(Split())
        self._tallied = 0
        self._compactions: list[Compaction] = []
        self._falls: dict[int, Compaction] = {}
        self._last_counted: Turn | None = None
        self._errors: list[LoggedError] = []

    @property
    def context(self) -> Context:
        return Context(self._history, len(self._history), self._preamble)

    @property
    def history(self) -> list[Entry]:
        """The context without its preamble. Change it only through the methods here."""
        return self._history

    def append(self, entry: Entry, turn: Turn | None = None) -> None:
        """Adds an entry. `turn` is the turn that wrote it; a result finds its own, through its call."""
        self._history.append(entry)
        self.link(entry, turn)

    def link(self, entry: Entry, turn: Turn | None = None) -> None:
        """Ties an entry to its turn and its call, without adding it to the context."""
        if entry.kind is Kind.CALL:
            self.calls[entry.call_id] = entry
        elif entry.kind is Kind.RESULT and entry.call_id in self.calls:
            call = self.calls[entry.call_id]
            entry.name = call.name
            if call.result is None:
                call.result = entry
                turn = self.turns[call.turn - 1] if call.turn else None
        if turn:
            entry.turn = turn.number
            turn.entries.append(entry)

    def set_preamble(self, entries: Iterable[Entry]) -> None:
        """Sets what is sent apart from the history. Changing it is no compaction."""
        preamble = tuple(_reusing(self._preamble, entries))
        if preamble != self._preamble:
            self._preamble = preamble
            self._recount()

    def replace(self, entries: Iterable[Entry]) -> None:
        """Starts a new history. Earlier turns keep the old one."""
        self._history = list(entries)
        self._errors.clear()
        self._recount()

    def replace_with_copies(self, entries: Iterable[Entry]) -> None:
        """Starts a new history from entries that the log wrote again. A copy gives way to its original."""
        held = set(self._history)
        self.replace(_reusing(self._history, entries))
        for entry in self._history:
            if entry not in held:
                self.link(entry)

    def go_back(self, earlier: Context) -> None:
        """Returns to an earlier context, as a rewind does."""
        if earlier.history is not self._history or earlier.length != len(self._history):
            self.replace(earlier.without_preamble())

    def rewrite(self, changes: Mapping[Entry, Entry | None]) -> None:
        """Swaps entries for others, or with None removes them. Earlier turns keep what they had."""
        rewritten = (changes.get(entry, entry) for entry in self._history)
        self.replace(entry for entry in rewritten if entry is not None)

    def mark_compaction(self, kind: CompactionKind, line: int, trigger: str = "") -> None:
        self._compactions.append(Compaction(len(self.turns) + 1, line, kind, trigger))

    @property
    def just_compacted(self) -> bool:
        """Whether a compaction has been marked since the last turn."""
        return bool(self._compactions) and self._compactions[-1].turn > len(self.turns)

    def lost_entries(self) -> list[Entry]:
        """What the last turn received or wrote, and the next one would not receive."""
        if not self.turns or self.turns[-1].context.history is self._history:
            return []
        last, held = self.turns[-1], set(self._history)
        return [e for e in last.context.without_preamble() + last.entries if e not in held]

    def mark_turn(self, place: Place, time: str = "", model: str = "", tokens: int = 0) -> Turn:
        """Starts a turn that receives the context as it stands. Its tokens may be set until the next one."""
        if self.turns:
            self._compare_tokens(self.turns[-1])
            if not self.turns[-1].estimated:
                self._last_counted = self.turns[-1]
        tally(self._totals, self._history[self._tallied :])
        self._tallied = len(self._history)
        turn = Turn(len(self.turns) + 1, place, self.context, Split(*self._totals), time, model, tokens)
        self.turns.append(turn)
        self._errors.clear()
        return turn

    def bill(
        self, usage: Usage, model: str, time: str = "", response_id: str = "", covers_turns: bool = False
    ) -> None:
        """Notes tokens that were spent on no one turn."""
        if usage:
            self.side_requests.append(SideRequest(usage, model, time, response_id, covers_turns))

    def note_error(self, text: str, place: Place) -> None:
        """Notes the error with which a request failed."""
        if text:
            self._errors.append(LoggedError(text, place))

    def mark_interrupt(self, answer: Iterable[Entry]) -> None:
        """Marks an answer that the user stopped, where the agent adds no note that says so."""
        for entry in (*self._history[-1:], *answer):
            entry.interrupted = True

    def retract_turn(self) -> None:
        """Takes back the last turn and its answer, once it proves to have been no turn."""
        turn = self.turns.pop()
        self.bill(turn.usage, turn.model, turn.time, turn.response_id)
        self._falls.pop(turn.number, None)
        self._last_counted = next((t for t in reversed(self.turns[:-1]) if not t.estimated), None)
        self.rewrite(dict.fromkeys(turn.entries))
        for entry in turn.entries:
            entry.turn = 0

    def snapshot(self) -> Thread:
        if self.turns:
            self._compare_tokens(self.turns[-1])
        compactions = sorted([*self._compactions, *self._falls.values()], key=lambda c: c.turn)
        return Thread(
            self.id, self.file, tuple(self.turns), tuple(compactions), self.context,
            self.title, self.parent, self.spawned_by, self.window, shows_everything=self.shows_everything,
            refused=self.refused, errors=tuple(self._errors), side_requests=tuple(self.side_requests),
        )  # fmt: skip

    def _recount(self) -> None:
        """Starts the token totals afresh. The next turn counts the history again."""
        self._totals, self._tallied = tally(list(Split()), self._preamble), 0

    def _compare_tokens(self, turn: Turn) -> None:
        """Carries overhead to a turn with no recorded tokens, or else notes an unexplained fall in them."""
        before = self._last_counted
        if before is None:
            return
        fall = before.recorded_tokens - turn.recorded_tokens
        if turn.estimated:
            if turn.context.history is before.context.history:
                turn.carried_overhead = before.recorded_tokens - sum(before.estimates)
            else:
                turn.carried_overhead = self._first_overhead()
        elif fall >= max(_UNEXPLAINED_TOKENS, before.recorded_tokens * _UNEXPLAINED_SHARE):
            explained = any(before.number < c.turn <= turn.number for c in self._compactions)
            # Another model counts the same history differently.
            explained |= bool(before.model and turn.model) and before.model != turn.model
            # A shorter system prompt, or fewer tools, takes nothing out of the history.
            explained |= (
                fall - (before.estimates.instructions - turn.estimates.instructions) < _UNEXPLAINED_TOKENS
            )
            if not explained:
                self._falls[turn.number] = Compaction(turn.number, turn.line, CompactionKind.UNEXPLAINED)

    def _first_overhead(self) -> int:
        """Returns the tokens of the system prompt and the tools, where the log lacks their text."""
        # The first counted turn has little history, so its remainder is the fixed part: prompt and tools.
        return next((turn.split.unrecorded for turn in self.turns if not turn.estimated), 0)


class TranscriptBuilder:
    """All that readers have found so far. A snapshot of it is safe to hand to another thread."""

    def __init__(self, path: Path, file: str, format_name: str, agent: str) -> None:
        self.path, self.format, self.agent = path, format_name, agent
        self.project = self.session_id = self.version = ""
        self.main = ThreadBuilder(MAIN, file)
        self.threads = {MAIN: self.main}
        self.damage: list[Damage] = []
        self.unknown_records = 0

    def add_thread(self, thread_id: str, file: str) -> ThreadBuilder:
        if thread_id in self.threads:  # Two files may claim one id.
            thread_id = f"{thread_id}-{len(self.threads)}"
        thread = self.threads[thread_id] = ThreadBuilder(thread_id, file)
        thread.parent = MAIN
        return thread

    def report_unreadable(self, error: LapseError) -> None:
        """Notes that a further file, such as a subagent's, cannot be read. The rest loads without it."""
        self.damage.append(Damage(AuditCode.UNREADABLE_FILE, str(error.path), error.line or 1, error.cause))

    def snapshot(self, unfinished: Iterable[Damage] = ()) -> Transcript:
        threads = tuple(t.snapshot() for t in self.threads.values() if t.turns or t is self.main)
        return Transcript(
            self.path, self.format, self.agent, threads, self.project, self.session_id, self.version,
            (*self.damage, *unfinished), self.unknown_records,
        )  # fmt: skip


def _reusing(originals: Iterable[Entry], entries: Iterable[Entry]) -> list[Entry]:
    """Returns the entries, with an original in place of each that is equal to one."""
    unused: defaultdict[tuple[Kind, int], deque[Entry]] = defaultdict(deque)
    for original in originals:
        unused[original.kind, original.digest].append(original)
    chosen = []
    for entry in entries:
        twins = unused[entry.kind, entry.digest]
        twin = next((twin for twin in twins if twin.call_id == entry.call_id), None)
        if twin:
            twins.remove(twin)
        chosen.append(twin or entry)
    return chosen
